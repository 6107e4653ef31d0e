//! client-go's lock: whoever creates `FILE.lock` may write `FILE`.
//!
//! Such a lock file outlives a holder that is killed. So ours holds a mark, and we also take the
//! operating system's lock on it, which is released when the holder dies. That lets us take over
//! a lock file that ekstoken left behind, and never touch that of another program.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use ekstoken_base::os::files::DRAFT_PREFIX;
use ekstoken_base::os::signals::{self, Deferral};
use tempfile::NamedTempFile;

/// How our lock files start. A random number follows, which tells one from another.
const MARK_PREFIX: &str = "ekstoken ";
const MAX_MARK_BYTES: u64 = 100;
/// kubectl holds its lock for milliseconds, so one of this age is not going away.
const ABANDONED_AFTER: Duration = Duration::from_secs(10);
const MAX_WAIT: Duration = Duration::from_secs(60);

/// A lock that we hold. Dropping it removes the lock file.
pub struct KubeconfigLock {
    path: PathBuf,
    /// The operating system's lock lasts while this is open.
    _file: File,
    /// Ctrl-C takes effect only once the lock file is gone.
    _deferral: Deferral,
}

pub enum LockError {
    /// Another process has the lock, and has not let go.
    Taken { lock_path: PathBuf },
    /// No lock file can be made, as in a read-only folder.
    CannotCreate(io::Error),
}

impl KubeconfigLock {
    /// Locks a kubeconfig, waiting for any other holder.
    pub fn take(kubeconfig: &Path) -> Result<Self, LockError> {
        let path = kubeconfig.with_added_extension("lock");
        let started = Instant::now();
        let deferral = signals::defer();
        loop {
            match create(&path) {
                Ok(file) => {
                    return Ok(Self {
                        path,
                        _file: file,
                        _deferral: deferral,
                    });
                }
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                Err(error) => return Err(LockError::CannotCreate(error)),
            }
            match MarkedFile::open(&path) {
                Some(ours) if ours.take_over(&path) => {
                    return Ok(Self {
                        path,
                        _file: ours.file,
                        _deferral: deferral,
                    });
                }
                None if is_abandoned(&path) => break,
                _ if started.elapsed() > MAX_WAIT || signals::received().is_some() => break,
                _ => std::thread::sleep(Duration::from_millis(fastrand::u64(5..30))),
            }
        }
        Err(LockError::Taken { lock_path: path })
    }
}

impl Drop for KubeconfigLock {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

/// Creates a lock file. It gets its name last, so that no one sees it unmarked or unlocked.
fn create(path: &Path) -> io::Result<File> {
    if path.symlink_metadata().is_ok() {
        return Err(ErrorKind::AlreadyExists.into());
    }
    let folder = path.parent().ok_or(ErrorKind::NotFound)?;
    let mut draft = NamedTempFile::with_prefix_in(DRAFT_PREFIX, folder)?;
    // Without the system's lock, a mark would invite others to take over while we are alive.
    if draft.as_file().try_lock().is_ok() {
        let number = fastrand::u128(..);
        writeln!(draft.as_file_mut(), "{MARK_PREFIX}{number:032x}")?;
    }
    Ok(draft.persist_noclobber(path)?)
}

/// A lock file that some ekstoken process created.
struct MarkedFile {
    file: File,
    mark: String,
}

impl MarkedFile {
    /// `None` if the file is gone, cannot be read, or is another program's.
    fn open(path: &Path) -> Option<Self> {
        let Ok(file) = File::open(path) else {
            return None;
        };
        match io::read_to_string((&file).take(MAX_MARK_BYTES)) {
            Ok(mark) if mark.starts_with(MARK_PREFIX) => Some(Self { file, mark }),
            _ => None,
        }
    }

    /// Tries to become the holder, which succeeds only if the last holder died.
    fn take_over(&self, path: &Path) -> bool {
        if self.file.try_lock().is_err() {
            return false;
        }
        // The holder may have finished instead. Then the name is gone, or is that of a new file.
        Self::open(path).is_some_and(|named| named.mark == self.mark)
    }
}

fn is_abandoned(path: &Path) -> bool {
    let Ok(modified) = path.symlink_metadata().and_then(|file| file.modified()) else {
        return false;
    };
    modified.elapsed().is_ok_and(|age| age > ABANDONED_AFTER)
}
