//! What `add` and `convert` share: which files to edit, and which command to write into them.

use std::path::{Path, PathBuf};

use ekstoken_args::EntryCommand;
use ekstoken_base::error::{Kind, Result};
use ekstoken_base::os::host::Host;
use ekstoken_base::os::process::file_program_name;
use ekstoken_base::os::terminal::warn;

use crate::options::Editing;
use crate::{Access, search_path, tilde_warning};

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
    ///
    /// A path is made absolute, since a client would take it as relative to the kubeconfig.
    pub fn entry_command(&self, host: &Host) -> Result<EntryCommand> {
        let Some(command) = &self.command else {
            let full_path = own_path(host).display().to_string();
            return Ok(EntryCommand::Default { full_path });
        };
        let command = command.as_str();
        if !command.contains(std::path::is_separator) {
            return Ok(EntryCommand::Given(command.to_owned()));
        }
        let path = absolute(Path::new(command))?;
        Ok(EntryCommand::Given(path.display().to_string()))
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
