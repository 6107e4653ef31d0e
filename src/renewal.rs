//! Riding out a passing fault when the helm provider renews its token.
//!
//! Stopping that provider in the middle of an install leaves the release `pending-install` and out
//! of state. A plugin that blocks for a while does no harm.

use std::time::{Duration, Instant};

use ekstoken_base::error::{Error, Kind, Result};

const RETRY_FOR: Duration = Duration::from_secs(60);
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const MAX_PAUSE: Duration = Duration::from_secs(4);

/// Runs `attempt`, and runs it again while the failure is one that may pass.
pub fn with_retries<T>(attempt: impl FnMut() -> Result<T>) -> Result<T> {
    retry(RETRY_FOR, attempt)
}

fn retry<T>(limit: Duration, mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
    let started = Instant::now();
    let mut pause = FIRST_PAUSE;
    loop {
        let mut error = match attempt() {
            Err(error) if may_pass(&error) => error,
            outcome => return outcome,
        };
        if started.elapsed() >= limit {
            let seconds = started.elapsed().as_secs();
            error.cause = format!("renewing the token failed for {seconds} s: {}", error.cause);
            return Err(error);
        }
        std::thread::sleep(pause);
        pause = MAX_PAUSE.min(pause * 2);
    }
}

/// The same request worked earlier, so even a missing or damaged file may be half-way through being
/// replaced. Only a refusal and AWS's considered no are final.
fn may_pass(error: &Error) -> bool {
    match error.kind {
        Kind::Unreachable | Kind::NoCredentials | Kind::SignIn | Kind::Input => true,
        Kind::Rejected => error.aws_code().is_none(),
        Kind::Refused | Kind::Usage | Kind::Internal | Kind::Finding => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lasting_fault_ends_the_retries_and_keeps_its_kind() {
        let mut attempts = 0;
        let outcome: Result<()> = retry(FIRST_PAUSE, || {
            attempts += 1;
            Err(Kind::Unreachable.error("it is down", "Wait"))
        });
        let error = outcome.unwrap_err();
        assert!(
            attempts <= 2 && error.kind == Kind::Unreachable,
            "{attempts}"
        );
        assert!(error.cause.starts_with("renewing the token failed for "));
        assert!(error.cause.ends_with(" s: it is down"));
    }
}
