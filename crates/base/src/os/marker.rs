//! Small files that remember one fact, from one run of ours to the next.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::env::temporary_folder;
use super::files;
use super::host::Host;
use super::process::Process;

/// One kind of fact. The names are a stored format.
pub struct MarkerKind {
    /// Below the cache folder.
    pub folder: &'static str,
    /// A file's name goes on with its subject, which for a process is its ID and start time.
    pub prefix: &'static str,
    /// After this long a marker counts for nothing, and is removed.
    pub lifetime: Duration,
}

pub struct Marker {
    kind: &'static MarkerKind,
    name: String,
    /// The temporary folder stands in for a cache folder that cannot be written.
    folders: Vec<PathBuf>,
}

impl Marker {
    pub fn new(kind: &'static MarkerKind, process: &Process, host: &Host) -> Self {
        Self::named(kind, &process.id().to_string(), host)
    }

    /// The marker of something other than a process. `subject` must be fit for a file's name.
    pub fn named(kind: &'static MarkerKind, subject: &str, host: &Host) -> Self {
        let mut folders: Vec<PathBuf> = Vec::new();
        folders.extend(host.cache_folder().map(|cache| cache.join(kind.folder)));
        folders.push(temporary_folder());
        Self {
            kind,
            name: format!("{}{subject}", kind.prefix),
            folders,
        }
    }

    pub fn is_set(&self) -> bool {
        let mut folders = self.folders.iter();
        folders.any(|folder| self.is_recent(&folder.join(&self.name)))
    }

    pub fn set(&self) {
        if !self.is_set() {
            self.write(&[]);
        }
    }

    /// Sets the marker with a note, and starts its lifetime again if it was set. Where no folder
    /// can be written, the fact is forgotten.
    pub fn write(&self, note: &[u8]) {
        for folder in &self.folders {
            self.remove_expired(folder);
            if files::replace_private(&folder.join(&self.name), note, |_| Ok(())).is_ok() {
                return;
            }
        }
    }

    /// The marker's note, if it is set.
    pub fn read(&self) -> Option<Vec<u8>> {
        let mut paths = self.folders.iter().map(|folder| folder.join(&self.name));
        let path = paths.find(|path| self.is_recent(path))?;
        files::read(&path, files::MIB).ok()
    }

    pub fn clear(&self) {
        for folder in &self.folders {
            let _ = fs::remove_file(folder.join(&self.name));
        }
    }

    fn remove_expired(&self, folder: &Path) {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let is_marker = entry
                .file_name()
                .to_string_lossy()
                .starts_with(self.kind.prefix);
            if is_marker && !self.is_recent(&entry.path()) {
                // In a shared folder, it may be another user's.
                let _ = fs::remove_file(entry.path());
            }
        }
    }

    fn is_recent(&self, path: &Path) -> bool {
        let modified = fs::metadata(path).and_then(|metadata| metadata.modified());
        modified.is_ok_and(|time| time.elapsed().unwrap_or_default() < self.kind.lifetime)
    }
}
