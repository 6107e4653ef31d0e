//! Reading files within a limit, and replacing our own so that a crash leaves either the old file
//! or the new one.

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use tempfile::NamedTempFile;

use crate::encoding::decode;
use crate::error::{Error, Kind, Result};
use crate::redact::holds_secret;

pub const MIB: u64 = 1 << 20;
/// How the name of a file starts while it is being written.
pub const DRAFT_PREFIX: &str = ".ekstoken-draft-";
/// How long Windows may go on refusing a rename. A reader has the file open for a moment only.
const MAX_RENAME_WAIT: Duration = Duration::from_secs(2);

/// The text of a file, or `None` when there is no such file.
pub fn read_text(path: &Path, limit: u64) -> Result<Option<String>> {
    match read_if_present(path, limit) {
        Ok(bytes) => Ok(bytes.map(|bytes| decode(&bytes).text)),
        Err(error) => Err(unreadable(path, &error)),
    }
}

/// The bytes of a file, or `None` when there is no such file.
pub fn read_if_present(path: &Path, limit: u64) -> io::Result<Option<Vec<u8>>> {
    match read(path, limit) {
        Ok(bytes) => Ok(Some(bytes)),
        Err(error) if is_absent(&error) && !is_misplaced_secret(path) => Ok(None),
        Err(error) => Err(error),
    }
}

fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

/// Whether a "path" is really a token, or the contents of the file that it should have named. A
/// path that starts in a real folder is a path, however random its names.
fn is_misplaced_secret(path: &Path) -> bool {
    let text = path.to_string_lossy();
    if !text.contains('\n') && !holds_secret(&text) {
        return false;
    }
    let mut below_root = path.ancestors().filter(|part| part.parent().is_some());
    !below_root.any(Path::exists)
}

fn misplaced_secret(setting: &str) -> Error {
    Kind::Input.error(
        format!("{setting} looks like a token or a file's contents, and not like a path"),
        "Save it in a file, and give that file's path. A CI token can stay in a variable, with \
         --oidc env:NAME",
    )
}

/// The error for a file of the user's that cannot be read.
pub fn unreadable(path: &Path, error: &io::Error) -> Error {
    if is_misplaced_secret(path) {
        return misplaced_secret("a setting that names a file");
    }
    Kind::Input.error(
        format!("cannot read {}: {error}", path.display()),
        "Check that it is the right file and that you may read it",
    )
}

/// The text of a file that `named_by` points to, and that must therefore exist.
pub fn read_named(path: &Path, limit: u64, named_by: &str) -> Result<String> {
    if is_misplaced_secret(path) {
        return Err(misplaced_secret(named_by));
    }
    if let Some(text) = read_text(path, limit)? {
        return Ok(text);
    }
    let path = path.display();
    Err(Kind::Input.error(
        format!("{named_by} names {path}, which does not exist"),
        "Correct the path",
    ))
}

/// The bytes of a file, which may number at most `limit`.
pub fn read(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    let size = file.metadata()?.len();
    if size > limit {
        return Err(too_large(limit));
    }
    // A pipe or a device reports no size, so the read is bounded too.
    let mut bytes: Vec<u8> = Vec::with_capacity(size as usize + 1);
    file.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit {
        return Err(too_large(limit));
    }
    Ok(bytes)
}

fn too_large(limit: u64) -> io::Error {
    let message = format!("it is over the limit of {} MiB", limit / MIB);
    io::Error::new(ErrorKind::FileTooLarge, message)
}

/// Creates a folder and its missing parents, for their owner only.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// Writes an owner-only draft and renames it to `path`. `finish` is given the complete draft just
/// before the rename.
pub fn replace_private(
    path: &Path,
    bytes: &[u8],
    finish: impl FnOnce(&File) -> io::Result<()>,
) -> io::Result<()> {
    let draft = private_draft(path, bytes)?;
    finish(draft.as_file())?;
    put_in_place(draft, path, || Ok(()))
}

/// An owner-only file beside `path` that holds these bytes.
pub fn private_draft(path: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    let folder = path.parent().ok_or(ErrorKind::InvalidInput)?;
    create_private_folder(folder)?;
    let mut draft = NamedTempFile::with_prefix_in(DRAFT_PREFIX, folder)?;
    draft.write_all(bytes)?;
    Ok(draft)
}

/// Writes over a file's contents, in the space that it has already.
pub fn overwrite(file: &mut File, bytes: &[u8]) -> io::Result<()> {
    file.rewind()?;
    file.write_all(bytes)?;
    file.set_len(bytes.len() as u64)?;
    file.sync_all()
}

/// A file that is mounted by itself cannot be replaced, so its draft is copied into it. If its
/// volume is full, its old contents are put back, in the space that they had.
fn copy_into_mount(draft: NamedTempFile, path: &Path) -> io::Result<()> {
    let (old, new) = (fs::read(path)?, fs::read(draft.path())?);
    let mut file = File::options().write(true).open(path)?;
    let Err(error) = overwrite(&mut file, &new) else {
        return Ok(());
    };
    if overwrite(&mut file, &old).is_ok() {
        return Err(error);
    }
    // Under a draft's name, the next edit would clear it away.
    let kept = path.with_added_extension("rescued");
    draft.persist(&kept)?;
    let kept = kept.display();
    Err(io::Error::other(format!(
        "{error}; its new contents are in {kept}"
    )))
}

/// Renames a draft to `path`. Windows refuses while another program has the old file open, as
/// another ekstoken or a virus scanner may, so there it is tried again. `check` must pass before
/// each try.
pub fn put_in_place(
    mut draft: NamedTempFile,
    path: &Path,
    check: impl Fn() -> io::Result<()>,
) -> io::Result<()> {
    let started = Instant::now();
    loop {
        check()?;
        let Err(failure) = draft.persist(path) else {
            return Ok(());
        };
        if failure.error.kind() == ErrorKind::ResourceBusy {
            return copy_into_mount(failure.file, path);
        }
        let may_be_open = cfg!(windows) && failure.error.kind() == ErrorKind::PermissionDenied;
        if !may_be_open || started.elapsed() > MAX_RENAME_WAIT {
            return Err(failure.error);
        }
        draft = failure.file;
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_replaced_though_a_reader_has_it_open_for_a_moment() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("entry");
        std::fs::write(&path, "old").unwrap();
        let reader = File::open(&path).unwrap();
        let closing = std::thread::spawn(move || {
            std::thread::sleep(Duration::from_millis(50));
            drop(reader);
        });

        replace_private(&path, b"new", |_| Ok(())).unwrap();

        closing.join().unwrap();
        assert_eq!(std::fs::read_to_string(&path).unwrap(), "new");
    }
}
