//! Catching the signals that ask a process to end.

use std::ffi::c_int;
use std::io;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use signal_hook::consts::signal;
use signal_hook::low_level::{emulate_default_handler, signal_name};

#[cfg(unix)]
const TERMINATING: &[c_int] = &[
    signal::SIGINT,
    signal::SIGTERM,
    signal::SIGHUP,
    signal::SIGQUIT,
];
#[cfg(windows)]
const TERMINATING: &[c_int] = &[signal::SIGINT, signal::SIGTERM, signal::SIGBREAK];

/// A thread polls for the signal, because Windows has no pipe for a handler to write to.
const POLL_INTERVAL: Duration = Duration::from_millis(5);

/// The number of the signal that has arrived, or 0.
static RECEIVED: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

static IS_CATCHING: AtomicBool = AtomicBool::new(false);

/// How many deferrals there are.
static DEFERRALS: Mutex<usize> = Mutex::new(0);

/// While one exists, no signal ends the process. One that arrives takes effect when the last goes.
#[must_use]
pub struct Deferral(());

pub fn defer() -> Deferral {
    *deferrals() += 1;
    if !IS_CATCHING.load(Ordering::SeqCst) {
        // If signals cannot be caught, the work is still better done than not.
        let _ = on_termination(|_| {
            let _ = emulate_default_handler(RECEIVED.load(Ordering::SeqCst) as c_int);
        });
    }
    Deferral(())
}

impl Drop for Deferral {
    fn drop(&mut self) {
        let mut count = deferrals();
        *count -= 1;
        let was_last = *count == 0;
        drop(count);
        // The signal's thread ends the process.
        while was_last && received().is_some() {
            std::thread::park();
        }
    }
}

fn deferrals() -> MutexGuard<'static, usize> {
    DEFERRALS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The name of the signal that [`on_termination`] has caught, if it has caught one.
pub fn received() -> Option<&'static str> {
    match RECEIVED.load(Ordering::SeqCst) {
        0 => None,
        number => Some(signal_name(number as c_int).unwrap_or("a signal")),
    }
}

/// Calls `handle` on another thread, with the signal's name, in place of ending the process.
/// A signal that was being ignored, as under `nohup`, stays ignored.
pub fn on_termination(handle: impl FnOnce(&str) + Send + 'static) -> io::Result<()> {
    IS_CATCHING.store(true, Ordering::SeqCst);
    std::thread::Builder::new().spawn(move || {
        loop {
            if let Some(signal) = received() {
                // The lock keeps any further deferral from starting.
                let count = deferrals();
                if *count == 0 {
                    return handle(signal);
                }
            }
            std::thread::sleep(POLL_INTERVAL);
        }
    })?;

    for number in terminating() {
        signal_hook::flag::register_usize(number, Arc::clone(&RECEIVED), number as usize)?;
    }
    Ok(())
}

/// The signals that ask this process to end, apart from those that it ignores.
pub fn terminating() -> impl Iterator<Item = c_int> {
    let ignored = ignored_signals();
    let all = TERMINATING.iter().copied();
    all.filter(move |number| ignored & (1 << (number - 1)) == 0)
}

/// The signals that this process ignores, with signal 1 in the lowest bit. Only Linux tells.
fn ignored_signals() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    u64::from_str_radix(mask.unwrap_or_default().trim(), 16).unwrap_or(0)
}
