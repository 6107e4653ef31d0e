//! What an `exec` entry runs, whether it is written in a kubeconfig or in a provider block.
//!
//! An [`ExecEntry`] is a client's command with its arguments. [`Unwrapped`] takes its wrappers off,
//! and [`TokenCall`] reads what is inside, if it runs one of the known [`TokenProgram`]s.

mod exec_entry;
mod token_call;
mod wrapper;

pub use self::exec_entry::{EntryCommand, EnvVar, ExecEntry, INSTALL_HINT, program_of};
pub use self::token_call::{TokenCall, TokenProgram, not_a_token_request};
pub use self::wrapper::{
    Unwrapped, VariableChanges, Word, Wrapper, WrapperEffect, is_public_variable,
};
