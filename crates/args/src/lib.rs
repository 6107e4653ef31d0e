//! The arguments of `token`, wherever they are written: on our command line, in a kubeconfig or in
//! a provider block.
//!
//! [`CommandLine`] puts arguments in a normal form and reads them as [`Options`]. A new flag is one
//! field in `options/groups.rs`.

mod abbreviations;
mod authenticator;
mod command_line;
mod options;

pub use self::authenticator::ConfigFile;
pub use self::command_line::{CommandLine, Dialect, usage_error};
pub use self::options::{
    AccountArg, AutoLogin, CommandHelp, Flag, GuardOptions, OidcSource, Options, OutputFormat,
    Program, ServerArg, Store, SwitchArg, VerifyOptions,
};
