//! The command line: arguments, commands, and how a failure reaches the user.

mod args;
mod audit;
mod commands;
mod completion;
mod exec_credential;
mod failure;
mod notices;
mod renewal;
mod run;

pub use self::run::run;
