//! Making several of a search's calls at once.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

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
