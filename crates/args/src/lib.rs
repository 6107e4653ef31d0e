//! Args.

mod abbreviations;
mod authenticator;
mod command_line;
mod exec_entry;
mod options;
mod program;
mod token_call;
mod usage_error;
mod wrapper;

pub use self::authenticator::ConfigFile;
pub use self::command_line::{CommandLine, Dialect};
pub use self::exec_entry::{EntryCommand, EnvVar, ExecEntry, INSTALL_HINT, program_of};
pub use self::options::{
    CommandHelp, Flag, GuardOptions, OidcSource, Options, OutputFormat, ServerArg, Store,
};
pub use self::program::Program;
pub use self::token_call::{TokenCall, TokenProgram, not_a_token_request};
pub use self::usage_error::usage_error;
pub use self::wrapper::{
    Unwrapped, VariableChanges, Word, Wrapper, WrapperEffect, is_public_variable,
};
