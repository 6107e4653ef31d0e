//! The request of a command that may take its options from a kubeconfig context.

mod inside;

use std::path::PathBuf;
use std::process::Command;

use ekstoken_args::Dialect;
use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::os::env::{self, Environment};
use ekstoken_base::os::host::Host;
use ekstoken_base::os::terminal::warn;
use ekstoken_broker::Request;
use ekstoken_entry::{
    EnvVar, ExecEntry, TokenCall, TokenProgram, Unwrapped, VariableChanges, WrapperEffect,
    not_a_token_request,
};
use ekstoken_guard::Job;
use ekstoken_kubeconfig::{Context, SignerCheck, search_path, tilde_warning};

use self::inside::{INSIDE_VARIABLE, must_run_inside};
use crate::args::Target;
use ekstoken_plugin::checked_request;

/// Names the context of a second run, so that there is never a third. A helper program inherits it,
/// and may ask for another context.
const RERUN_VARIABLE: &str = "EKSTOKEN_INTERNAL_RERUN";

/// What a command's options, and the context that they name, come to.
enum Resolution {
    /// The context has the entry inside any wrappers.
    Ready(Box<Request>, Option<Box<Context>>),
    /// The guard and helper programs read the real environment, which lacks the entry's variables.
    NeedsRerun(Box<Command>),
}

/// Runs `command` on the target's request, in this process or in one with the entry's variables.
pub fn with_request(
    target: &Target,
    host: &Host,
    command: impl FnOnce(Request, Option<Context>) -> Result<()>,
) -> Result<()> {
    match resolve(target, host)? {
        Resolution::Ready(request, context) => command(*request, context.map(|context| *context)),
        Resolution::NeedsRerun(mut rerun) => Err(hand_over(&mut rerun)),
    }
}

pub fn own_path() -> Result<PathBuf> {
    std::env::current_exe().map_err(Error::internal)
}

/// ekstoken, to be run with only these variables.
pub fn this_program(env: &Environment) -> Result<Command> {
    let mut command = Command::new(own_path()?);
    command.env_clear().envs(env.iter());
    Ok(command)
}

/// This same command, to be run again.
pub fn this_command() -> Result<Command> {
    let mut command = Command::new(own_path()?);
    command.args(env::arguments());
    Ok(command)
}

/// Runs a command in this one's place, and exits as it does. It returns only if it cannot start.
pub fn hand_over(command: &mut Command) -> Error {
    #[cfg(unix)]
    let error = std::os::unix::process::CommandExt::exec(command);
    #[cfg(not(unix))]
    let error = match command.status() {
        Ok(status) => std::process::exit(status.code().unwrap_or(1)),
        Err(error) => error,
    };
    Kind::Input.error(
        format!("cannot run with the variables of the context: {error}"),
        "Check that entry's env",
    )
}

/// A context, with the request for a token that its entry makes.
pub struct ContextEntry {
    pub context: Context,
    pub entry: Unwrapped,
    pub call: TokenCall,
}

impl ContextEntry {
    /// A wrapper other than `env` is an error that gives the command to run, unless this process is
    /// that command.
    pub fn find(target: &Target, paths: &[PathBuf], env: &Environment) -> Result<Self> {
        let context = Context::find(target.context.as_deref(), paths)?;
        let name = context.name.as_str();
        let in_context = |error: Error| Error {
            cause: format!("context {name}: {}", error.cause),
            ..error
        };
        let entry =
            Unwrapped::of(&context.exec).map_err(|cause| in_context(not_a_token_request(cause)))?;
        let call = TokenCall::of(&entry.inner).map_err(in_context)?;
        let (hidden, _) = variables_to_apply(&entry);
        if hidden > 0 && env.get(INSIDE_VARIABLE) != Some(name) {
            return Err(must_run_inside(
                &entry.wrappers[..hidden],
                &context,
                target,
                paths,
            ));
        }
        Ok(Self {
            context,
            entry,
            call,
        })
    }
}

fn resolve(target: &Target, host: &Host) -> Result<Resolution> {
    if target.context.is_none() && target.kubeconfig.is_none() {
        let request = checked_request(&target.options, Dialect::Own, &Job::of(host))?;
        return Ok(Resolution::Ready(Box::new(request), None));
    }
    let rerun_for = host.env.get(RERUN_VARIABLE);
    if rerun_for.is_none()
        && let Some(warning) = tilde_warning(target.kubeconfig.as_deref(), &host.env)
    {
        warn(&warning);
    }
    let paths = search_path(target.kubeconfig.as_deref(), &host.env);
    let ContextEntry {
        mut context,
        entry,
        call,
    } = ContextEntry::find(target, &paths, &host.env)?;
    let name = context.name.clone();
    let is_first_run = rerun_for != Some(&name);
    let (_, mut variables) = variables_to_apply(&entry);
    let inner = if entry.wrappers.is_empty() {
        context.exec.clone()
    } else {
        with_variables(&entry.inner, &variables)
    };

    // The second run must find the same kubeconfig, so the entry cannot move that.
    variables.forget("KUBECONFIG");
    if is_first_run && !variables.are_in_effect(&host.env) {
        let command = rerun(&name, &variables, &paths, host)?;
        return Ok(Resolution::NeedsRerun(Box::new(command)));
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
    let request = checked_request(&options, call.dialect, &Job::of(host))?;
    Ok(Resolution::Ready(
        Box::new(request),
        Some(Box::new(context)),
    ))
}

/// How many of the outer wrappers only the user can run, and the changes that come after those.
fn variables_to_apply(entry: &Unwrapped) -> (usize, VariableChanges) {
    let mut hidden = 0;
    let mut variables = VariableChanges::of_entry(&entry.inner);
    for (index, wrapper) in entry.wrappers.iter().enumerate() {
        if let WrapperEffect::Visible(changes) = &wrapper.effect {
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
    context: &str,
    variables: &VariableChanges,
    kubeconfigs: &[PathBuf],
    host: &Host,
) -> Result<Command> {
    let mut command = this_command()?;
    variables.apply_to(&mut command);
    command.env(RERUN_VARIABLE, context);
    if let Some(context) = host.env.raw(INSIDE_VARIABLE) {
        command.env(INSIDE_VARIABLE, context);
    }
    if let Ok(list) = std::env::join_paths(kubeconfigs) {
        command.env("KUBECONFIG", list);
    }
    Ok(command)
}
