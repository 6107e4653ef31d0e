//! Getting a failure in front of the user, whoever started us.

use std::io::Write;

use crate::base::error::Error;
use crate::os::host::Host;
pub use crate::os::terminal::warn;
use crate::terraform::provider::Provider;

/// Returns the exit code. `is_cluster_replaced` is the one case in which the helm provider is right to think its releases gone.
pub fn report_failure(error: &Error, host: &Host, is_cluster_replaced: bool) -> u8 {
    let line = format!("ekstoken: {error}");
    drop(std::io::stderr().write_all(format!("{line}\n").as_bytes()));
    let code = error.exit_code();
    match Provider::of(host) {
        None => code,
        Some(provider) if provider.is_helm() && is_cluster_replaced => code,
        Some(provider) if provider.is_helm() && provider.stop(&line) => code,
        // A provider hides our stderr, and our stdout too unless we exit 0. But it prints the kind of a reply that
        // it does not know. The reply has no status, so it gives no access.
        Some(_) => {
            let reply = serde_json::json!({ "apiVersion": host.api_version().as_str(), "kind": line.replace('"', "'") });
            writeln!(std::io::stdout(), "{reply}").map_or(code, |()| 0)
        }
    }
}
