//! The request of a command that may take its options from a kubeconfig context.

use std::process::Command;

use crate::base::error::{Error, Kind, Result};
use crate::cli::args::{Dialect, Target};
use crate::cli::exec_entry;
use crate::cli::request::Request;
use crate::kube::config::{Context, search_path};
use crate::os::host::Host;

/// May not return: see [`rerun_with_variables`].
pub fn request(target: &Target, host: &Host) -> Result<(Request, Option<Context>)> {
    if target.context.is_none() && target.kubeconfig.is_none() {
        return Ok((
            Request::new(&target.options, Dialect::Own, &host.env)?,
            None,
        ));
    }
    let paths = search_path(target.kubeconfig.as_deref(), &host.env);
    let context = Context::find(target.context.as_deref(), &paths)?;
    let (entry, dialect) = exec_entry::options(&context.exec).map_err(|error| Error {
        cause: format!("context {}: {}", context.name, error.cause),
        ..error
    })?;
    rerun_with_variables(&context, &paths, host)?;
    Ok((
        Request::new(&target.options.clone().over(entry), dialect, &host.env)?,
        Some(context),
    ))
}

/// aws-config and helper programs read the real environment, so an entry's variables must be in it. If they are not,
/// this runs the same command again with them, and exits as that does.
fn rerun_with_variables(
    context: &Context,
    paths: &[std::path::PathBuf],
    host: &Host,
) -> Result<()> {
    let entries = context
        .exec
        .env
        .iter()
        .flatten()
        .filter(|variable| !variable.name.is_empty() && !variable.name.contains('='));
    // The last of a name wins. The second run must find the same kubeconfig, so the entry cannot move that.
    let mut wanted: std::collections::BTreeMap<&str, &str> = entries
        .map(|variable| {
            (
                &*variable.name,
                variable.value.as_deref().unwrap_or_default(),
            )
        })
        .collect();
    wanted.remove("KUBECONFIG");
    if host.env.get(RERUN).is_some()
        || wanted
            .iter()
            .all(|(name, value)| host.env.raw(name).is_some_and(|found| found == *value))
    {
        return Ok(());
    }
    let failed = |error: std::io::Error| {
        Kind::Input.error(
            format!(
                "cannot run with the variables of context {}: {error}",
                context.name
            ),
            "Check that entry's env",
        )
    };
    let mut again = Command::new(std::env::current_exe().map_err(failed)?);
    again
        .args(crate::os::env::arguments())
        .envs(wanted)
        .env(RERUN, "1")
        .envs(std::env::join_paths(paths).map(|list| ("KUBECONFIG", list)));
    std::process::exit(again.status().map_err(failed)?.code().unwrap_or(1))
}

/// Marks the second run, so that there is never a third.
const RERUN: &str = "EKSTOKEN_INTERNAL_RERUN";
