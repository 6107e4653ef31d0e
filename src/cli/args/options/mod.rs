//! The options that every signing command shares.

mod compat;
mod group;
mod groups;
mod output;
mod server;
mod shared;

pub use self::group::{CommandHelp, Flag};
pub use self::groups::GuardOptions;
pub use self::output::OutputFormat;
pub use self::server::ServerArg;
pub use self::shared::Options;
