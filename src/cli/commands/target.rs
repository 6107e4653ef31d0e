//! The request of a command that may take its options from a kubeconfig context.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::process::{Command, ExitStatus};

use crate::base::error::{Error, Kind, Result};
use crate::cli::args::{Dialect, Target};
use crate::cli::{exec_entry, request};
use crate::kube::config::{Context, search_path};
use crate::os::env;
use crate::os::host::Host;
use crate::session::Request;

/// Marks the second run, so that there is never a third.
const RERUN_VARIABLE: &str = "EKSTOKEN_INTERNAL_RERUN";

/// aws-config and helper programs read the real environment, so the variables of the context's
/// entry must be in it. If they are not, this runs the same command again with them, and exits as
/// that run does.
pub fn request(target: &Target, host: &Host) -> Result<(Request, Option<Context>)> {
    if target.context.is_none() && target.kubeconfig.is_none() {
        let request = request::build(&target.options, Dialect::Own, &host.env)?;
        return Ok((request, None));
    }
    let paths = search_path(target.kubeconfig.as_deref(), &host.env);
    let context = Context::find(target.context.as_deref(), &paths)?;
    let (entry, dialect) = exec_entry::options(&context.exec).map_err(|error| Error {
        cause: format!("context {}: {}", context.name, error.cause),
        ..error
    })?;

    let variables = entry_variables(&context);
    if host.env.get(RERUN_VARIABLE).is_none() && !are_in_effect(&variables, host) {
        let status = rerun(&variables, &paths).map_err(|error| {
            let name = &context.name;
            let cause = format!("cannot run with the variables of context {name}: {error}");
            Kind::Input.error(cause, "Check that entry's env")
        })?;
        std::process::exit(status.code().unwrap_or(1));
    }
    let options = target.options.clone().over(entry);
    Ok((request::build(&options, dialect, &host.env)?, Some(context)))
}

/// The last value of a name wins.
fn entry_variables(context: &Context) -> BTreeMap<&str, &str> {
    let mut variables: BTreeMap<&str, &str> = BTreeMap::new();
    for variable in context.exec.env.iter().flatten() {
        if !variable.name.is_empty() && !variable.name.contains('=') {
            variables.insert(
                &variable.name,
                variable.value.as_deref().unwrap_or_default(),
            );
        }
    }
    // The second run must find the same kubeconfig, so the entry cannot move that.
    variables.remove("KUBECONFIG");
    variables
}

fn are_in_effect(variables: &BTreeMap<&str, &str>, host: &Host) -> bool {
    let mut pairs = variables.iter();
    pairs.all(|(name, value)| host.env.raw(name).is_some_and(|found| found == *value))
}

fn rerun(variables: &BTreeMap<&str, &str>, kubeconfigs: &[PathBuf]) -> io::Result<ExitStatus> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(env::arguments());
    command.envs(variables).env(RERUN_VARIABLE, "1");
    if let Ok(list) = std::env::join_paths(kubeconfigs) {
        command.env("KUBECONFIG", list);
    }
    command.status()
}
