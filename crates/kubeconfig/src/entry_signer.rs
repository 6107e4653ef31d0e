//! Who signs for an `exec` entry.

use ekstoken_base::error::Result;
use ekstoken_base::os::env::Environment;
use ekstoken_broker::{Request, Signer};
use ekstoken_entry::{TokenCall, Unwrapped};
use ekstoken_guard::Job;

/// The signer of an `exec` entry that a client runs with the variables `inherited`.
pub fn signer_of_entry(entry: &Unwrapped, inherited: &Environment) -> Result<Signer> {
    let call = TokenCall::of(&entry.inner)?;
    let env = entry.expected_variables().applied_to(inherited);
    let request = Request::new(&call.options, call.dialect, &Job::outside_terraform(&env))?;
    Signer::of(&request, &env)
}
