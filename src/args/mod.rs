//! The command line: its definition, and reading it.
//!
//! Structs that derive `Args` carry plain comments, because clap would take a doc comment there for
//! the command's description.

mod command;
mod identity;
mod parse;
mod terraform;

pub use self::command::{
    CacheCommand, Cli, Command, EksCommand, Internal, KubeconfigCommand, TerraformSubcommand,
};
pub use self::identity::Inspect;
pub use self::identity::ReportFormat;
pub use self::identity::Target;
pub use self::identity::{Credentials, Doctor, Exec, Login, Logout};
pub use self::parse::{Parsed, parse};
pub use self::terraform::CheckArgs;
pub use self::terraform::GateFormat;
pub use self::terraform::Scan;
pub use self::terraform::TerraformConvert;
pub use self::terraform::{HostSource, Snippet, SnippetProvider};
