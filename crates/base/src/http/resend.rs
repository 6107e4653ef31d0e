//! Sending a request again while the first is still unanswered.
//!
//! Silence may mean a slow server or a lost connection. Waiting serves only the first, and starting
//! again only the second, so we do both.

use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::Duration;

use super::request::Response;

pub type SendResult = Result<Response, ureq::Error>;

/// Runs `send`, and runs it a second time if it has not ended after `delay`. It must have a time
/// limit of its own. The first success wins, and otherwise any reply is preferred to none.
pub fn with_resend(
    delay: Duration,
    send: impl Fn() -> SendResult + Clone + Send + 'static,
) -> SendResult {
    let (sender, outcomes) = mpsc::channel();
    start(send.clone(), sender.clone());
    if let Ok(outcome) = outcomes.recv_timeout(delay) {
        return outcome;
    }
    start(send, sender);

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
fn start(send: impl Fn() -> SendResult + Clone + Send + 'static, outcomes: Sender<SendResult>) {
    let work = move || {
        let _ = outcomes.send(send());
    };
    if thread::Builder::new().spawn(work.clone()).is_err() {
        work();
    }
}
