//! The arguments of `token`, wherever they are written: on our command line, in a kubeconfig or in
//! a provider block.
//!
//! [`CommandLine`] puts arguments in a normal form and reads them as [`Options`]. An [`ExecEntry`]
//! is a client's command with its arguments. [`Unwrapped`] takes its wrappers off, and
//! [`TokenCall`] reads what is inside, if it runs one of the known [`TokenProgram`]s.
//!
//! A new flag is one field in `options/groups.rs`.

mod abbreviations;
mod authenticator;
mod command_line;
mod exec_entry;
mod options;
mod token_call;
mod wrapper;

pub use self::authenticator::ConfigFile;
pub use self::command_line::usage_error;
pub use self::command_line::{CommandLine, Dialect};
pub use self::exec_entry::{EntryCommand, EnvVar, ExecEntry, INSTALL_HINT, program_of};
pub use self::options::{AccountArg, Program};
pub use self::options::{
    CommandHelp, Flag, GuardOptions, OidcSource, Options, OutputFormat, ServerArg, Store,
    SwitchArg, VerifyOptions,
};
pub use self::token_call::{TokenCall, TokenProgram, not_a_token_request};
pub use self::wrapper::{
    Unwrapped, VariableChanges, Word, Wrapper, WrapperEffect, is_public_variable,
};
