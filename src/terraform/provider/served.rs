//! Remembering that a provider has had a token, which tells a renewal from a first call.
//!
//! Nothing in the exec protocol says which it is. Before its first token a provider has written
//! nothing, so it can be stopped at once. Later it may be in the middle of an install.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::find::Provider;
use crate::os::env::temporary_folder;
use crate::os::files;
use crate::os::host::Host;

/// The name goes on with the provider's process ID and start time. The file is empty.
const NAME_PREFIX: &str = "ekstoken-served-v1-";
/// Longer than any provider runs.
const MAX_AGE: Duration = Duration::from_secs(2 * 24 * 60 * 60);

/// The file that marks one provider process as served.
pub struct ServedMarker {
    name: String,
    /// The temporary folder stands in for a cache folder that cannot be written.
    folders: Vec<PathBuf>,
}

impl ServedMarker {
    pub fn of(provider: &Provider, host: &Host) -> Self {
        let id = provider.process().id();
        let mut folders: Vec<PathBuf> = Vec::new();
        folders.extend(host.cache_folder().map(|cache| cache.join("providers")));
        folders.push(temporary_folder());
        Self {
            name: format!("{NAME_PREFIX}{}-{}", id.pid, id.start_time),
            folders,
        }
    }

    pub fn exists(&self) -> bool {
        let mut folders = self.folders.iter();
        folders.any(|folder| folder.join(&self.name).exists())
    }

    /// Where no folder can be written, the next call is taken for a first one.
    pub fn create(&self) {
        if self.exists() {
            return;
        }
        for folder in &self.folders {
            if self.create_in(folder).is_ok() {
                let _ = remove_old_markers(folder);
                return;
            }
        }
    }

    fn create_in(&self, folder: &Path) -> io::Result<File> {
        files::create_private_folder(folder)?;
        File::create_new(folder.join(&self.name))
    }
}

fn remove_old_markers(folder: &Path) -> io::Result<()> {
    for entry in std::fs::read_dir(folder)?.flatten() {
        if entry.file_name().to_string_lossy().starts_with(NAME_PREFIX)
            && let Ok(modified) = entry.metadata().and_then(|metadata| metadata.modified())
            && modified.elapsed().is_ok_and(|age| age > MAX_AGE)
        {
            // In a shared folder, it may be another user's.
            let _ = std::fs::remove_file(entry.path());
        }
    }
    Ok(())
}
