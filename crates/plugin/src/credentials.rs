//! `credentials`: the guarded identity, in the form that a `credential_process` prints.

use std::io::Write;

use ekstoken_base::error::{Kind, Result};
use ekstoken_base::os::host::Host;
use ekstoken_base::os::process::is_this_program;
use ekstoken_base::os::{subprocess, terminal};
use ekstoken_broker::{Request, Session};
use serde_json::Value;

use crate::audit::{self, AuditedCommand, IssuedAccess};
use crate::{failure, notices};

/// More runs of ekstoken than any real chain of profiles and shims has. It ends a loop through a
/// helper that clears its variables.
const MAX_RUNS_ABOVE: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Secrets {
    HiddenOnTerminal,
    Shown,
}

/// Prints the signer's credentials, if the guard permits that.
pub fn credentials(
    request: &Request,
    secrets: Secrets,
    host: &Host,
    out: &mut dyn Write,
) -> Result<()> {
    refuse_recursion(host)?;
    let outcome = admit(request, host);
    let grant = outcome.as_ref().map(|(_, grant)| grant);
    audit::record(AuditedCommand::Credentials, request, grant, host);

    let (mut output, _) = outcome?;
    if terminal::is_stdout_a_terminal() && secrets == Secrets::HiddenOnTerminal {
        hide_secrets(&mut output);
        terminal::warn("the secrets are hidden on a terminal. Add --show-secrets to see them.");
    }
    failure::claim_outcome();
    Ok(writeln!(out, "{output:#}")?)
}

/// Gets the permit. The JSON holds the credentials, with their secrets.
fn admit(request: &Request, host: &Host) -> Result<(Value, IssuedAccess)> {
    let session = Session::open(request, host)?;
    let traced = session.with_auto_login(|| session.permit());
    if request.options.output.debug {
        notices::show_steps(&traced.steps);
    }
    let permit = traced.result?;
    notices::warn_about_session(&session, &traced.steps);
    let grant = IssuedAccess::new(&permit, &traced.steps);
    Ok((permit.process_output(), grant))
}

fn hide_secrets(output: &mut Value) {
    for field in ["SecretAccessKey", "SessionToken"] {
        if let Some(secret) = output.get_mut(field) {
            *secret = "[hidden]".into();
        }
    }
}

/// A profile that runs this command, which then reads that same profile, would never end.
fn refuse_recursion(host: &Host) -> Result<()> {
    let ancestors = host.ancestors().iter();
    let runs_above = ancestors.filter(|process| process.running(is_this_program).is_some());
    if !subprocess::is_called_by_itself(&host.env) && runs_above.count() <= MAX_RUNS_ABOVE {
        return Ok(());
    }
    Err(Kind::Input.error(
        "a profile calls itself: `ekstoken credentials` reads the profile that runs it",
        "Give that command --profile with the profile to start from, or use `ekstoken exec` in place of the profile",
    ))
}
