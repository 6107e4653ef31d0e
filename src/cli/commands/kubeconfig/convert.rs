//! `kubeconfig convert`.

use std::io::Write;

use super::warn_if_not_installed;
use crate::base::error::{Kind, Result};
use crate::base::table::{Table, Tone};
use crate::base::text::printable;
use crate::cli::args::Convert;
use crate::cli::exec_entry::{check_arguments, is_token_request};
use crate::kube::config::{self, Direction, Kubeconfig, KubeconfigSet, Outcome};
use crate::os::host::Host;

pub fn run(convert: &Convert, host: &Host, out: &mut dyn Write) -> Result<()> {
    let command = convert.editing.entry_command()?;
    let direction = if convert.revert {
        Direction::Revert
    } else {
        Direction::Convert(&command)
    };
    let store = KubeconfigSet::open(&convert.editing.paths(host), convert.editing.access())?;
    let (files, only) = scope(&store, convert.context.as_deref())?;
    let switches = files
        .iter()
        .map(|file| config::switch(file, direction, only, check_arguments))
        .collect::<Result<Vec<_>>>()?;
    if let (Some(context), Some((_, Outcome::LeftAlone(reason)))) =
        (&convert.context, switches[0].outcomes.first())
    {
        return Err(Kind::Input.error(
            format!("context {context} was left alone: {reason}"),
            "Edit its user by hand, or write a new one with `ekstoken kubeconfig add`",
        ));
    }

    // Printed later, so that a slow reader cannot keep the files locked.
    let mut report = Vec::new();
    for (file, switch) in files.iter().zip(&switches) {
        match &switch.revision {
            Some(revision) if convert.editing.dry_run => {
                config::write_diff(revision, is_token_request, &mut report)?
            }
            Some(revision) => store.save(revision)?,
            None => {}
        }
        write_outcomes(file, &switch.outcomes, convert, &mut report)?;
    }
    if !convert.revert && switches.iter().any(|switch| switch.revision.is_some()) {
        warn_if_not_installed(&command, host);
    }
    drop(store);
    Ok(out.write_all(&report)?)
}

/// The files to go through, of which there is at least one, and the one user to switch if a context is named.
fn scope<'a>(
    store: &'a KubeconfigSet,
    context: Option<&str>,
) -> Result<(Vec<&'a Kubeconfig>, Option<&'a str>)> {
    let absent = |what: String, remedy: &str| {
        let paths: Vec<String> = store
            .files
            .iter()
            .map(|file| file.path.display().to_string())
            .collect();
        Kind::Input.error(format!("there is no {what} {}", paths.join(" or ")), remedy)
    };
    let files: Vec<&Kubeconfig> = store.files.iter().filter(|file| file.exists()).collect();
    if files.is_empty() {
        return Err(absent(
            "kubeconfig at".to_owned(),
            "Name one with --kubeconfig, or run `ekstoken kubeconfig add`",
        ));
    }
    let Some(name) = context else {
        return Ok((files, None));
    };
    let remedy = "Choose one of `kubectl config get-contexts`";
    let (_, context) = store
        .find("contexts", name)
        .ok_or_else(|| absent(format!("context {name} in"), remedy))?;
    let user = context
        .get("context")
        .and_then(|context| context.text("user"))
        .unwrap_or_default();
    let (file, _) = store
        .find("users", user)
        .ok_or_else(|| absent(format!("user for context {name} in"), remedy))?;
    Ok((vec![&store.files[file]], Some(user)))
}

fn write_outcomes(
    file: &Kubeconfig,
    outcomes: &[(&str, Outcome)],
    convert: &Convert,
    out: &mut dyn Write,
) -> Result<()> {
    let (verb, done, way) = if convert.revert {
        ("revert", "reverted", "to")
    } else {
        ("convert", "converted", "from")
    };
    let done = if convert.editing.dry_run {
        format!("would {verb}")
    } else {
        done.to_owned()
    };
    let mut table = Table::default();
    for (user, outcome) in outcomes {
        let (label, detail) = match outcome {
            Outcome::Switched(program) => (Tone::Good.of(&done), format!("{way} {program}")),
            Outcome::LeftAlone(reason) => (Tone::Warning.of("left alone"), reason.clone()),
        };
        table.row([label, Tone::Plain.of(user), Tone::Plain.of(detail)]);
    }
    table.write(out)?;
    let summary = match outcomes
        .iter()
        .filter(|(_, outcome)| matches!(outcome, Outcome::Switched(_)))
        .count()
    {
        0 => format!("nothing to {verb}"),
        1 => format!("{done} 1 user"),
        count => format!("{done} {count} users"),
    };
    Ok(writeln!(
        out,
        "{}: {summary}",
        printable(&file.path.display().to_string())
    )?)
}
