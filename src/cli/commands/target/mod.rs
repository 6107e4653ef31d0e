//! The request of a command that may take its options from a kubeconfig context.

mod inside;

use std::io;
use std::path::PathBuf;
use std::process::{Command, ExitStatus};

use self::inside::{INSIDE_VARIABLE, must_run_inside};
use crate::base::error::{Error, Kind, Result};
use crate::cli::args::{Dialect, Target};
use crate::cli::exec_entry::{self, TokenCall, TokenProgram};
use crate::cli::notices;
use crate::guard::Job;
use crate::kube::config::{
    Context, Effect, EnvVar, ExecEntry, SignerCheck, Unwrapped, VariableChanges, search_path,
    tilde_warning,
};
use crate::os::env;
use crate::os::host::Host;
use crate::os::terminal::warn;
use crate::session::Request;

/// Marks the second run, so that there is never a third.
const RERUN_VARIABLE: &str = "EKSTOKEN_INTERNAL_RERUN";

/// The guard and helper programs read the real environment, so the variables of the context's entry
/// must be in it. If they are not, this runs the same command again with them, and exits as that
/// run does.
///
/// The context that is returned has the entry inside any wrappers. A wrapper other than `env` is an
/// error that gives the command to run, unless this process is that command.
pub fn request(target: &Target, host: &Host) -> Result<(Request, Option<Context>)> {
    if target.context.is_none() && target.kubeconfig.is_none() {
        let request = notices::checked_request(&target.options, Dialect::Own, &Job::of(host))?;
        return Ok((request, None));
    }
    let is_first_run = host.env.get(RERUN_VARIABLE).is_none();
    if is_first_run && let Some(warning) = tilde_warning(target.kubeconfig.as_deref(), &host.env) {
        warn(&warning);
    }
    let paths = search_path(target.kubeconfig.as_deref(), &host.env);
    let mut context = Context::find(target.context.as_deref(), &paths)?;
    let name = context.name.clone();
    let in_context = |error: Error| Error {
        cause: format!("context {name}: {}", error.cause),
        ..error
    };
    let entry = Unwrapped::of(&context.exec)
        .map_err(|cause| in_context(exec_entry::not_a_token_request(cause)))?;
    let call = TokenCall::of(&entry.inner).map_err(in_context)?;

    let (hidden, mut variables) = variables_to_apply(&entry);
    if hidden > 0 && host.env.get(INSIDE_VARIABLE) != Some(name.as_str()) {
        let wrappers = &entry.wrappers[..hidden];
        return Err(must_run_inside(wrappers, &context, target, &paths));
    }
    let inner = if entry.wrappers.is_empty() {
        context.exec.clone()
    } else {
        with_variables(&entry.inner, &variables)
    };

    // The second run must find the same kubeconfig, so the entry cannot move that.
    variables.forget("KUBECONFIG");
    if is_first_run && !variables.are_in_effect(&host.env) {
        let status = rerun(&variables, &paths, host).map_err(|error| {
            let cause = format!("cannot run with the variables of context {name}: {error}");
            Kind::Input.error(cause, "Check that entry's env")
        })?;
        std::process::exit(status.code().unwrap_or(1));
    }
    if call.program == TokenProgram::Authenticator {
        // What an unknown wrapper has set is in our own variables by now.
        let checked = match entry.unknown_wrapper() {
            Some(_) => &inner,
            None => &context.exec,
        };
        warn_if_authenticator_differs(&name, checked, host);
    }
    context.exec = inner;
    let options = target.options.clone().over(call.options);
    Ok((
        notices::checked_request(&options, call.dialect, &Job::of(host))?,
        Some(context),
    ))
}

/// How many of the outer wrappers only the user can run, and the changes that come after those.
fn variables_to_apply(entry: &Unwrapped) -> (usize, VariableChanges) {
    let mut hidden = 0;
    let mut variables = VariableChanges::of_entry(&entry.inner);
    for (index, wrapper) in entry.wrappers.iter().enumerate() {
        if let Effect::Visible(changes) = &wrapper.effect {
            variables.extend(changes);
        } else {
            hidden = index + 1;
            variables = VariableChanges::default();
        }
    }
    (hidden, variables)
}

fn with_variables(entry: &ExecEntry, variables: &VariableChanges) -> ExecEntry {
    let mut env = Vec::new();
    for (name, value) in variables.assignments() {
        env.push(EnvVar {
            name: name.to_owned(),
            value: Some(value.to_owned()),
        });
    }
    ExecEntry {
        env: Some(env),
        ..entry.clone()
    }
}

/// A report shows who ekstoken signs as, which need not be who the context's own program does.
fn warn_if_authenticator_differs(name: &str, entry: &ExecEntry, host: &Host) {
    if let Err(reason) = SignerCheck::new(&host.env).check_entry(entry) {
        warn(&format!(
            "context {name} runs the authenticator, so kubectl may act as someone else: {reason}."
        ));
    }
}

fn rerun(
    variables: &VariableChanges,
    kubeconfigs: &[PathBuf],
    host: &Host,
) -> io::Result<ExitStatus> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(env::arguments());
    variables.apply_to(&mut command);
    command.env(RERUN_VARIABLE, "1");
    if let Some(context) = host.env.raw(INSIDE_VARIABLE) {
        command.env(INSIDE_VARIABLE, context);
    }
    if let Ok(list) = std::env::join_paths(kubeconfigs) {
        command.env("KUBECONFIG", list);
    }
    command.status()
}
