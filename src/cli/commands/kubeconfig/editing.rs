//! What `add` and `convert` share: which files to edit, and which command to write into them.

use std::path::{Path, PathBuf};

use crate::base::error::{Kind, Result};
use crate::cli::args::Editing;
use crate::kube::config::{Access, search_path};
use crate::os::host::Host;
use crate::os::terminal::warn;

impl Editing {
    /// The files to edit.
    ///
    /// A shell does not expand the `~` of `--kubeconfig=~/file`. The AWS CLI does, and so do we.
    pub(super) fn paths(&self, host: &Host) -> Vec<PathBuf> {
        let mut paths = search_path(self.kubeconfig.as_deref(), &host.env);
        for path in &mut paths {
            if let Ok(below_home) = path.strip_prefix("~") {
                *path = host.env.expand("~/").join(below_home);
            }
        }
        paths
    }

    pub(super) fn access(&self) -> Access {
        if self.dry_run {
            Access::Read
        } else {
            Access::Write
        }
    }

    /// The `command` of the exec entries that we write.
    ///
    /// A path is made absolute, since a client would take it as relative to the kubeconfig.
    pub(super) fn entry_command(&self) -> Result<String> {
        let command = self.command.as_str();
        if !command.contains(std::path::is_separator) {
            return Ok(command.to_owned());
        }
        let path = absolute(Path::new(command))?;
        Ok(path.display().to_string())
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
