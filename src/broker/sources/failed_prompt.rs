//! Remembering that a client's MFA prompt led to no session.
//!
//! kubectl runs a failing plugin five times for one command, and nothing in the exec protocol says
//! that a call is such a repeat.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::os::env::temporary_folder;
use crate::os::exec_info::EXEC_INFO_VARIABLE;
use crate::os::files;
use crate::os::host::Host;
use crate::os::process::Process;

/// The name goes on with the client's process ID and start time. The file is empty.
const NAME_PREFIX: &str = "ekstoken-prompted-v1-";
/// After this long, a client that keeps running may ask again.
const QUIET_TIME: Duration = Duration::from_secs(30);

/// The file that marks one client's prompt as failed. It is made when the prompt ends, and removed
/// once STS has accepted the code.
pub struct FailedPrompt {
    /// The temporary folder stands in for a cache folder that cannot be written. There are no paths
    /// when no client started us, so a person who runs a command again is asked again.
    paths: Vec<PathBuf>,
}

impl FailedPrompt {
    pub fn of_client(host: &Host) -> Self {
        let mut paths: Vec<PathBuf> = Vec::new();
        if let Some(client) = client(host) {
            let id = client.id();
            let name = format!("{NAME_PREFIX}{}-{}", id.pid, id.start_time);
            if let Some(cache) = host.cache_folder() {
                paths.push(cache.join("prompts").join(&name));
            }
            paths.push(temporary_folder().join(name));
        }
        Self { paths }
    }

    pub fn is_recent(&self) -> bool {
        self.paths.iter().any(|path| is_recent(path))
    }

    /// Where no folder can be written, each call prompts.
    pub fn record(&self) {
        for path in &self.paths {
            if let Some(folder) = path.parent()
                && files::create_private_folder(folder).is_ok()
            {
                remove_old_markers(folder);
                if File::create_new(path).is_ok() {
                    return;
                }
            }
        }
    }

    pub fn forget(&self) {
        for path in &self.paths {
            let _ = fs::remove_file(path);
        }
    }
}

/// The Kubernetes client that started us. The wrappers in between have its exec info too.
fn client(host: &Host) -> Option<&Process> {
    host.exec?;
    host.ancestors().iter().find(|process| {
        let env = process.environment();
        env.is_none_or(|env| env.get(EXEC_INFO_VARIABLE).is_none())
    })
}

fn is_recent(marker: &Path) -> bool {
    let modified = fs::metadata(marker).and_then(|metadata| metadata.modified());
    modified.is_ok_and(|time| time.elapsed().unwrap_or_default() < QUIET_TIME)
}

fn remove_old_markers(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let is_marker = entry.file_name().to_string_lossy().starts_with(NAME_PREFIX);
        if is_marker && !is_recent(&entry.path()) {
            let _ = fs::remove_file(entry.path());
        }
    }
}
