//! The files of the cache: one per entry, and a lock file beside it while it is being fetched.

use std::fs::{self, DirEntry, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use chrono::{DateTime, TimeDelta, Utc};

use super::entry::Entry;
use super::label::{FORMAT_VERSION, Label};
use super::lock::{DEFAULT_WAIT, Lock, Wait};
use super::seal::{EntryCipher, EntryId};
use crate::base::error::{Error, Kind, Result};
use crate::os::files::{self, MIB};

/// A draft this old belongs to a writer that died.
const ABANDONED_AFTER: TimeDelta = TimeDelta::minutes(1);

pub struct Folder(PathBuf);

#[derive(PartialEq, Eq)]
enum Role {
    Entry,
    Lock,
    Draft,
}

impl Folder {
    /// Each format version has a folder to itself, so that releases can share a machine.
    pub fn under(cache_folder: PathBuf) -> Self {
        Self(cache_folder.join(format!("v{FORMAT_VERSION}")))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn lock_path(&self, name: &str) -> PathBuf {
        self.0.join(format!("{name}.lock"))
    }

    pub fn lock_named(&self, name: &str) -> Option<Lock> {
        let digest = hex::encode(ring::digest::digest(&ring::digest::SHA256, name.as_bytes()));
        match Lock::wait(&self.lock_path(&digest), DEFAULT_WAIT, || None) {
            Wait::Done(()) => None,
            Wait::OurTurn(lock) => lock,
        }
    }

    pub fn read(&self, seal: &EntryCipher) -> Option<Vec<u8>> {
        Some(
            seal.open(&mut files::read(&self.0.join(seal.id.as_str()), MIB).ok()?)?
                .to_vec(),
        )
    }

    /// The file's time is set to the expiry, so that pruning need not open it. There is no sync: a file that a
    /// power cut damages is a miss.
    pub fn write(&self, seal: &EntryCipher, label: &Label, entry: &Entry) -> io::Result<()> {
        let file = seal
            .close(&serde_json::to_vec(label)?, entry.to_bytes()?)
            .ok_or(ErrorKind::Other)?;
        files::replace_private(&self.0.join(seal.id.as_str()), &file, |file| {
            drop(file.set_modified(entry.expires().into()));
            Ok(())
        })
    }

    pub fn remove(&self, id: &EntryId) {
        drop(fs::remove_file(self.0.join(id.as_str())));
    }

    pub fn prune(&self, now: DateTime<Utc>) {
        for (file, role) in self.files().unwrap_or_default() {
            let is_before = |time: DateTime<Utc>| {
                file.metadata()
                    .and_then(|about| about.modified())
                    .is_ok_and(|modified| DateTime::<Utc>::from(modified) < time)
            };
            let is_dead = match role {
                // A copied folder has other times, so the label has the last word.
                Role::Entry => {
                    is_before(now) && label(&file).is_none_or(|label| label.expires < now)
                }
                Role::Draft => is_before(now - ABANDONED_AFTER),
                Role::Lock => {
                    is_before(now - ABANDONED_AFTER)
                        && File::open(file.path()).is_ok_and(|lock| lock.try_lock().is_ok())
                }
            };
            if is_dead {
                drop(fs::remove_file(file.path()));
            }
        }
    }

    pub fn labels(&self) -> Result<Vec<Label>> {
        let files = self.files().map_err(|error| self.failure("read", &error))?;
        let mut labels: Vec<Label> = files
            .iter()
            .filter(|(_, role)| *role == Role::Entry)
            .filter_map(|(file, _)| label(file))
            .collect();
        labels.sort_by(|a, b| (a.expires, &a.subject).cmp(&(b.expires, &b.subject)));
        Ok(labels)
    }

    pub fn clear(&self) -> Result<usize> {
        let files = self.files().map_err(|error| self.failure("read", &error))?;
        for (file, _) in &files {
            match fs::remove_file(file.path()) {
                Err(error) if error.kind() != ErrorKind::NotFound => {
                    return Err(self.failure("empty", &error));
                }
                _ => {}
            }
        }
        Ok(files
            .iter()
            .filter(|(_, role)| *role == Role::Entry)
            .count())
    }

    /// Only files with names of our making: the folder is the user's choice, and may hold others.
    fn files(&self) -> io::Result<Vec<(DirEntry, Role)>> {
        let is_id =
            |name: &str| name.len() == 64 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
        let role = |name: &str| match name.split_once('.') {
            None if is_id(name) => Some(Role::Entry),
            Some((id, "lock")) if is_id(id) => Some(Role::Lock),
            _ => name.starts_with(files::DRAFT_PREFIX).then_some(Role::Draft),
        };
        match fs::read_dir(&self.0) {
            Ok(files) => Ok(files
                .flatten()
                .filter_map(|file| role(file.file_name().to_str()?).map(|role| (file, role)))
                .collect()),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
            Err(error) => Err(error),
        }
    }

    fn failure(&self, verb: &str, error: &io::Error) -> Error {
        Kind::Input.error(
            format!("cannot {verb} the cache in {}: {error}", self.0.display()),
            "Check the folder's owner and permissions",
        )
    }
}

fn label(file: &DirEntry) -> Option<Label> {
    serde_json::from_slice(
        files::read(&file.path(), MIB)
            .ok()?
            .split(|&byte| byte == b'\n')
            .next()?,
    )
    .ok()
}
