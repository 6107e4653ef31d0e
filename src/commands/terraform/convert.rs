//! `terraform convert`.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::Path;

use ekstoken_args::{ConfigFile, Dialect, GuardOptions, Options, VerifyOptions};
use ekstoken_base::error::{Kind, Result};
use ekstoken_base::os::env::Environment;
use ekstoken_base::os::terminal::warn;
use ekstoken_base::text::printable;
use ekstoken_guard::{Job, RoleChoice, RolePair, Stage, forecast};
use ekstoken_terraform::convert::{Conversion, ConversionStatus, ConvertOptions, Outcome};
use ekstoken_terraform::source::Selection;

use crate::args::TerraformConvert;
use crate::table::{Cell, Table, Tone};

pub fn run(convert: &TerraformConvert, env: &Environment, out: &mut dyn Write) -> Result<()> {
    let for_helm = VerifyOptions {
        // `--verify` would stop a role whose rights are in namespaces that cannot be named.
        verify: convert.verify.filter(|verify| !verify),
        namespace: convert.namespace.clone(),
        ..VerifyOptions::default()
    };
    let options = ConvertOptions {
        command: convert.command.as_str(),
        guard_flags: convert.guard.flags()?,
        helm_flags: for_helm.flags()?,
    };
    let mut selection = Selection::of(&convert.paths, &convert.exclude);
    let conversion = Conversion::plan(&mut selection, &options)?;
    if conversion.outcomes.is_empty()
        && let [only] = conversion.unreadable.as_slice()
    {
        return Err(only.to_error());
    }

    if convert.dry_run {
        conversion.write_diff(out)?;
    } else {
        conversion.save()?;
    }
    let wording = StatusWords::of(convert);
    write_outcomes(&conversion, &wording, out)?;
    write_blocks_to_paste(&conversion, out)?;
    write_notes(&conversion, out)?;
    write_summary(&conversion, &wording, out)?;
    if conversion.outcomes.iter().any(|it| !it.changes.is_empty()) {
        warn_of_new_signer(&convert.guard, env);
    }
    refuse_if_unreadable(&conversion, out)
}

/// The words of the report, which depend on `--dry-run`.
struct StatusWords {
    converted: &'static str,
    partly_converted: &'static str,
    removed: &'static str,
}

impl StatusWords {
    fn of(convert: &TerraformConvert) -> Self {
        if convert.dry_run {
            return Self {
                converted: "to convert",
                partly_converted: "to convert partly",
                removed: "to remove",
            };
        }
        Self {
            converted: "converted",
            partly_converted: "partly converted",
            removed: "removed",
        }
    }

    fn label(&self, status: ConversionStatus) -> &'static str {
        match status {
            ConversionStatus::Converted => self.converted,
            ConversionStatus::PartlyConverted => self.partly_converted,
            ConversionStatus::AlreadyConverted => "already on ekstoken",
            ConversionStatus::LeftAlone => "left alone",
        }
    }
}

fn write_outcomes(
    conversion: &Conversion,
    wording: &StatusWords,
    out: &mut dyn Write,
) -> Result<()> {
    let mut table = Table::default();
    for outcome in &conversion.outcomes {
        let tone = match outcome.status() {
            ConversionStatus::Converted => Tone::Good,
            ConversionStatus::PartlyConverted | ConversionStatus::LeftAlone => Tone::Warning,
            ConversionStatus::AlreadyConverted => continue,
        };
        table.row([
            tone.of(wording.label(outcome.status())),
            place(&outcome.path, outcome.line),
            Tone::Plain.of(format!("{}: {}", outcome.address, details(outcome))),
        ]);
    }
    for source in &conversion.sources {
        let (label, detail) = match &source.kept_because {
            Some(reason) => (
                Tone::Warning.of("kept"),
                format!("{}: {reason}", source.address),
            ),
            None => (Tone::Good.of(wording.removed), source.address.clone()),
        };
        let place = place(&source.path, source.line);
        table.row([label, place, Tone::Plain.of(detail)]);
    }
    for block in &conversion.unfollowed {
        table.row([
            Tone::Warning.of("not read"),
            Tone::Plain.of(block.location.file_and_line()),
            Tone::Plain.of(format!("{}. Review it by hand", block.message)),
        ]);
    }
    table.write(out)
}

fn place(path: &Path, line: usize) -> Cell {
    Tone::Plain.of(format!("{}:{line}", path.display()))
}

fn details(outcome: &Outcome) -> String {
    let mut parts: Vec<String> = Vec::new();
    if !outcome.changes.is_empty() {
        parts.push(outcome.changes.join(", "));
    }
    for reason in &outcome.reasons {
        parts.push(format!("{}. {}", reason.cause(), reason.remedy()));
    }
    parts.join("; ")
}

fn write_blocks_to_paste(conversion: &Conversion, out: &mut dyn Write) -> Result<()> {
    for outcome in &conversion.outcomes {
        if let Some(block) = outcome.block_to_paste() {
            writeln!(
                out,
                "\n# {}:{}",
                printable(&outcome.path.to_string_lossy()),
                outcome.line
            )?;
            for line in block.lines() {
                writeln!(out, "{}", printable(line))?;
            }
        }
    }
    Ok(())
}

/// Writes each note once, however many providers it is about.
fn write_notes(conversion: &Conversion, out: &mut dyn Write) -> Result<()> {
    let notes = conversion.outcomes.iter().flat_map(|it| &it.notes);
    for note in notes.collect::<BTreeSet<_>>() {
        writeln!(out, "Note: {note}.")?;
    }
    Ok(())
}

fn write_summary(
    conversion: &Conversion,
    wording: &StatusWords,
    out: &mut dyn Write,
) -> Result<()> {
    let mut counts: Vec<String> = Vec::new();
    for status in [
        ConversionStatus::Converted,
        ConversionStatus::PartlyConverted,
        ConversionStatus::AlreadyConverted,
        ConversionStatus::LeftAlone,
    ] {
        let outcomes = conversion.outcomes.iter();
        let count = outcomes.filter(|it| it.status() == status).count();
        if count > 0 {
            counts.push(format!("{count} {}", wording.label(status)));
        }
    }
    match conversion.outcomes.len() {
        0 => writeln!(out, "No provider for an EKS cluster was found.")?,
        1 => writeln!(out, "1 provider: {}.", counts.join(", "))?,
        total => writeln!(out, "{total} providers: {}.", counts.join(", "))?,
    }
    Ok(())
}

/// Says so if the guard's options, or the variables of this shell, choose a role that the providers
/// did not sign as before.
fn warn_of_new_signer(guard: &GuardOptions, env: &Environment) {
    let options = Options {
        guard: guard.clone(),
        ..Options::default()
    };
    let flags = options.guard_flags(Dialect::AwsCli, &ConfigFile::default(), env);
    let job = Job::outside_terraform(env);
    let choice = flags
        .and_then(|flags| forecast(&flags, &job, Stage::Apply))
        .map(|it| it.choice);
    let mut given_roles = guard.plan_role.iter().chain(&guard.apply_role);
    if let Ok(RoleChoice::ByPhase(RolePair { plan, apply })) = choice {
        warn(&format!(
            "the declared roles change who signs: a provider that has no --role-arn signs as \
             {plan} in a plan, and as {apply} in an apply."
        ));
    } else if let Some(account) = &guard.account {
        warn(&format!(
            "these options change who signs: a provider that has no --role-arn signs as the plan \
             or apply role of account {account}."
        ));
    } else if given_roles.any(|role| role.role().is_some()) {
        warn(
            "a full ARN changes who signs if the job's variables give one for the other phase: \
             the two are then a pair. A role's bare name never makes a pair.",
        );
    }
}

fn refuse_if_unreadable(conversion: &Conversion, out: &mut dyn Write) -> Result<()> {
    if conversion.unreadable.is_empty() {
        return Ok(());
    }
    for unreadable in &conversion.unreadable {
        let error = unreadable.to_error().to_string();
        writeln!(out, "Unchanged: {}", printable(&error))?;
    }
    Err(Kind::Input.error(
        "some source could not be read, and any providers in it are not converted",
        "Correct the files that are listed as unchanged, and convert again",
    ))
}
