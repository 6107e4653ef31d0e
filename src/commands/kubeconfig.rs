//! `kubeconfig add` and `kubeconfig convert`.

use std::collections::BTreeSet;
use std::io::Write;

use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::os::host::Host;
use ekstoken_base::os::terminal::warn;
use ekstoken_base::text::printable;
use ekstoken_broker::{ProcessCaching, begin_batch};
use ekstoken_guard::Job;
use ekstoken_kubeconfig::{
    Add, Convert, Direction, FileSwitch, Kubeconfig, KubeconfigSet, SignerCheck, UserOutcome,
    add_clusters, warn_if_not_installed,
};

use crate::commands::Dialect;
use ekstoken_plugin::checked_request;

use crate::table::{Table, Tone};

pub fn add(add: &Add, dialect: Dialect, host: &Host, out: &mut dyn Write) -> Result<()> {
    // The AWS CLI takes these here, and ignores them.
    if dialect == Dialect::Own {
        add.options.refuse_output_options()?;
    }
    let adds = ekstoken_kubeconfig::for_each_role(add, host)?;
    checked_request(&adds[0].options, dialect, &Job::of(host))?;
    add_clusters(&adds, dialect, host, out)
}

pub fn convert(convert: &Convert, host: &Host, out: &mut dyn Write) -> Result<()> {
    begin_batch();
    let editing = &convert.editing;
    let command = editing.entry_command(host)?;
    let direction = if convert.revert {
        Direction::Revert
    } else if convert.cache_process {
        Direction::Convert(&command, ProcessCaching::On)
    } else {
        Direction::Convert(&command, ProcessCaching::Off)
    };
    let kubeconfigs = KubeconfigSet::open(&editing.paths(host), editing.access())?;
    let scope = Selection::of(&kubeconfigs, convert.context.as_deref())?;

    let signers = SignerCheck::new(&host.env);

    // Every file is worked out before any is saved, so that an error here changes none.
    let mut switches = Vec::new();
    for file in &scope.files {
        let switch = ekstoken_kubeconfig::switch(file, direction, scope.only_user, &signers)?;
        if let Some(context) = &convert.context {
            refuse_if_left_alone(context, &switch)?;
        }
        switches.push(switch);
    }

    if !editing.dry_run {
        kubeconfigs.save(switches.iter().flat_map(|switch| &switch.revision))?;
    }

    // The report is printed last, so that a slow reader cannot keep the files locked.
    let mut report = Vec::new();
    let mut commands: BTreeSet<&String> = BTreeSet::new();
    let mut unchecked_wrappers: BTreeSet<&String> = BTreeSet::new();
    for (file, switch) in scope.files.iter().zip(&switches) {
        if editing.dry_run
            && let Some(revision) = &switch.revision
        {
            ekstoken_kubeconfig::write_diff(revision, &mut report)?;
        }
        write_outcomes(file, switch, &Wording::of(convert), &mut report)?;
        commands.extend(&switch.commands);
        unchecked_wrappers.extend(&switch.unchecked_wrappers);
    }
    for command in commands {
        warn_if_not_installed(command, host);
    }
    for wrapper in unchecked_wrappers {
        warn(&format!(
            "the variables that {wrapper} sets were not checked. An EKSTOKEN_ variable among them \
             may choose who signs: see `ekstoken whoami --context NAME`."
        ));
    }
    drop(kubeconfigs);
    out.write_all(&report)?;
    Ok(())
}

/// The files and users to switch.
struct Selection<'a> {
    files: Vec<&'a Kubeconfig>,
    only_user: Option<&'a str>,
}

impl<'a> Selection<'a> {
    /// The user of the named context, or else every user of every file that exists.
    fn of(kubeconfigs: &'a KubeconfigSet, context: Option<&str>) -> Result<Self> {
        let mut files: Vec<&Kubeconfig> = kubeconfigs.files.iter().collect();
        files.retain(|file| file.exists());
        if files.is_empty() {
            return Err(Kind::Input.error(
                format!("there is no kubeconfig at {}", kubeconfigs.list_paths()),
                "Name one with --kubeconfig, or run `ekstoken kubeconfig add`",
            ));
        }
        match context {
            Some(name) => Self::of_context(kubeconfigs, name),
            None => Ok(Self {
                files,
                only_user: None,
            }),
        }
    }

    fn of_context(kubeconfigs: &'a KubeconfigSet, name: &str) -> Result<Self> {
        let Some((_, item)) = kubeconfigs.find("contexts", name) else {
            return Err(not_found(&format!("context {name}"), kubeconfigs));
        };
        let user = match item.get("context") {
            Some(settings) => settings.get_str("user").unwrap_or_default(),
            None => "",
        };
        let Some((file, _)) = kubeconfigs.find("users", user) else {
            return Err(not_found(&format!("user for context {name}"), kubeconfigs));
        };
        Ok(Self {
            files: vec![&kubeconfigs.files[file]],
            only_user: Some(user),
        })
    }
}

fn not_found(what: &str, kubeconfigs: &KubeconfigSet) -> Error {
    Kind::Input.error(
        format!("there is no {what} in {}", kubeconfigs.list_paths()),
        "Choose one of `kubectl config get-contexts`",
    )
}

/// A context that was asked for by name must be switched, or the command fails.
fn refuse_if_left_alone(context: &str, switch: &FileSwitch) -> Result<()> {
    if let Some((_, UserOutcome::LeftAlone { reason })) = switch.outcomes.first() {
        return Err(Kind::Input.error(
            format!("context {context} was left alone: {reason}"),
            "Edit its user by hand, or write a new one with `ekstoken kubeconfig add`",
        ));
    }
    Ok(())
}

/// The words of the report, which depend on `--revert` and `--dry-run`.
struct Wording {
    /// As in "nothing to convert".
    verb: &'static str,
    /// As in "converted 2 users".
    done: &'static str,
    /// As in "from aws".
    preposition: &'static str,
}

impl Wording {
    fn of(convert: &Convert) -> Self {
        let dry_run = convert.editing.dry_run;
        if convert.revert {
            Self {
                verb: "revert",
                done: if dry_run { "would revert" } else { "reverted" },
                preposition: "to",
            }
        } else {
            Self {
                verb: "convert",
                done: if dry_run {
                    "would convert"
                } else {
                    "converted"
                },
                preposition: "from",
            }
        }
    }
}

/// Writes a row for each user, and then a summary of the file.
fn write_outcomes(
    file: &Kubeconfig,
    switch: &FileSwitch,
    wording: &Wording,
    out: &mut dyn Write,
) -> Result<()> {
    let mut table = Table::default();
    let mut switched = 0;
    for (user, outcome) in &switch.outcomes {
        let (label, detail) = match outcome {
            UserOutcome::Switched { program, wrappers } => {
                switched += 1;
                let mut detail = format!("{} {program}", wording.preposition);
                if !wrappers.is_empty() {
                    detail += &format!(", inside {}", wrappers.join(" and "));
                }
                (Tone::Good.of(wording.done), detail)
            }
            UserOutcome::Updated { command } => {
                switched += 1;
                let detail = command
                    .as_ref()
                    .map_or("with --cache-process".to_owned(), |it| format!("to {it}"));
                (Tone::Good.of(wording.done), detail)
            }
            UserOutcome::LeftAlone { reason } => (Tone::Warning.of("left alone"), reason.clone()),
        };
        table.row([label, Tone::Plain.of(user), Tone::Plain.of(detail)]);
    }
    table.write(out)?;

    let summary = match switched {
        0 => format!("nothing to {}", wording.verb),
        1 => format!("{} 1 user", wording.done),
        count => format!("{} {count} users", wording.done),
    };
    let path = file.path.display().to_string();
    writeln!(out, "{}: {summary}", printable(&path))?;
    Ok(())
}
