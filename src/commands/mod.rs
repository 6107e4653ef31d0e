//! One module for each command, each told from top to bottom.

mod cache;
mod login;
mod manuals;
mod target;
mod token;
mod whoami;

use std::io::Write;

use crate::cli::{CacheCommand, Command, EksCommand, Spelling};
use crate::error::Result;
use crate::host::Host;

pub fn run(command: &Command, host: &Host, out: &mut dyn Write) -> Result<()> {
    match command {
        Command::Token(options) => token::run(options, Spelling::Own, host, out),
        Command::Eks(EksCommand::GetToken(options)) => token::run(options, Spelling::AwsCli, host, out),
        Command::Whoami(target) => whoami::run(target, host, out),
        Command::Login(login) => login::run(login, host, out),
        Command::Cache(CacheCommand::List(reporting)) => cache::list(reporting.output, host, out),
        Command::Cache(CacheCommand::Clear) => cache::clear(host, out),
        Command::Completions { shell } => manuals::completions(*shell, out),
        Command::ManPages { folder } => manuals::man_pages(folder),
    }
}
