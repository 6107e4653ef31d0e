//! Reading and replacing a user's file. A crash leaves either the old contents or the new, and the
//! file keeps its symlinks, mode and owner.

use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use ekstoken_base::os::files::{self, DRAFT_PREFIX, MIB};
use ekstoken_base::os::signals::{self, Deferral};

const MAX_FILE_BYTES: u64 = 64 * MIB;
/// How much of a file is read at a time to compare it.
const CHUNK_BYTES: usize = 1 << 16;
/// Linux's limit on a chain of symlinks. A loop is reported later, when the file is read.
const MAX_LINKS: usize = 40;

/// The absolute path with its folder's symlinks resolved, so that one name has one spelling.
///
/// The name itself is not followed, and need not exist.
pub fn canonical_name(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    if let Some(folder) = path.parent()
        && let Some(name) = path.file_name()
        && let Ok(folder) = folder.canonicalize()
    {
        return folder.join(name);
    }
    path
}

/// The file behind any symlinks. It need not exist.
pub fn follow_links(path: &Path) -> PathBuf {
    let mut path = canonical_name(path);
    for _ in 0..MAX_LINKS {
        let (Some(folder), Ok(destination)) = (path.parent(), fs::read_link(&path)) else {
            break;
        };
        path = canonical_name(&folder.join(destination));
    }
    path
}

/// Whether a path is a regular file or is free. A folder, a pipe or `/dev/null` is neither.
pub fn is_replaceable(path: &Path) -> bool {
    match fs::metadata(path) {
        Ok(metadata) => metadata.is_file(),
        Err(_) => true,
    }
}

/// A file's contents, or `None` if there is no such file.
pub fn read(path: &Path) -> io::Result<Option<Vec<u8>>> {
    files::read_if_present(path, MAX_FILE_BYTES)
}

/// Whether a file holds exactly these bytes or, with `None`, does not exist.
fn holds(path: &Path, expected: Option<&[u8]>) -> io::Result<bool> {
    let mut file = match File::open(path) {
        Ok(file) => file,
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(expected.is_none()),
        Err(error) => return Err(error),
    };
    let Some(mut unread) = expected else {
        return Ok(false);
    };
    let mut chunk = vec![0; CHUNK_BYTES];
    loop {
        let length = file.read(&mut chunk)?;
        if length == 0 {
            return Ok(unread.is_empty());
        }
        let Some(rest) = unread.strip_prefix(&chunk[..length]) else {
            return Ok(false);
        };
        unread = rest;
    }
}

/// A file's new contents, written beside it and ready to take its place.
pub struct Draft<'a> {
    file: NamedTempFile,
    path: &'a Path,
    old: Option<&'a [u8]>,
    /// It comes last, so that the file is gone by the time that a signal takes effect.
    _deferral: Deferral,
}

/// Does all of a replacement that can be done without changing the file, which holds `old`.
pub fn prepare<'a>(path: &'a Path, old: Option<&'a [u8]>, new: &[u8]) -> io::Result<Draft<'a>> {
    let folder = path.parent().ok_or(ErrorKind::InvalidInput)?;
    let name = path.file_name().ok_or(ErrorKind::InvalidInput)?;
    let old_metadata = match old {
        Some(_) => Some(fs::metadata(path)?),
        None => None,
    };
    if let Some(metadata) = &old_metadata
        && metadata.permissions().readonly()
    {
        return Err(io::Error::other("it is read-only"));
    }
    if new.len() as u64 > MAX_FILE_BYTES {
        let limit = MAX_FILE_BYTES / MIB;
        return Err(io::Error::other(format!(
            "it would be over the limit of {limit} MiB"
        )));
    }

    let deferral = signals::defer();
    let mut draft = create_draft(folder, name)?;
    draft.as_file_mut().write_all(new)?;
    if let Some(metadata) = &old_metadata {
        copy_owner_and_mode(metadata, draft.as_file())?;
    }
    draft.as_file().sync_all()?;

    if !holds(draft.path(), Some(new))? {
        return Err(io::Error::other(
            "the new file did not read back as it was written",
        ));
    }
    Ok(Draft {
        file: draft,
        path,
        old,
        _deferral: deferral,
    })
}

impl Draft<'_> {
    /// Replaces the file, if it still holds its old contents.
    ///
    /// The caller holds the lock, but the AWS CLI and editors write without it. If one of them has
    /// changed the file, the error is [`ErrorKind::Interrupted`].
    pub fn commit(self) -> io::Result<()> {
        files::put_in_place(self.file, self.path, || {
            if holds(self.path, self.old)? {
                return Ok(());
            }
            Err(io::Error::new(
                ErrorKind::Interrupted,
                "another program changed it meanwhile",
            ))
        })?;
        // Syncing the folder makes the rename survive a power cut. Some systems cannot open one.
        if let Some(Ok(folder)) = self.path.parent().map(File::open) {
            let _ = folder.sync_all();
        }
        Ok(())
    }
}

/// Creates the draft of the file `name`, and removes any, with its secrets, that a killed run left
/// behind. Each has a name of its own, so no run can put another's unfinished draft in place.
fn create_draft(folder: &Path, name: &OsStr) -> io::Result<NamedTempFile> {
    const RANDOM_LENGTH: usize = 6;
    let prefix = format!("{DRAFT_PREFIX}{}", name.display());
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        let name = entry.file_name().display().to_string();
        if name
            .strip_prefix(&prefix)
            .is_some_and(|random| random.len() == RANDOM_LENGTH)
        {
            let _ = fs::remove_file(entry.path());
        }
    }
    tempfile::Builder::new()
        .prefix(&prefix)
        .rand_bytes(RANDOM_LENGTH)
        .tempfile_in(folder)
}

fn copy_owner_and_mode(from: &Metadata, to: &File) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        let current = to.metadata()?;
        if (current.uid(), current.gid()) != (from.uid(), from.gid()) {
            fchown(to, Some(from.uid()), Some(from.gid())).map_err(|error| {
                io::Error::other(format!("its owner and group cannot be kept: {error}"))
            })?;
        }
    }
    to.set_permissions(from.permissions())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_made_without_the_lock_is_not_overwritten() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("config");
        fs::write(&path, "theirs").unwrap();
        for old in [None, Some(&b"old"[..]), Some(b"their"), Some(b"theirs too")] {
            let draft = prepare(&path, old, b"ours").unwrap();
            assert_eq!(draft.commit().unwrap_err().kind(), ErrorKind::Interrupted);
        }
        assert_eq!(fs::read(&path).unwrap(), b"theirs");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }

    #[test]
    fn a_reader_that_has_the_file_open_for_a_moment_is_waited_for() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("config");
        fs::write(&path, "old").unwrap();
        let draft = prepare(&path, Some(b"old"), b"new").unwrap();
        let reader = File::open(&path).unwrap();
        let closing = std::thread::spawn(move || {
            std::thread::sleep(std::time::Duration::from_millis(50));
            drop(reader);
        });

        draft.commit().unwrap();

        closing.join().unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"new");
    }
}
