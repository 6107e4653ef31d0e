//! Telling the job's own environment from what a module added to it.
//!
//! A saved plan freezes the `env` of an `exec` block and replays it in the apply. The job's own
//! variables are read afresh.

use super::terraform_command::{is_provider, is_terraform};
use crate::os::host::Host;

/// Whether Terraform or one of its providers started this process, however indirectly.
pub fn is_under_terraform(host: &Host) -> bool {
    let mut ancestors = host.ancestors().iter();
    host.is_under_provider() || ancestors.any(|process| process.running(is_job_program).is_some())
}

/// Whether a variable got its value below the nearest provider or Terraform. It is false where
/// their variables cannot be read.
pub fn is_set_by_module(host: &Host, variable: &str) -> bool {
    let Some(value) = host.env.get(variable) else {
        return false;
    };
    let mut ancestors = host.ancestors().iter();
    let job = ancestors.find(|process| process.running(is_job_program).is_some());
    match job.and_then(|process| process.environment()) {
        Some(env) => env.get(variable) != Some(value),
        None => false,
    }
}

fn is_job_program(name: &str) -> bool {
    is_provider(name) || is_terraform(name)
}
