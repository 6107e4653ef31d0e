//! How often a request is tried, and for how long.

use std::time::Duration;

use super::request::Response;
use crate::time::Timeout;

const DEFAULT_DEADLINE: Duration = Duration::from_secs(20);
const MIN_RESEND_DELAY: Duration = Duration::from_secs(10);

/// The limits on one call.
#[derive(Clone, Copy, Debug)]
pub struct RetryPolicy {
    /// The time for all attempts together.
    pub deadline: Duration,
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
            attempts: 5,
            connect: Duration::from_secs(5),
            read: deadline,
            resend_after: MIN_RESEND_DELAY.max(deadline / 2),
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
