//! The report of a scan, for people.

use std::collections::BTreeSet;
use std::io::Write;

use chrono::{DateTime, Utc};
use ekstoken_base::error::Result;
use ekstoken_base::text::printable;
use ekstoken_base::time::moment;
use ekstoken_terraform::finding::{FROZEN_TOKEN, Finding, Level, STORED_TOKEN};

use super::report::{FileReport, FindingReport};
use crate::commands::gate::{GateOutcome, providers_table, sentences, write_finding};
use crate::table::Tone::{Bad, Good, Label, Plain, Warning};
use crate::table::{Cell, Table, write_paragraph};

const BEFORE_EXEC_BLOCKS: &str =
    "Remove what supplies the token, and put this in the provider block in place of `token`:";
const AFTER_EXEC_BLOCKS: &str =
    "helm 3.x writes `exec = {`. `ekstoken snippet` prints whole provider blocks, with the guard.";

pub fn write_text(
    files: &[FileReport],
    outcome: &GateOutcome,
    now: DateTime<Utc>,
    out: &mut dyn Write,
) -> Result<()> {
    let mut summaries = Table::default();
    for file in files {
        summaries.field(file.name(), summary(file));
    }
    summaries.write(out)?;

    if outcome.waived + outcome.excluded > 0 {
        write_paragraph(&format!("In all: {}.", outcome.counts()), 0, out)?;
    }
    for file in files.iter().filter(|file| !file.providers.is_empty()) {
        writeln!(out)?;
        if files.len() > 1 {
            write_paragraph(&format!("In {}:", printable(file.name())), 0, out)?;
        }
        providers_table(&file.providers).write(out)?;
    }
    // The table says all that is known of a token that has no place in the source.
    let is_only_in_table = |it: &Finding| {
        [FROZEN_TOKEN, STORED_TOKEN].contains(&it.rule) && it.location.line.is_none()
    };
    for finding in outcome.findings.iter().filter(|it| !is_only_in_table(it)) {
        writeln!(out)?;
        write_finding(finding, out)?;
    }
    let mut tokens: Vec<(&str, &FindingReport)> = Vec::new();
    for file in files {
        tokens.extend(
            file.findings
                .iter()
                .filter(|it| it.exec.is_some())
                .map(|it| (file.name(), it)),
        );
    }
    if tokens.is_empty() {
        return Ok(());
    }
    writeln!(out)?;
    tokens_table(&tokens, now).write(out)?;
    writeln!(out)?;
    write_paragraph(BEFORE_EXEC_BLOCKS, 0, out)?;
    for block in exec_blocks(&tokens) {
        writeln!(out, "\n{block}")?;
    }
    writeln!(out)?;
    write_paragraph(AFTER_EXEC_BLOCKS, 0, out)?;
    Ok(())
}

fn summary(file: &FileReport) -> Cell {
    if let Some(error) = &file.error {
        return Bad.of(format!("not scanned: {}", sentences(error)));
    }
    let warnings = match file.warnings.len() {
        0 => String::new(),
        1 => ", 1 warning".to_owned(),
        count => format!(", {count} warnings"),
    };
    match file.findings.len() {
        0 if warnings.is_empty() => Good.of("clean"),
        0 => Warning.of(format!("no findings{warnings}")),
        count if file.truncated => {
            Bad.of(format!("more findings than the {count} listed{warnings}"))
        }
        1 => Bad.of(format!("1 finding{warnings}")),
        count => Bad.of(format!("{count} findings{warnings}")),
    }
}

fn tokens_table(tokens: &[(&str, &FindingReport)], now: DateTime<Utc>) -> Table {
    let mut table = Table::default();
    table.row(["FILE", "ADDRESS", "EFFECT", "EXPIRES"].map(|heading| Label.of(heading)));
    for (name, finding) in tokens {
        let effect = match finding.effect {
            Level::Replayed => Bad.of("replayed at apply"),
            _ => Warning.of("only stored"),
        };
        let expires = match finding.expires {
            Some(time) => Plain.of(moment(time, now)),
            None => Plain.of("unknown"),
        };
        table.row([
            Plain.of(name),
            Plain.of(&finding.finding.address),
            effect,
            expires,
        ]);
    }
    table
}

/// The distinct blocks to suggest. Those that lack a cluster's name are a last resort.
fn exec_blocks<'a>(tokens: &[(&str, &'a FindingReport)]) -> BTreeSet<&'a str> {
    let mut named: BTreeSet<&str> = BTreeSet::new();
    let mut unnamed: BTreeSet<&str> = BTreeSet::new();
    for (_, finding) in tokens {
        if finding.cluster.is_some() {
            named.extend(finding.exec.as_deref());
        } else {
            unnamed.extend(finding.exec.as_deref());
        }
    }
    if named.is_empty() { unnamed } else { named }
}
