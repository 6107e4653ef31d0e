//! Catching the signals that ask a process to end.

use std::ffi::c_int;
use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use signal_hook::consts::signal;
use signal_hook::low_level::signal_name;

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
    std::thread::Builder::new().spawn(move || {
        loop {
            if let Some(signal) = received() {
                return handle(signal);
            }
            std::thread::sleep(POLL_INTERVAL);
        }
    })?;

    let ignored = ignored_signals();
    for &number in TERMINATING {
        if ignored & (1 << (number - 1)) == 0 {
            signal_hook::flag::register_usize(number, Arc::clone(&RECEIVED), number as usize)?;
        }
    }
    Ok(())
}

/// The signals that this process ignores, with signal 1 in the lowest bit. Only Linux tells.
fn ignored_signals() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    u64::from_str_radix(mask.unwrap_or_default().trim(), 16).unwrap_or(0)
}
