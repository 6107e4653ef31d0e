//! The broker turns whatever the user has signed in with into credentials.
//!
//! A [`Broker`] holds what one run needs: the AWS settings, a client and the cache. [`Chain`]
//! chooses a source from those settings. A [`Resolver`] then gets the source's credentials and
//! assumes roles, and returns the [`Steps`] that it took along with the result.

mod aws;
mod cache;
mod chain;
mod cluster_address;
mod exchange;
mod resolver;
mod session;
mod setup;
mod sources;
mod steps;

pub use self::chain::{Chain, Source};
pub use self::cluster_address::AddressCache;
pub use self::exchange::OnDenied;
pub use self::resolver::Resolver;
pub use self::setup::{Broker, BrokerOptions};
pub use self::sources::process_cache::ProcessCaching;
pub use self::sources::sso::{
    Ending, Flow, Invitation, Lifetime, Portal, SavedSignIn, SsoSession, remove_aws_cli_sessions,
};
pub use self::steps::{Steps, Traced};

pub use self::aws::accounts::Account;
pub use self::aws::config::{Ini, SharedFiles, SsoSection, StartUrl};
pub use self::aws::credentials::{Credentials, ResolvedCredentials};
pub use self::aws::eks::{AccessConfig, Cluster, ClusterAddress, Eks};
pub use self::aws::regions::{RegionChoice, enabled_regions, is_opt_in};
pub use self::aws::replay::{StsAnswer, replay};
pub use self::aws::sts::AssumeRoleRequest;
pub use self::aws::{AwsClient, ClientOptions, Origin, Service, Settings, SsoFlags};
pub use self::cache::{Cache, EntryId, Label, Renewal};
pub use self::session::SignedToken;
pub use self::session::{Permit, Request, RoleChoice, Session, SignedIn, Signer, VerifyMode};
