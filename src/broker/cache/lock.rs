//! Taking turns between processes, without letting one that is dead or stuck hold up the rest.
//!
//! The system frees the lock of a killed holder. A live holder touches the lock file, so that waiters can tell it
//! from a stopped one. Every way of losing the lock ends in one more exchange, never in a wrong result.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant, SystemTime};

/// How long to wait for another process's network call before making our own.
pub const DEFAULT_WAIT: Duration = Duration::from_secs(10);

const HEARTBEAT: Duration = Duration::from_millis(500);
const SILENT_FOR: Duration = Duration::from_secs(4);

pub struct Lock {
    path: PathBuf,
    file: File,
    /// Dropping it ends the heartbeat.
    _alive: mpsc::Sender<()>,
}

pub enum Wait<T> {
    /// The result is there, so there is nothing to do.
    Done(T),
    /// With no lock when none can be had, or when the wait ran out.
    OurTurn(Option<Lock>),
}

impl Lock {
    /// Waits until `result` gives something or it is our turn to make it.
    pub fn wait<T>(path: &Path, most: Duration, result: impl Fn() -> Option<T>) -> Wait<T> {
        let started = Instant::now();
        let mut last_beat: (Option<SystemTime>, Instant) = (None, started);
        loop {
            if let Some(found) = result() {
                return Wait::Done(found);
            }
            let Some(file) = open(path) else {
                return Wait::OurTurn(None);
            };
            match file.try_lock() {
                Ok(()) => {
                    let lock = Self::held(path, file);
                    // The last holder may have finished since we looked.
                    return result().map_or(Wait::OurTurn(Some(lock)), Wait::Done);
                }
                Err(TryLockError::Error(_)) => return Wait::OurTurn(None),
                Err(TryLockError::WouldBlock) => {}
            }
            let beat = file.metadata().and_then(|about| about.modified()).ok();
            if beat != last_beat.0 {
                last_beat = (beat, Instant::now());
            }
            if last_beat.1.elapsed() > SILENT_FOR || started.elapsed() > most {
                return Wait::OurTurn(None);
            }
            std::thread::sleep(
                (started.elapsed() / 4).clamp(Duration::from_millis(2), Duration::from_millis(50)),
            );
        }
    }

    fn held(path: &Path, file: File) -> Self {
        let (alive, ended) = mpsc::channel::<()>();
        if let Ok(file) = file.try_clone() {
            drop(std::thread::Builder::new().spawn(move || {
                while ended.recv_timeout(HEARTBEAT) == Err(RecvTimeoutError::Timeout) {
                    drop(file.set_modified(SystemTime::now()));
                }
            }));
        }
        Self {
            path: path.to_owned(),
            file,
            _alive: alive,
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        drop(fs::remove_file(&self.path));
        drop(self.file.unlock());
    }
}

fn open(path: &Path) -> Option<File> {
    crate::os::files::create_private_folder(path.parent()?).ok()?;
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
        .write(true)
        .create(true)
        .truncate(false)
        .open(path)
        .ok()
}
