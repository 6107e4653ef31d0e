//! Waiting only once for a network that does not answer.
//!
//! kubectl runs a failing plugin five times for one command, and each run would wait as long.

use std::time::{Duration, Instant};

use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::os::env;
use ekstoken_base::os::host::Host;
use ekstoken_base::os::marker::{Marker, MarkerKind};
use ekstoken_base::redact::redact;
use ekstoken_base::text::digest_of;

const OUTAGE: MarkerKind = MarkerKind {
    folder: "outages",
    prefix: "ekstoken-outage-v1-",
    // After this long, a client that keeps running gets another try.
    lifetime: Duration::from_secs(10),
};
/// A quicker failure costs little to repeat, and may have passed.
const LONG_WAIT: Duration = Duration::from_secs(3);

/// Runs `work`, unless it has just kept this client waiting in vain.
pub fn unless_just_failed<T>(host: &Host, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let Some(client) = host.client().filter(|_| !host.is_under_provider()) else {
        return work();
    };
    // One client may have several contexts.
    let arguments = env::arguments();
    let request = digest_of(arguments.iter().map(|word| word.as_encoded_bytes()));
    let marker = Marker::named(&OUTAGE, &format!("{}-{request}", client.id()), host);
    if let Some(cause) = marker.read() {
        let cause = format!("a moment ago, {}", String::from_utf8_lossy(&cause));
        return Err(Kind::Unreachable.error(cause, "Run the command again once that is mended"));
    }
    let started = Instant::now();
    work().inspect_err(|error: &Error| {
        if error.kind == Kind::Unreachable && started.elapsed() > LONG_WAIT {
            marker.write(redact(&error.cause).as_bytes());
        }
    })
}
