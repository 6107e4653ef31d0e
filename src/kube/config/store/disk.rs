//! Replacing a user's file so that a crash leaves the old one or the new, with its links, mode and owner.

use std::ffi::OsString;
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use crate::kube::config::MAX_FILE;
use crate::os::files::{self, DRAFT_PREFIX, MIB};

/// As on Linux. Reading the file reports a loop.
const MAX_LINKS: usize = 40;

/// One spelling for a folder's entry, which may be a symlink and need not exist.
pub fn name(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let folder = path.parent().and_then(|folder| folder.canonicalize().ok());
    folder
        .zip(path.file_name())
        .map(|(folder, name)| folder.join(name))
        .unwrap_or(path)
}

/// The file behind any symlinks, which need not exist either.
pub fn target(path: &Path) -> PathBuf {
    let follow = |link: &PathBuf| Some(name(&link.parent()?.join(fs::read_link(link).ok()?)));
    std::iter::successors(Some(name(path)), follow)
        .take(MAX_LINKS)
        .last()
        .unwrap_or_default()
}

/// False for a folder, a pipe, or a device such as `/dev/null`.
pub fn is_replaceable(path: &Path) -> bool {
    fs::metadata(path).map_or(true, |metadata| metadata.is_file())
}

pub fn read(path: &Path) -> io::Result<Option<Vec<u8>>> {
    files::read_if_present(path, MAX_FILE)
}

/// The caller holds the lock. `old` is what it read, since the AWS CLI and editors write without that lock.
pub fn replace(path: &Path, old: Option<&[u8]>, new: &[u8]) -> io::Result<()> {
    let (folder, name) = path
        .parent()
        .zip(path.file_name())
        .ok_or(ErrorKind::InvalidInput)?;
    let metadata = old.map(|_| fs::metadata(path)).transpose()?;
    if metadata
        .as_ref()
        .is_some_and(|metadata| metadata.permissions().readonly())
    {
        return Err(io::Error::other("it is read-only"));
    }
    if new.len() as u64 > MAX_FILE {
        return Err(io::Error::other(format!(
            "it would be over the limit of {} MiB",
            MAX_FILE / MIB
        )));
    }
    // A fixed name, so that what a killed run left behind, secrets and all, goes with the next.
    let draft_name = OsString::from_iter([DRAFT_PREFIX.as_ref(), name]);
    drop(fs::remove_file(folder.join(&draft_name)));
    let mut draft = tempfile::Builder::new()
        .prefix(&draft_name)
        .rand_bytes(0)
        .tempfile_in(folder)?;
    draft.as_file_mut().write_all(new)?;
    metadata.map_or(Ok(()), |metadata| copy_access(&metadata, draft.as_file()))?;
    draft.as_file().sync_all()?;
    if read(draft.path())?.as_deref() != Some(new) {
        return Err(io::Error::other(
            "the new file did not read back as it was written",
        ));
    }
    if read(path)?.as_deref() != old {
        return Err(io::Error::new(
            ErrorKind::Interrupted,
            "another program changed it meanwhile",
        ));
    }
    draft.persist(path)?;
    // This makes the rename last through a power cut, on systems that can open a folder.
    drop(File::open(folder).and_then(|folder| folder.sync_all()));
    Ok(())
}

fn copy_access(from: &Metadata, to: &File) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        let now = to.metadata()?;
        if (now.uid(), now.gid()) != (from.uid(), from.gid()) {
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
        for old in [None, Some(&b"old"[..])] {
            assert_eq!(
                replace(&path, old, b"ours").unwrap_err().kind(),
                ErrorKind::Interrupted
            );
        }
        assert_eq!(fs::read(&path).unwrap(), b"theirs");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }
}
