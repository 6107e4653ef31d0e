//! Getting a failure in front of the user, whoever started us.

use std::io::Write;
use std::sync::OnceLock;
use std::thread::{self, ThreadId};

use ekstoken_base::error::Error;
use ekstoken_base::os::host::Host;
use ekstoken_base::os::terminal;
use ekstoken_helm::{Provider, stop};

use crate::exec_credential::message_reply;

/// Makes this thread the one that decides how the run ends. If another got there first, this never
/// returns. So a signal cannot stop a provider that already has its token.
pub fn claim_outcome() {
    static OWNER: OnceLock<ThreadId> = OnceLock::new();
    let this = thread::current().id();
    while *OWNER.get_or_init(|| this) != this {
        thread::park();
    }
}

/// Reports the failure, and returns the exit code.
pub fn report(error: &Error, host: &Host) -> u8 {
    claim_outcome();
    terminal::unmute();
    terminal::warn(&error.to_string());
    let Some(provider) = Provider::of(host) else {
        return error.exit_code();
    };

    let line = format!("ekstoken: {error}");
    if provider.drops_releases() && stop(&provider, &line).is_ok() {
        return error.exit_code();
    }
    // A provider hides our stderr, and our stdout too unless we exit 0. A wrapper expects the code.
    if provider.is_parent() {
        let reply = message_reply(&line, host.api_version());
        if terminal::stdout().write_all(reply.as_bytes()).is_ok() {
            return 0;
        }
    }
    error.exit_code()
}
