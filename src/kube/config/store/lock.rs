//! client-go's lock: whoever creates `FILE.lock` may write `FILE`.
//!
//! Such a lock outlives a holder that is killed. Ours are marked, and also locked through the system, which lets go
//! when the holder dies. So we can take over one of our own, and never touch anyone else's.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::base::error::{Kind, Result};
use crate::os::files::DRAFT_PREFIX;

const MARK: &str = "ekstoken ";
/// kubectl holds its lock for milliseconds, so one of this age is not going away.
const ABANDONED_AFTER: Duration = Duration::from_secs(10);
const LONGEST_WAIT: Duration = Duration::from_secs(60);

pub struct Lock {
    path: PathBuf,
    _held: File,
}

impl Lock {
    /// The outer error is a lock that stayed taken. The inner one is a folder in which no lock can be made.
    pub fn take(guarded: &Path) -> Result<io::Result<Self>> {
        let path = guarded.with_added_extension("lock");
        let started = Instant::now();
        loop {
            match create(&path) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                created => return Ok(created.map(|held| Self { path, _held: held })),
            }
            let ours = File::open(&path)
                .ok()
                .and_then(|file| Some((mark(&file)?, file)));
            let is_abandoned =
                ours.is_none() && age(&path).is_some_and(|age| age > ABANDONED_AFTER);
            // The holder may have finished rather than died, in which case the name is gone or is another file's.
            if let Some((seen, file)) = ours
                && file.try_lock().is_ok()
                && File::open(&path).ok().and_then(|named| mark(&named)) == Some(seen)
            {
                return Ok(Ok(Self { path, _held: file }));
            }
            if is_abandoned || started.elapsed() > LONGEST_WAIT {
                let cause = format!("{} is locked by another program", guarded.display());
                return Err(Kind::Input.error(
                    cause,
                    format!("If none is writing to it, remove {}", path.display()),
                ));
            }
            std::thread::sleep(Duration::from_millis(fastrand::u64(5..30)));
        }
    }
}

/// The file gets its name last, so that it is never seen unmarked or unheld.
fn create(path: &Path) -> io::Result<File> {
    if path.symlink_metadata().is_ok() {
        return Err(ErrorKind::AlreadyExists.into());
    }
    let mut draft = tempfile::NamedTempFile::with_prefix_in(
        DRAFT_PREFIX,
        path.parent().ok_or(ErrorKind::NotFound)?,
    )?;
    if draft.as_file().try_lock().is_ok() {
        writeln!(draft.as_file_mut(), "{MARK}{:032x}", fastrand::u128(..))?;
    }
    Ok(draft.persist_noclobber(path)?)
}

fn mark(file: &File) -> Option<String> {
    io::read_to_string(file.take(100))
        .ok()
        .filter(|text| text.starts_with(MARK))
}

fn age(path: &Path) -> Option<Duration> {
    path.symlink_metadata()
        .ok()?
        .modified()
        .ok()?
        .elapsed()
        .ok()
}

impl Drop for Lock {
    fn drop(&mut self) {
        drop(fs::remove_file(&self.path));
    }
}
