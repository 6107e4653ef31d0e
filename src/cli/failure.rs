//! Getting a failure in front of the user, whoever started us.

use std::io::Write;
use std::sync::OnceLock;
use std::thread::{self, ThreadId};

use super::args;
use crate::base::error::Error;
use crate::kube::exec_credential::message_reply;
use crate::os::host::Host;
use crate::os::{env, terminal};
use crate::terraform::provider::{self, Provider};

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
    terminal::warn(&error.to_string());
    let Some(provider) = Provider::of(host) else {
        return error.exit_code();
    };

    let line = format!("ekstoken: {error}");
    if provider.drops_releases()
        && (is_cluster_being_replaced(&provider) || provider::stop(&provider, &line).is_ok())
    {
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

/// The one case in which the helm provider is right to think that its releases are gone.
fn is_cluster_being_replaced(provider: &Provider) -> bool {
    let command = provider.terraform_command();
    args::is_cluster_unknown(&env::arguments())
        && command.is_some_and(|command| command.can_replace_resources())
}
