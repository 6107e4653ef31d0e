//! A short limit on all the calls of one piece of work, for a caller that can do without them.
//!
//! The limit belongs to the thread, so that it reaches every client that the work uses. Only time
//! spent on calls counts, and not time spent waiting for a person or a helper program.

use std::cell::Cell;
use std::time::Duration;

use super::request::Request;

thread_local! {
    static TIME_LEFT: Cell<Option<Duration>> = const { Cell::new(None) };
}

/// The limit, which holds until this is dropped.
pub struct TimeBudget {
    outer: Option<Duration>,
}

impl TimeBudget {
    pub fn start(limit: Duration) -> Self {
        Self {
            outer: TIME_LEFT.replace(Some(limit)),
        }
    }

    /// `None` when no limit holds.
    pub fn time_left() -> Option<Duration> {
        TIME_LEFT.get()
    }
}

impl Drop for TimeBudget {
    fn drop(&mut self) {
        TIME_LEFT.set(self.outer);
    }
}

/// The time that is left for this request, under a budget. One to an OAuth token endpoint never
/// is under one: a refresh token works once, so giving up on the reply would lose the sign-in.
pub(super) fn time_left_for(request: &Request) -> Option<Duration> {
    if request.method() == "POST" && request.uri().path().ends_with("/token") {
        return None;
    }
    TIME_LEFT.get()
}

pub(super) fn spend(time: Duration) {
    TIME_LEFT.set(TIME_LEFT.get().map(|left| left.saturating_sub(time)));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::http::request;

    #[test]
    fn calls_share_the_limit_and_a_refresh_is_exempt() {
        let post = |url| request(url, &[], Some(String::new())).unwrap();
        let sts = post("http://127.0.0.1/");
        let budget = TimeBudget::start(Duration::from_secs(3));
        spend(Duration::from_secs(1));
        assert_eq!(time_left_for(&sts), Some(Duration::from_secs(2)));
        assert_eq!(time_left_for(&post("http://127.0.0.1/v1/token")), None);
        drop(budget);
        assert_eq!(time_left_for(&sts), None);
    }
}
