//! `credentials`: the guarded identity, in the form that a `credential_process` prints.

use std::io::Write;

use serde_json::{Value, json};

use crate::base::error::{Kind, Result};
use crate::base::time::timestamp;
use crate::cli::args::{CredentialsArgs, Dialect, OutputFormat};
use crate::cli::audit::{self, AuditedCommand, Grant};
use crate::cli::{failure, notices, request};
use crate::guard::Permit;
use crate::os::host::Host;
use crate::os::process::Process;
use crate::os::{env, terminal};
use crate::session::{Request, Session};

/// With the arguments, these decide which profile a run reads.
const PROFILE_VARIABLES: [&str; 3] = ["AWS_PROFILE", "AWS_DEFAULT_PROFILE", "AWS_CONFIG_FILE"];

pub fn run(args: &CredentialsArgs, host: &Host, out: &mut dyn Write) -> Result<()> {
    let mut options = args.options.clone();
    options
        .output
        .format
        .take_if(|format| *format == OutputFormat::Json);
    options.refuse_output_options()?;
    refuse_recursion(host)?;

    let request = request::build(&options, Dialect::Own, &host.env)?;
    let outcome = admit(&request, options.output.debug, host);
    let grant = outcome.as_ref().map(|(_, grant)| grant);
    audit::record(AuditedCommand::Credentials, &request, grant, host);
    let (permit, _) = outcome?;

    let mut output = process_output(&permit);
    if terminal::is_stdout_a_terminal() && !args.show_secrets {
        hide_secrets(&mut output);
        terminal::warn("the secrets are hidden on a terminal. Add --show-secrets to see them.");
    }
    failure::claim_outcome();
    Ok(writeln!(out, "{output:#}")?)
}

fn admit(request: &Request, is_debug: bool, host: &Host) -> Result<(Permit, Grant)> {
    let session = Session::open(request, host)?;
    let traced = session.permit();
    if is_debug {
        notices::show_steps(&traced.steps);
    }
    let permit = traced.result?;
    notices::warn_about_session(&session, &traced.steps);
    let grant = Grant::new(&session, &permit, &traced.steps);
    Ok((permit, grant))
}

/// It takes a permit, as signing does, because these credentials can sign any token.
fn process_output(permit: &Permit) -> Value {
    let credentials = permit.credentials();
    let mut output = json!({
        "Version": 1,
        "AccessKeyId": credentials.key_id,
        "SecretAccessKey": credentials.expose_secret_key(),
    });
    if !credentials.expose_session_token().is_empty() {
        output["SessionToken"] = credentials.expose_session_token().into();
    }
    if let Some(expires) = credentials.expires {
        output["Expiration"] = timestamp(expires).into();
    }
    output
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
    if !host
        .ancestors()
        .iter()
        .any(|process| is_same_request(process, host))
    {
        return Ok(());
    }
    Err(Kind::Input.error(
        "a profile calls itself: `ekstoken credentials` reads the profile that runs it",
        "Give that command --profile with the profile to start from, or --oidc",
    ))
}

fn is_same_request(process: &Process, host: &Host) -> bool {
    let Some(invocation) = process.running_this_program() else {
        return false;
    };
    let its_args = invocation.args.iter().map(String::as_str);
    let its_env = process.environment().unwrap_or(&host.env);
    let mut variables = PROFILE_VARIABLES.iter();
    env::arguments().into_iter().eq(its_args)
        && variables.all(|name| its_env.raw(name) == host.env.raw(name))
}
