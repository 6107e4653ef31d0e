//! How fast a search asks: several calls at once, and with pauses when AWS throttles it.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use ekstoken_base::error::{Error, Result};

/// The longest pause before each further try. The HTTP client's own retries come first, and cover
/// only about a second.
const THROTTLING_PAUSES: [Duration; 3] = [
    Duration::from_secs(1),
    Duration::from_secs(2),
    Duration::from_secs(4),
];

/// Does the work for each item on at most `max_threads` threads. The results keep the items' order.
pub fn in_parallel<T: Sync, R: Send + Sync>(
    items: &[T],
    max_threads: usize,
    work: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    let results: Vec<OnceLock<R>> = items.iter().map(|_| OnceLock::new()).collect();
    let next = AtomicUsize::new(0);
    let take_items = || {
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(index) else {
                break;
            };
            results[index].get_or_init(|| work(item));
        }
    };
    std::thread::scope(|scope| {
        for _ in 1..max_threads.min(items.len()) {
            // If the system has no thread to spare, the others do this one's share.
            let _ = std::thread::Builder::new().spawn_scoped(scope, take_items);
        }
        take_items();
    });
    results
        .into_iter()
        .filter_map(OnceLock::into_inner)
        .collect()
}

/// Makes a call, and makes it again after ever longer pauses while AWS throttles it.
pub fn with_backoff<T>(call: impl Fn() -> Result<T>) -> Result<T> {
    for longest in THROTTLING_PAUSES {
        match call() {
            Err(error) if is_throttling(&error) => {
                std::thread::sleep(longest.mul_f64(0.5 + fastrand::f64() / 2.0));
            }
            result => return result,
        }
    }
    call()
}

fn is_throttling(error: &Error) -> bool {
    let has_status = error.aws.as_ref().is_some_and(|reply| reply.status == 429);
    let has_code = matches!(
        error.aws_code(),
        Some("Throttling" | "ThrottlingException" | "RequestLimitExceeded")
    );
    has_status || has_code
}
