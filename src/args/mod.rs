//! The command line: its definition, and reading it.
//!
//! Structs that derive `Args` carry plain comments, because clap would take a doc comment there for
//! the command's description.

mod check;
mod command;
mod credentials;
mod gate;
mod inspect;
mod login;
mod parse;
mod reporting;
mod scan;
mod snippet;
mod target;
mod terraform_convert;

pub use self::check::CheckArgs;
pub use self::command::{
    CacheCommand, Cli, Command, EksCommand, KubeconfigCommand, TerraformSubcommand,
};
pub use self::credentials::CredentialsArgs;
pub use self::gate::GateFormat;
pub use self::inspect::Inspect;
pub use self::login::{Login, Logout};
pub use self::parse::{Parsed, parse};
pub use self::reporting::ReportFormat;
pub use self::scan::Scan;
pub use self::snippet::{HostSource, Snippet, SnippetProvider};
pub use self::target::Target;
pub use self::terraform_convert::TerraformConvert;
