//! The broker turns whatever the user has signed in with into credentials.
//!
//! A [`Broker`] holds what one run needs: the AWS settings, a client and the cache. [`Chain`]
//! chooses a source from those settings. A [`Resolver`] then gets the source's credentials and
//! assumes roles, and returns the [`Steps`] that it took along with the result.

pub mod cache;
mod chain;
mod cluster_address;
mod exchange;
mod resolver;
mod setup;
mod sources;
mod steps;

pub use chain::{Chain, Source};
pub use cluster_address::AddressCache;
pub use exchange::OnDenied;
pub use resolver::Resolver;
pub use setup::{Broker, BrokerOptions};
pub use sources::process_cache::ProcessCaching;
pub use sources::sso::{
    Ending, Flow, Invitation, Lifetime, Portal, SavedSignIn, SsoSession, remove_aws_cli_sessions,
};
pub use steps::{Steps, Traced};
