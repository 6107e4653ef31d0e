//! The options that every signing command shares.

mod compat;
mod group;
mod groups;
mod oidc;
mod output;
mod server;
mod shared;
mod store;

pub use self::group::{CommandHelp, Flag};
pub use self::groups::GuardOptions;
pub use self::oidc::OidcSource;
pub use self::output::OutputFormat;
pub use self::server::ServerArg;
pub use self::shared::Options;
pub use self::store::Store;
