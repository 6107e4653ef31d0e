//! How often a request is tried, and for how long.
//!
//! The limit belongs to the thread, so that it reaches every client that the work uses. Only time
//! spent on calls counts, and not time spent waiting for a person or a helper program.
//!
//! Silence may mean a slow server or a lost connection. Waiting serves only the first, and starting
//! again only the second, so we do both.

use std::cell::Cell;
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::Duration;

use super::client::{Request, Response};
use crate::time::Timeout;

const DEFAULT_DEADLINE: Duration = Duration::from_secs(20);
const DEFAULT_ATTEMPTS: u32 = 5;
const MIN_ATTEMPTS_WHEN_ANSWERED: u32 = 3;
const MIN_RESEND_DELAY: Duration = Duration::from_secs(10);

/// The limits on one call.
#[derive(Clone, Copy, Debug)]
pub struct RetryPolicy {
    /// The time for all attempts together.
    pub deadline: Duration,
    /// How often a request that gets no reply is sent.
    pub attempts: u32,
    /// The time that one attempt may take to connect.
    pub connect: Duration,
    /// The time that one attempt may wait for the reply to begin.
    pub read: Duration,
    /// The silence after which the request is sent again, while the first may still be answered.
    pub resend_after: Duration,
}

impl RetryPolicy {
    /// The default policy, with the user's `--timeout` as its deadline if there is one.
    pub fn with_timeout(timeout: Option<Timeout>) -> Self {
        let deadline = timeout.map_or(DEFAULT_DEADLINE, |timeout| timeout.0);
        Self {
            deadline,
            attempts: DEFAULT_ATTEMPTS,
            connect: Duration::from_secs(5),
            read: deadline,
            resend_after: MIN_RESEND_DELAY.max(deadline / 2),
        }
    }

    /// How many attempts there may be, when the last one ended like this. AWS throttles with a
    /// client error, which passes, and so is retried for as long as the deadline allows.
    pub(super) fn attempts_after(&self, result: &SendResult) -> u32 {
        match result {
            Ok(reply) if reply.status().is_client_error() => u32::MAX,
            Ok(_) => self.attempts.max(MIN_ATTEMPTS_WHEN_ANSWERED),
            Err(_) => self.attempts,
        }
    }
}

impl Default for RetryPolicy {
    fn default() -> Self {
        Self::with_timeout(None)
    }
}

/// Whether the status is 429 or a server error, after which another attempt may succeed.
pub fn has_retryable_status(reply: &Response) -> bool {
    matches!(reply.status().as_u16(), 429 | 500..)
}

/// The pause after a failed attempt, counted from 1. It starts at up to 100 ms and doubles, with
/// jitter so that parallel callers do not all come back together.
pub(super) fn backoff(attempt: u32) -> Duration {
    let longest = Duration::from_millis(50 << attempt.min(6));
    longest.mul_f64(0.5 + fastrand::f64() / 2.0)
}

thread_local! {
    #[cfg_attr(
        windows,
        allow(clippy::missing_const_for_thread_local, reason = "it is const already")
    )]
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

pub type SendResult = Result<Response, ureq::Error>;

/// Runs `send`, and runs it a second time if it has not ended after `delay`. It must have a time
/// limit of its own. The first success wins, and otherwise any reply is preferred to none.
pub fn with_resend(
    delay: Duration,
    send: impl Fn() -> SendResult + Clone + Send + 'static,
) -> SendResult {
    let (sender, outcomes) = mpsc::channel();
    start_sending(send.clone(), sender.clone());
    if let Ok(outcome) = outcomes.recv_timeout(delay) {
        return outcome;
    }
    start_sending(send, sender);

    // A one-time code that the first request has spent fails the second, so a failure is not final.
    let mut best = Err(ureq::Error::ConnectionFailed);
    for outcome in outcomes {
        match &outcome {
            Ok(reply) if reply.status().is_success() => return outcome,
            _ if best.is_err() => best = outcome,
            _ => {}
        }
    }
    best
}

/// Sends on another thread, or on this one if the system has no thread to give.
fn start_sending(
    send: impl Fn() -> SendResult + Clone + Send + 'static,
    outcomes: Sender<SendResult>,
) {
    let work = move || {
        let _ = outcomes.send(send());
    };
    if thread::Builder::new().spawn(work.clone()).is_err() {
        work();
    }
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
