//! The options that every signing command shares.

mod for_guard;
mod group;
mod groups;
mod output;
mod shared;
mod values;

pub use self::group::{CommandHelp, Flag, SwitchArg};
pub use self::groups::{GuardOptions, VerifyOptions};
pub use self::output::OutputFormat;
pub use self::shared::Options;
pub use self::values::{AccountArg, AutoLogin, OidcSource, Program, ServerArg, Store};
