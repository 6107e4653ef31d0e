//! The report of a scan, for people.

use std::collections::BTreeSet;
use std::io::Write;

use chrono::{DateTime, Utc};
use ekstoken_base::error::Result;
use ekstoken_base::table::Tone::{Bad, Good, Label, Plain, Warning};
use ekstoken_base::table::{Cell, Table, write_paragraph};
use ekstoken_base::text::printable;
use ekstoken_base::time::moment;
use ekstoken_terraform::diagnostic::Level;

use super::report::{FileReport, FindingReport, Remark};

const BEFORE_EXEC_BLOCKS: &str =
    "Remove what supplies the token, and put this in the provider block in place of `token`:";
const AFTER_EXEC_BLOCKS: &str =
    "helm 3.x writes `exec = {`. `ekstoken snippet` prints whole provider blocks, with the guard.";

pub fn write_text(files: &[FileReport], now: DateTime<Utc>, out: &mut dyn Write) -> Result<()> {
    let mut summaries = Table::default();
    for file in files {
        summaries.field(file.name(), summary(file));
    }
    summaries.write(out)?;

    let mut tokens: Vec<(&str, &FindingReport)> = Vec::new();
    for file in files {
        for finding in &file.findings {
            let is_token = finding.exec.is_some();
            if is_token {
                tokens.push((file.name(), finding));
            }
            if !is_token || finding.remark.place.file.is_some() {
                write_remark(file, &finding.remark, out)?;
            }
        }
        for warning in &file.warnings {
            write_remark(file, &warning.remark, out)?;
        }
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
        return Bad.of(format!("not scanned: {error}"));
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

fn write_remark(file: &FileReport, remark: &Remark, out: &mut dyn Write) -> Result<()> {
    let level = remark.rule.level;
    let tone = if level == Level::Replayed {
        Bad
    } else {
        Warning
    };
    let mut headings = Table::default();
    for place in remark.places() {
        let line = place.line.map(|line| format!(":{line}"));
        headings.row([
            Label.of(file.path_of(place) + &line.unwrap_or_default()),
            tone.of(level.as_str()),
            Plain.of(remark.rule.name),
        ]);
    }
    writeln!(out)?;
    headings.write(out)?;
    write_paragraph(&format!("{}.", printable(&remark.message)), 2, out)?;
    write_paragraph(&format!("{}.", remark.remedy), 2, out)?;
    Ok(())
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
        table.row([Plain.of(name), Plain.of(&finding.address), effect, expires]);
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
