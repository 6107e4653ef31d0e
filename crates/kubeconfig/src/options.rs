//! The arguments of the `kubeconfig` commands: which files to edit, and which command to write.

use std::path::{Path, PathBuf};

use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use ekstoken_args::{AccountArg, Options, Program};
use ekstoken_base::error::{Kind, Result};
use ekstoken_base::iam::RoleArn;
use ekstoken_base::names::ClusterName;
use ekstoken_base::os::host::Host;
use ekstoken_base::os::process::file_program_name;
use ekstoken_base::os::terminal::warn;
use ekstoken_broker::RegionChoice;
use ekstoken_entry::EntryCommand;

use crate::{Access, search_path, tilde_warning};

/// The flags that name one cluster. clap drops the need for `--all` beside a flag that conflicts
/// with it, so each option of a search has to conflict with these too.
const ONE_CLUSTER: [&str; 3] = ["name", "cluster_name", "cluster_id"];
const SEARCH: &str = "Searching with --all";

#[derive(Args, Clone)]
#[command(mut_arg("account", |account| account.value_parser(AccountArg::id_or_name)))]
pub struct Add {
    /// The cluster, as the AWS CLI spells it
    #[arg(long, conflicts_with_all = ["cluster_name", "cluster_id"])]
    pub name: Option<ClusterName>,

    /// Add every cluster that a search finds
    #[arg(long, conflicts_with_all = ONE_CLUSTER)]
    pub all: bool,

    /// The context's name, which may hold {name}, {region}, {account}, {account_name}, {profile}
    /// and {role}
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    pub alias: Option<String>,

    /// The user's name, with the same placeholders [default: the cluster's ARN]
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    pub user_alias: Option<String>,

    /// Look the cluster up as this role. It does not go into the entry
    #[arg(long, value_name = "ARN")]
    pub assume_role_arn: Option<RoleArn>,

    /// Replace the signer, the flags and the address of contexts that exist
    #[arg(long)]
    pub force: bool,
    /// Also show what was written, with secrets masked
    #[arg(long)]
    pub verbose: bool,

    /// Search these regions, or `all` that are enabled
    #[arg(long, value_name = "LIST", value_delimiter = ',', help_heading = SEARCH)]
    #[arg(requires = "all", conflicts_with_all = ONE_CLUSTER)]
    pub regions: Vec<RegionChoice>,

    /// Search as each profile that matches, such as 'dev-*'. It repeats
    #[arg(long, value_name = "GLOB", help_heading = SEARCH)]
    #[arg(requires = "all", conflicts_with_all = ONE_CLUSTER)]
    #[arg(conflicts_with_all = ["profile", "sso_session", "oidc"])]
    pub profiles: Vec<String>,

    /// Remove the entries that this search wrote for clusters that no longer exist
    #[arg(long, help_heading = SEARCH)]
    #[arg(requires = "all", conflicts_with_all = ONE_CLUSTER)]
    pub prune: bool,

    #[command(flatten)]
    pub editing: Editing,

    #[command(flatten)]
    pub options: Options,
}

#[derive(Args)]
pub struct SyncArgs {
    /// Also show what was written, with secrets masked
    #[arg(long)]
    pub verbose: bool,
    #[command(flatten)]
    pub editing: Editing,
}

#[derive(Args)]
pub struct Remove {
    /// The contexts' names, in which * and ? are wildcards
    #[arg(required = true, value_name = "GLOB")]
    pub patterns: Vec<String>,

    /// The file to change [default: those in KUBECONFIG, else ~/.kube/config]
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,

    /// Show what would be removed, and change nothing
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(Args)]
pub struct Convert {
    /// Switch only the user of this context
    #[arg(long, value_name = "NAME")]
    pub context: Option<String>,

    /// Restore the entries that were converted
    #[arg(long, conflicts_with = "command")]
    pub revert: bool,
    /// Have the entries cache what a credential_process prints
    #[arg(long, conflicts_with = "revert")]
    pub cache_process: bool,

    #[command(flatten)]
    pub editing: Editing,
}

// What the commands that change a kubeconfig share.
#[derive(Args, Clone)]
pub struct Editing {
    /// The file to change [default: those in KUBECONFIG, else ~/.kube/config]
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,

    /// Show what would be written, and change nothing
    #[arg(long)]
    pub dry_run: bool,

    /// Where entries find ekstoken [default: on PATH, or its full path where an entry had one]
    #[arg(long, value_name = "PATH")]
    pub command: Option<Program>,
}

impl Editing {
    /// The files to edit.
    pub fn paths(&self, host: &Host) -> Vec<PathBuf> {
        let flag = self.kubeconfig.as_deref();
        if let Some(warning) = tilde_warning(flag, &host.env) {
            warn(&warning);
        }
        search_path(flag, &host.env)
    }

    pub fn access(&self) -> Access {
        if self.dry_run {
            Access::Read
        } else {
            Access::Write
        }
    }

    /// The `command` of the exec entries that we write.
    pub fn entry_command(&self, host: &Host) -> Result<EntryCommand> {
        Ok(match self.given_command()? {
            Some(command) => EntryCommand::Given(command),
            None => EntryCommand::Default {
                full_path: own_path(host).display().to_string(),
                is_on_path: which::which_in("ekstoken", host.env.raw("PATH"), ".").is_ok(),
            },
        })
    }

    /// `--command`. A path is made absolute, since a client takes it as relative to the kubeconfig.
    pub(crate) fn given_command(&self) -> Result<Option<String>> {
        match self.command.as_ref().map(Program::as_str) {
            Some(path) if path.contains(std::path::is_separator) => {
                Ok(Some(absolute(Path::new(path))?.display().to_string()))
            }
            name => Ok(name.map(str::to_owned)),
        }
    }
}

/// The full path of this program, or else its bare name.
///
/// A link on `PATH` is preferred to the file behind it, whose folder may change with each upgrade.
/// A file that has been renamed will not do, since entries are recognised by the name.
fn own_path(host: &Host) -> PathBuf {
    let running = std::env::current_exe().unwrap_or_default();
    let has_own_name = file_program_name(&running) == "ekstoken";
    if let Ok(found) = which::which_in("ekstoken", host.env.raw("PATH"), ".")
        && found.is_absolute()
        && (!has_own_name || found.canonicalize().ok() == running.canonicalize().ok())
    {
        return found;
    }
    if has_own_name {
        running
    } else {
        PathBuf::from("ekstoken")
    }
}

pub fn absolute(path: &Path) -> Result<PathBuf> {
    std::path::absolute(path).map_err(|error| {
        Kind::Input.error(
            format!("cannot tell where {} is: {error}", path.display()),
            "Give its full path",
        )
    })
}

/// Warns if a client with our `PATH` could not run the command.
pub fn warn_if_not_installed(command: &str, host: &Host) {
    if which::which_in(command, host.env.raw("PATH"), ".").is_err() {
        warn(&format!(
            "clients will not find {command}. Put it on PATH, or say where it is with --command."
        ));
    }
}
