//! Taking turns between processes, without letting one that is dead or stuck hold up the rest.
//!
//! The system releases the lock of a holder that is killed. A running holder keeps touching the
//! lock file, so that waiters can tell it from one that is suspended. Every caller can go on
//! without the lock, at the cost of work that is done twice.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use super::files;

const HEARTBEAT_INTERVAL: Duration = Duration::from_millis(500);
/// A holder that has not touched the lock file for this long is taken to be stuck.
const MAX_SILENCE: Duration = Duration::from_secs(4);
const MIN_POLL_INTERVAL: Duration = Duration::from_millis(2);
const MAX_POLL_INTERVAL: Duration = Duration::from_millis(50);

/// A held lock. Dropping it releases the lock and removes its file.
pub struct FileLock {
    path: PathBuf,
    file: File,
    /// What the processes that are waiting will be told.
    note: Vec<u8>,
    /// The heartbeat's thread ends when this is dropped.
    _heartbeat: Sender<()>,
}

/// How a wait for the lock ended.
pub enum Wait<T> {
    /// Another process has done the work, and this is its result.
    Done(T),
    /// We are to do the work. There is no lock if none can be had, or if the wait ran out.
    OurTurn(Option<FileLock>),
}

impl FileLock {
    /// Takes the lock at `path`. `None` if there is none to be had within `max_wait`.
    pub fn take(path: &Path, max_wait: Duration) -> Option<Self> {
        match Self::wait(path, max_wait, |_note| None) {
            Wait::OurTurn(lock) => lock,
            Wait::Done(()) => None,
        }
    }

    /// Takes the lock that guards a change to the file at `path`.
    pub fn beside(path: &Path, max_wait: Duration) -> Option<Self> {
        Self::take(&path.with_added_extension("ekstoken-lock"), max_wait)
    }
    /// Waits until `find_result` finds the work done, or until it is our turn to do it.
    /// `find_result` is given the note of the holder that we waited for, which is often empty.
    pub fn wait<T>(
        path: &Path,
        max_wait: Duration,
        find_result: impl Fn(&mut [u8]) -> Option<T>,
    ) -> Wait<T> {
        let started = Instant::now();
        loop {
            let Ok(file) = open_lock_file(path) else {
                return Wait::OurTurn(None);
            };
            match file.try_lock() {
                Ok(()) => {
                    let mut note = read_note(&file);
                    let lock = Self::hold(path, file);
                    // The previous holder may have finished since we last looked.
                    return match find_result(&mut note) {
                        Some(result) => Wait::Done(result),
                        None => Wait::OurTurn(Some(lock)),
                    };
                }
                Err(TryLockError::Error(_)) => return Wait::OurTurn(None),
                Err(TryLockError::WouldBlock) => {}
            }

            let note = wait_for_release(file, started, max_wait);
            let was_released = note.is_some();
            if let Some(result) = find_result(&mut note.unwrap_or_default()) {
                return Wait::Done(result);
            }
            if !was_released || started.elapsed() > max_wait {
                return Wait::OurTurn(None);
            }
        }
    }

    /// Releases the lock, with a note for the processes that are waiting for it now.
    pub fn release_with_note(mut self, note: Vec<u8>) {
        self.note = note;
    }

    fn hold(path: &Path, file: File) -> Self {
        Self {
            path: path.to_owned(),
            note: Vec::new(),
            _heartbeat: start_heartbeat(&file),
            file,
        }
    }
}

impl Drop for FileLock {
    fn drop(&mut self) {
        // Once the file has no name, only those who have it open can read what is written to it.
        if fs::remove_file(&self.path).is_ok() {
            let _ = self.file.write_all(&self.note);
        }
        let _ = self.file.unlock();
    }
}

/// Waits for the holder to let go, and returns its note. `None` if it is stuck or takes too long.
fn wait_for_release(file: File, started: Instant, max_wait: Duration) -> Option<Vec<u8>> {
    let mut last_modified = None;
    let mut last_heartbeat = Instant::now();
    loop {
        // Most waits are short, so we poll quickly at first.
        let interval = started.elapsed() / 4;
        thread::sleep(interval.clamp(MIN_POLL_INTERVAL, MAX_POLL_INTERVAL));
        if file.try_lock_shared().is_ok() {
            return Some(read_note(&file));
        }

        let modified = file
            .metadata()
            .and_then(|metadata| metadata.modified())
            .ok();
        if modified != last_modified {
            last_modified = modified;
            last_heartbeat = Instant::now();
        }
        if last_heartbeat.elapsed() > MAX_SILENCE || started.elapsed() > max_wait {
            return None;
        }
    }
}

fn read_note(file: &File) -> Vec<u8> {
    let mut note = Vec::new();
    let _ = file.take(files::MIB).read_to_end(&mut note);
    note
}

/// Touches the file until the returned sender is dropped. If that fails, waiters give up sooner.
fn start_heartbeat(file: &File) -> Sender<()> {
    let (sender, receiver) = mpsc::channel::<()>();
    if let Ok(file) = file.try_clone() {
        let _ = thread::Builder::new().spawn(move || {
            while receiver.recv_timeout(HEARTBEAT_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                let _ = file.set_modified(SystemTime::now());
            }
        });
    }
    sender
}

fn open_lock_file(path: &Path) -> io::Result<File> {
    if let Some(folder) = path.parent() {
        files::create_private_folder(folder)?;
    }
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.read(true).write(true);
    options.create(true).truncate(false).open(path)
}
