//! `terraform check`: the gate against source that would freeze an identity into a plan.

use std::io::Write;

use ekstoken_base::error::Result;
use ekstoken_base::os::host::Host;
use ekstoken_base::text::{counted, printable};
use ekstoken_terraform::analysis::{Guarding, Pipeline, ProviderRecord};
use ekstoken_terraform::check::{self, CheckedSource};
use ekstoken_terraform::finding::{Finding, Level};
use ekstoken_terraform::source::{Selection, Unreadable};
use serde::Serialize;

use crate::args::{CheckArgs, GateFormat};
use crate::commands::gate::{
    GateOutcome, GateVerdict, providers_table, sentences, write_finding, write_github, write_sarif,
};
use crate::table::{write_json, write_paragraph};

/// The JSON report. Its fields are a public contract.
#[derive(Serialize)]
struct CheckReport<'a> {
    verdict: GateVerdict,
    files: usize,
    providers: &'a [ProviderRecord],
    findings: Vec<FindingReport<'a>>,
    warnings: Vec<FindingReport<'a>>,
    unread: Vec<UnreadReport<'a>>,
    waived: usize,
    excluded: usize,
}

#[derive(Serialize)]
struct FindingReport<'a> {
    #[serde(flatten)]
    finding: &'a Finding,
    level: Level,
}

#[derive(Serialize)]
struct UnreadReport<'a> {
    file: &'a Option<String>,
    line: Option<usize>,
    error: String,
}

/// Checks every path and writes the report. It goes on past a file that cannot be read, and fails
/// at the end.
pub fn run(check: &CheckArgs, host: &Host, out: &mut dyn Write) -> Result<()> {
    let pipeline = Pipeline::new(&check.gate.plan_role, &host.env)?;
    let mut selection = Selection::of(&check.paths, &check.gate.exclude);
    let mut checked = check::check(&check.paths, &mut selection, &pipeline);
    let outcome = GateOutcome {
        waived: checked
            .findings
            .extract_if(.., |finding| finding.is_waived)
            .count(),
        findings: std::mem::take(&mut checked.findings),
        unread: checked
            .unreadable
            .iter()
            .map(Unreadable::to_finding)
            .collect(),
        excluded: selection.excluded.len(),
    };
    match check.gate.output {
        GateFormat::Json => write_json(&json_report(&checked, &outcome), out)?,
        GateFormat::Sarif => write_sarif(&outcome, &host.env, out)?,
        GateFormat::Github => write_github(&outcome, &host.env, out)?,
        // When the only file cannot be read, the line on stderr says it all.
        GateFormat::Text
            if checked.files <= 1 && outcome.findings.is_empty() && outcome.unread.len() == 1 => {}
        GateFormat::Text => write_text(&checked, &outcome, out)?,
    }
    outcome.result(check.gate.fail_on.level(), |finding| {
        format!("{}: {}", finding.location.file_and_line(), finding.message)
    })
}

fn json_report<'a>(checked: &'a CheckedSource, outcome: &'a GateOutcome) -> CheckReport<'a> {
    let entries = outcome.findings.iter().map(|finding| FindingReport {
        finding,
        level: finding.rule.level,
    });
    let (warnings, findings) = entries.partition(|entry| entry.finding.is_warning());
    let unread = outcome.unread.iter().map(|unread| UnreadReport {
        file: &unread.location.file,
        line: unread.location.line,
        error: sentences(unread),
    });
    CheckReport {
        verdict: outcome.verdict(),
        files: checked.files,
        providers: &checked.providers,
        findings,
        warnings,
        unread: unread.collect(),
        waived: outcome.waived,
        excluded: outcome.excluded,
    }
}

fn write_text(checked: &CheckedSource, outcome: &GateOutcome, out: &mut dyn Write) -> Result<()> {
    if !checked.providers.is_empty() {
        providers_table(&checked.providers).write(out)?;
        writeln!(out)?;
    }
    for finding in &outcome.findings {
        write_finding(finding, out)?;
        writeln!(out)?;
    }
    for unread in &outcome.unread {
        write_paragraph(&printable(&sentences(unread)), 0, out)?;
        writeln!(out)?;
    }
    let guarded = checked
        .providers
        .iter()
        .filter(|it| it.guard == Guarding::Guarded)
        .count();
    let (providers, files) = (
        counted(checked.providers.len(), "provider"),
        counted(checked.files, "file"),
    );
    let summary = format!(
        "{providers} in {files}, {guarded} guarded: {}.",
        outcome.counts()
    );
    Ok(write_paragraph(&summary, 0, out)?)
}
