//! The cache's files: one for each entry, with a lock file beside it while it is being fetched.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use chrono::{DateTime, TimeDelta, Utc};
use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::os::files::{self, MIB};
use ekstoken_base::os::lock::FileLock;
use ring::digest::{SHA256, digest};

use super::entry::Sealable;
use super::key::{FORMAT_VERSION, Label, Presented};
use super::seal::{self, EntryCipher, EntryId};

/// A draft or a lock file that is untouched for this long was left by a process that died.
const ABANDONED_AFTER: TimeDelta = TimeDelta::minutes(1);
/// The most entries that are kept. A source that gives new keys on each run never finds its
/// entries again, and they would otherwise pile up until they expire.
const MAX_ENTRIES: usize = 256;

/// Longer than another process's calls to a keyring can take.
const MAX_LOCK_WAIT: Duration = Duration::from_secs(25);

pub struct CacheFolder(PathBuf);

impl CacheFolder {
    /// Each format version has its own folder, so that releases can share a machine.
    pub fn under(cache_folder: PathBuf) -> Self {
        Self(cache_folder.join(format!("v{FORMAT_VERSION}")))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn lock_path(&self, name: &str) -> PathBuf {
        self.0.join(format!("{name}.lock"))
    }

    /// Takes a lock that belongs to no entry. `None` if it cannot be had in time.
    pub fn lock_named(&self, name: &str) -> Option<FileLock> {
        let hash = hex::encode(digest(&SHA256, name.as_bytes()));
        FileLock::take(&self.lock_path(&hash), MAX_LOCK_WAIT)
    }

    /// Reads and decrypts an entry. `None` if it is missing or damaged.
    pub fn read<T: Sealable>(&self, cipher: &EntryCipher, presented: Presented) -> Option<T> {
        let Ok(mut sealed) = files::read(&self.entry_path(&cipher.id), MIB) else {
            return None;
        };
        T::from_bytes(cipher.open(&mut sealed)?, presented)
    }

    /// Encrypts and stores an entry. There is no sync, since a damaged file is only a miss.
    pub fn write(
        &self,
        cipher: &EntryCipher,
        label: &Label,
        entry: &impl Sealable,
    ) -> io::Result<()> {
        let sealed = cipher
            .seal(&serde_json::to_vec(label)?, entry.to_bytes()?)
            .map_err(|_| ErrorKind::Other)?;
        files::replace_private(&self.entry_path(&cipher.id), &sealed, |file| {
            // With the expiry as its modification time, pruning need not open a live entry.
            let _ = file.set_modified(entry.expires().into());
            Ok(())
        })
    }

    pub fn remove(&self, id: &EntryId) {
        let _ = fs::remove_file(self.entry_path(id));
    }

    /// Removes the entries that have expired, and the files that dead processes left.
    pub fn prune(&self, now: DateTime<Utc>) {
        for file in self.files().unwrap_or_default() {
            if file.is_obsolete(now) {
                let _ = fs::remove_file(&file.path);
            }
        }
    }

    /// Removes the entries that have gone unused for longest, if there are too many.
    pub fn trim(&self, keep: &EntryId) {
        let kept = self.entry_path(keep);
        let mut others = self.files().unwrap_or_default();
        others.retain(|file| file.kind == CacheFileKind::Entry && file.path != kept);
        if others.len() < MAX_ENTRIES {
            return;
        }
        others.sort_by_cached_key(CacheFile::last_used);
        for file in &others[..=others.len() - MAX_ENTRIES] {
            let _ = fs::remove_file(&file.path);
        }
    }

    /// The labels of the entries, with the soonest to expire first.
    pub fn labels(&self) -> Result<Vec<Label>> {
        let mut labels: Vec<Label> = self.files()?.iter().filter_map(CacheFile::label).collect();
        labels.sort_by(|a, b| (a.expires, &a.subject).cmp(&(b.expires, &b.subject)));
        Ok(labels)
    }

    /// Removes all of our files, and returns how many were entries.
    pub fn clear(&self) -> Result<usize> {
        let mut entries = 0;
        for file in self.files()? {
            if let Err(error) = fs::remove_file(&file.path)
                && error.kind() != ErrorKind::NotFound
            {
                return Err(self.failure("empty", &error));
            }
            if file.kind == CacheFileKind::Entry {
                entries += 1;
            }
        }
        Ok(entries)
    }

    fn entry_path(&self, id: &EntryId) -> PathBuf {
        self.0.join(id.as_str())
    }

    /// The files whose names are ours. The user chooses the folder, so it may hold others.
    fn files(&self) -> Result<Vec<CacheFile>> {
        let listing = match fs::read_dir(&self.0) {
            Ok(listing) => listing,
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            Err(error) => return Err(self.failure("read", &error)),
        };
        let mut found = Vec::new();
        for item in listing.flatten() {
            if let Some(kind) = item.file_name().to_str().and_then(CacheFileKind::from_name) {
                found.push(CacheFile {
                    path: item.path(),
                    kind,
                });
            }
        }
        Ok(found)
    }

    fn failure(&self, verb: &str, error: &io::Error) -> Error {
        Kind::Input.error(
            format!("cannot {verb} the cache in {}: {error}", self.0.display()),
            "Check the folder's owner and permissions",
        )
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum CacheFileKind {
    Entry,
    Lock,
    /// An entry that is still being written.
    Draft,
}

impl CacheFileKind {
    fn from_name(name: &str) -> Option<Self> {
        if is_hex_hash(name) {
            Some(Self::Entry)
        } else if name.strip_suffix(".lock").is_some_and(is_hex_hash) {
            Some(Self::Lock)
        } else if name.starts_with(files::DRAFT_PREFIX) {
            Some(Self::Draft)
        } else {
            None
        }
    }
}

fn is_hex_hash(name: &str) -> bool {
    name.len() == 64 && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}

struct CacheFile {
    path: PathBuf,
    kind: CacheFileKind,
}

impl CacheFile {
    fn is_obsolete(&self, now: DateTime<Utc>) -> bool {
        match self.kind {
            // Copying a folder changes its files' times, so the label must agree.
            CacheFileKind::Entry => {
                self.was_modified_before(now)
                    && self.label().is_none_or(|label| label.expires < now)
            }
            CacheFileKind::Draft => self.was_modified_before(now - ABANDONED_AFTER),
            CacheFileKind::Lock => {
                self.was_modified_before(now - ABANDONED_AFTER) && self.is_unlocked()
            }
        }
    }

    fn was_modified_before(&self, time: DateTime<Utc>) -> bool {
        let modified = fs::symlink_metadata(&self.path).and_then(|metadata| metadata.modified());
        modified.is_ok_and(|modified| DateTime::<Utc>::from(modified) < time)
    }

    /// When the file was last read, or when it was written if the file system keeps no such time.
    fn last_used(&self) -> Option<SystemTime> {
        let metadata = fs::symlink_metadata(&self.path);
        metadata.and_then(|metadata| metadata.accessed()).ok()
    }

    fn is_unlocked(&self) -> bool {
        File::open(&self.path).is_ok_and(|file| file.try_lock().is_ok())
    }

    /// The label, if this is an entry that can be read.
    fn label(&self) -> Option<Label> {
        if self.kind != CacheFileKind::Entry {
            return None;
        }
        let sealed = files::read(&self.path, MIB).unwrap_or_default();
        serde_json::from_slice(seal::label_of(&sealed)).ok()
    }
}
