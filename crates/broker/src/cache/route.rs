//! How a process makes an exchange. That has no effect on an answer, but it has on a failure.

use std::time::Duration;

use crate::aws::AwsClient;

/// The time that a process needs around its call, to start and to store the answer.
const MARGIN: Duration = Duration::from_secs(5);

/// How long to wait for another process's exchange, and what must match to share its failure.
pub struct Route {
    pub(super) max_wait: Duration,
    pub(super) description: String,
}

impl Route {
    /// The route of this client's calls: its region and its time limits.
    pub fn of(aws: &AwsClient) -> Self {
        let policy = aws.http().retry_policy();
        Self {
            max_wait: policy.deadline + MARGIN,
            description: format!("{} {policy:?}", aws.signing_region()),
        }
    }

    /// Allows for a process that waits this long for a person before it calls.
    pub fn after_prompt(mut self, timeout: Duration) -> Self {
        self.max_wait += timeout;
        self
    }
}
