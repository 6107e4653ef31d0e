//! `kubeconfig add` and `kubeconfig convert`.

mod add;
mod convert;
mod lookup;

use std::path::{Path, PathBuf};

pub use self::add::run as add;
pub use self::convert::run as convert;
use crate::base::error::{Kind, Result};
use crate::cli::args::Editing;
use crate::cli::failure::warn;
use crate::kube::config::{Access, search_path};
use crate::os::host::Host;

impl Editing {
    /// No shell expands the `~` of `--kubeconfig=~/file`, so the AWS CLI does it, and so do we.
    fn paths(&self, host: &Host) -> Vec<PathBuf> {
        let home = host.env.expand("~/");
        let expand = |path: PathBuf| {
            path.strip_prefix("~")
                .map_or(path.clone(), |rest| home.join(rest))
        };
        search_path(self.kubeconfig.as_deref(), &host.env)
            .into_iter()
            .map(expand)
            .collect()
    }

    fn access(&self) -> Access {
        if self.dry_run {
            Access::Read
        } else {
            Access::Write
        }
    }

    /// A client would take a relative path as relative to the kubeconfig.
    fn entry_command(&self) -> Result<String> {
        let command = self.command.as_str();
        let is_path = command.contains(std::path::is_separator);
        Ok(if is_path {
            absolute(command.as_ref())?.display().to_string()
        } else {
            command.to_owned()
        })
    }
}

fn absolute(path: &Path) -> Result<PathBuf> {
    std::path::absolute(path).map_err(|error| {
        Kind::Input.error(
            format!("cannot tell where {} is: {error}", path.display()),
            "Give its full path",
        )
    })
}

fn warn_if_not_installed(command: &str, host: &Host) {
    let file = Path::new(command).with_extension(std::env::consts::EXE_EXTENSION);
    let mut folders = std::env::split_paths(host.env.raw("PATH").unwrap_or_default());
    if !folders.any(|folder| folder.join(&file).is_file()) {
        warn(&format!(
            "clients will not find {command}. Put it on PATH, or say where it is with --command."
        ));
    }
}
