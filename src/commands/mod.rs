//! One module for each command, each told from top to bottom.

mod cache;
mod credentials;
mod doctor;
mod exec;
mod gate;
mod inspect;
mod kubeconfig;
mod login;
mod logout;
mod manuals;
mod scan;
mod sign_ins;
mod snippet;
pub mod target;
mod terraform;
mod whoami;

use std::io::Write;

use ekstoken_args::Dialect;
use ekstoken_base::error::Result;
use ekstoken_base::os::host::Host;

use crate::args::{CacheCommand, Command, EksCommand, KubeconfigCommand, TerraformSubcommand};

pub fn run(command: &Command, host: &Host, out: &mut dyn Write) -> Result<()> {
    exec::leave_if_needed(command, host)?;
    match command {
        Command::Token(options) => ekstoken_plugin::token(options, Dialect::Own, host, out),
        Command::Eks(EksCommand::GetToken(options)) => {
            ekstoken_plugin::token(options, Dialect::AwsCli, host, out)
        }
        Command::Credentials(args) => credentials::run(args, host, out),
        Command::Exec(args) => exec::run(args, host),
        Command::Internal(command) => exec::internal::run(command, host, out),
        Command::Whoami(target) => whoami::run(target, host, out),
        Command::Doctor(args) => doctor::run(args, host, out),
        Command::Inspect(inspect) => inspect::run(inspect, host, out),
        Command::Scan(scan) => scan::run(scan, host, out),
        Command::Terraform(TerraformSubcommand::Check(check)) => terraform::check(check, host, out),
        Command::Terraform(TerraformSubcommand::Convert(convert)) => {
            terraform::convert(convert, &host.env, out)
        }
        Command::Kubeconfig(KubeconfigCommand::Add(add)) => {
            kubeconfig::add(add, Dialect::Own, host, out)
        }
        Command::Eks(EksCommand::UpdateKubeconfig(add)) => {
            kubeconfig::add(add, Dialect::AwsCli, host, out)
        }
        Command::Kubeconfig(KubeconfigCommand::Convert(convert)) => {
            kubeconfig::convert(convert, host, out)
        }
        Command::Kubeconfig(KubeconfigCommand::Sync(sync)) => {
            ekstoken_kubeconfig::sync(sync, host, out)
        }
        Command::Kubeconfig(KubeconfigCommand::Remove(remove)) => {
            ekstoken_kubeconfig::remove(remove, host, out)
        }
        Command::Snippet(snippet) => snippet::run(snippet, out),
        Command::Login(login) => login::run(login, host, out),
        Command::Logout(logout) => logout::run(logout, host, out),
        Command::Cache(CacheCommand::List(reporting)) => cache::list(reporting.output, host, out),
        Command::Cache(CacheCommand::Clear) => cache::clear(host, out),
        Command::Completions { shell } => manuals::completions(*shell, out),
        Command::ManPages { folder } => manuals::man_pages(folder),
    }
}
