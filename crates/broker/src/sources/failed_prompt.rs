//! Remembering that a client's prompt led to no session.
//!
//! kubectl runs a failing plugin five times for one command, and nothing in the exec protocol says
//! that a call is such a repeat.

use std::time::Duration;

use ekstoken_base::os::exec_info::EXEC_INFO_VARIABLE;
use ekstoken_base::os::host::Host;
use ekstoken_base::os::marker::{Marker, MarkerKind};
use ekstoken_base::os::process::Process;

const PROMPTED: MarkerKind = MarkerKind {
    folder: "prompts",
    prefix: "ekstoken-prompted-v1-",
    // After this long, a client that keeps running may ask again.
    lifetime: Duration::from_secs(30),
};

/// Marks one client's prompt as failed. There is no marker when no client started us, so a person
/// who runs a command again is asked again.
pub struct FailedPrompt(Option<Marker>);

impl FailedPrompt {
    /// For an MFA prompt. It is set when the prompt ends, and cleared once STS accepts the code.
    pub fn of_client(host: &Host) -> Self {
        Self::of_kind(&PROMPTED, host)
    }

    pub fn of_kind(kind: &'static MarkerKind, host: &Host) -> Self {
        Self(client(host).map(|client| Marker::new(kind, client, host)))
    }

    pub fn is_recent(&self) -> bool {
        self.0.as_ref().is_some_and(Marker::is_set)
    }

    pub fn record(&self) {
        if let Some(marker) = &self.0 {
            marker.set();
        }
    }

    pub fn forget(&self) {
        if let Some(marker) = &self.0 {
            marker.clear();
        }
    }
}

/// The Kubernetes client that started us. The wrappers in between have its exec info too.
fn client(host: &Host) -> Option<&Process> {
    host.exec?;
    host.ancestors().iter().find(|process| {
        let env = process.environment();
        env.is_none_or(|env| env.get(EXEC_INFO_VARIABLE).is_none())
    })
}
