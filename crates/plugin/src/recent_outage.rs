//! Waiting only once for a network that does not answer.
//!
//! kubectl runs a failing plugin five times for one command, and each run would wait as long.

use std::ffi::OsStr;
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
    let marker = Marker::new(&OUTAGE, client, host);
    if let Some(note) = marker.read()
        && let Some(cause) = note.strip_prefix(request_digest(host).as_bytes())
    {
        let cause = format!("a moment ago, {}", String::from_utf8_lossy(cause));
        return Err(Kind::Unreachable.error(cause, "Run the command again once that is mended"));
    }
    let started = Instant::now();
    work().inspect_err(|error: &Error| {
        if error.kind == Kind::Unreachable && started.elapsed() > LONG_WAIT {
            let note = request_digest(host) + &redact(&error.cause);
            marker.write(note.as_bytes());
        }
    })
}

/// One client may have several contexts, which differ in their arguments or in their variables.
fn request_digest(host: &Host) -> String {
    let arguments = env::arguments();
    let variables = host.env.iter().flat_map(|(name, value)| [name, value]);
    let words = arguments.iter().map(OsStr::new).chain(variables);
    digest_of(words.map(OsStr::as_encoded_bytes))
}
