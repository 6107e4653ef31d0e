//! The command line: arguments, commands, and how a failure reaches the user.

pub mod args;
pub mod authenticator;
pub mod commands;
pub mod exec_entry;
pub mod failure;
pub mod last_failure;
pub mod request;
