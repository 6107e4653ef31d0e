//! A time limit for calls that have none of their own.

use std::sync::mpsc;
use std::time::Duration;

/// Runs `work` on another thread. If it is late, that thread is left to end with the process.
pub fn within<T: Send + 'static>(
    limit: Duration,
    work: impl FnOnce() -> T + Send + 'static,
) -> Option<T> {
    let (sender, receiver) = mpsc::channel::<T>();
    // If no thread can be started, the sender is dropped, and the wait ends at once.
    let _ = std::thread::Builder::new().spawn(move || sender.send(work()));
    receiver.recv_timeout(limit).ok()
}
