//! The command line: arguments, the commands for people, and their output.

mod args;
mod commands;
mod completion;
mod run;
mod table;

pub use self::run::run;
