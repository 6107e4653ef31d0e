//! `terraform check`: the gate against source that would freeze an identity into a plan.

use std::io::Write;

use ekstoken_base::error::{Error, Result};
use ekstoken_base::table::Tone::{Bad, Good, Label, Plain, Warning};
use ekstoken_base::table::{Cell, Table, write_json, write_paragraph};
use ekstoken_base::text::{counted, printable};
use ekstoken_terraform::check::{self, CheckedSource, Guarding, Method, ProviderRecord};
use ekstoken_terraform::diagnostic::{Diagnostic, Level, Unread};
use serde::Serialize;

use crate::args::{CheckArgs, GateFormat};
use crate::commands::diagnostics::{gate_failure, write_github, write_sarif};

/// The JSON report. Its fields are a public contract.
#[derive(Serialize)]
struct CheckReport<'a> {
    verdict: CheckVerdict,
    files: usize,
    providers: Vec<&'a ProviderRecord>,
    findings: Vec<DiagnosticReport<'a>>,
    warnings: Vec<DiagnosticReport<'a>>,
    unread: &'a [Unread],
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum CheckVerdict {
    Clean,
    Found,
    /// Some file could not be read, whatever the others hold.
    Failed,
}

#[derive(Serialize)]
struct DiagnosticReport<'a> {
    rule: &'static str,
    level: Level,
    file: &'a str,
    line: Option<usize>,
    message: &'a str,
    remedy: &'a str,
}

/// Checks every path and writes the report. It goes on past a file that cannot be read, and fails
/// at the end.
pub fn run(check: &CheckArgs, out: &mut dyn Write) -> Result<()> {
    let mut report = check::check(&check.paths);
    let diagnostics = Vec::from_iter(std::mem::take(&mut report.diagnostics));
    let unread = report.unread();
    let threshold = check.gate.fail_on.level();
    match check.gate.output {
        GateFormat::Json => write_json(&json_report(&report, &diagnostics, &unread), out)?,
        GateFormat::Sarif => write_sarif(&diagnostics, &unread, out)?,
        GateFormat::Github => write_github(&diagnostics, &unread, out)?,
        // When the only file cannot be read, the line on stderr says it all.
        GateFormat::Text if report.files == 0 && diagnostics.is_empty() && unread.len() == 1 => {}
        GateFormat::Text => write_text(&report, &diagnostics, &unread, out)?,
    }
    match failing_error(&diagnostics, threshold, unread.len()).or(unread_error(&report)) {
        Some(error) => Err(error),
        None => Ok(()),
    }
}

/// The error that names the worst diagnostic at or above the threshold, with a count of the others.
fn failing_error(diagnostics: &[Diagnostic], threshold: Level, unread: usize) -> Option<Error> {
    let failing = diagnostics.iter();
    let failing = failing.filter(|diagnostic| diagnostic.rule.level.fails_at(threshold));
    let worst = failing.clone().min_by_key(|it| it.rule.level)?;
    let message = format!("{}: {}", worst.place(), worst.message);
    Some(gate_failure(
        &message,
        &worst.remedy,
        failing.count() - 1,
        unread,
    ))
}

/// The error of the first file that could not be read, with a count of the others.
fn unread_error(report: &CheckedSource) -> Option<Error> {
    let (first, others) = report.unreadable.split_first()?;
    let mut error = first.to_error();
    if !others.is_empty() {
        error.cause += &format!(", and {} more could not be read", others.len());
    }
    Some(error)
}

fn json_report<'a>(
    report: &'a CheckedSource,
    diagnostics: &'a [Diagnostic],
    unread: &'a [Unread],
) -> CheckReport<'a> {
    let entries = diagnostics.iter().map(|diagnostic| DiagnosticReport {
        rule: diagnostic.rule.name,
        level: diagnostic.rule.level,
        file: &diagnostic.file,
        line: diagnostic.line,
        message: &diagnostic.message,
        remedy: &diagnostic.remedy,
    });
    let (warnings, findings): (Vec<DiagnosticReport>, Vec<DiagnosticReport>) =
        entries.partition(|entry| entry.level == Level::Warning);
    let verdict = if !unread.is_empty() {
        CheckVerdict::Failed
    } else if !findings.is_empty() {
        CheckVerdict::Found
    } else {
        CheckVerdict::Clean
    };
    CheckReport {
        verdict,
        files: report.files,
        providers: report.providers.iter().collect(),
        findings,
        warnings,
        unread,
    }
}

fn write_text(
    report: &CheckedSource,
    diagnostics: &[Diagnostic],
    unread: &[Unread],
    out: &mut dyn Write,
) -> Result<()> {
    if !report.providers.is_empty() {
        providers_table(report).write(out)?;
        writeln!(out)?;
    }
    for diagnostic in diagnostics {
        let level = diagnostic.rule.level;
        let tone = if level == Level::Warning {
            Warning
        } else {
            Bad
        };
        let heading = format!("{} ({})", diagnostic.rule.name, level.as_str());
        let mut table = Table::default();
        table.field(&diagnostic.place(), tone.of(heading));
        table.write(out)?;
        write_paragraph(&format!("{}.", printable(&diagnostic.message)), 2, out)?;
        write_paragraph(&format!("{}.", diagnostic.remedy), 2, out)?;
        writeln!(out)?;
    }
    for file in unread {
        write_paragraph(&file.error, 0, out)?;
        writeln!(out)?;
    }
    write_paragraph(&summary(report, diagnostics), 0, out)?;
    Ok(())
}

fn providers_table(report: &CheckedSource) -> Table {
    let mut table = Table::default();
    table.row(["FILE", "PROVIDER", "AUTHENTICATES WITH", "GUARDED"].map(|it| Label.of(it)));
    for provider in &report.providers {
        let name = match &provider.alias {
            Some(alias) => format!("{}.{alias}", provider.name),
            None => provider.name.clone(),
        };
        let methods: Vec<&str> = provider.methods.iter().map(describe).collect();
        table.row([
            Plain.of(format!("{}:{}", provider.file, provider.line)),
            Plain.of(name),
            Plain.of(methods.join(", ")),
            guard_cell(provider.guard),
        ]);
    }
    table
}

fn describe(method: &Method) -> &'static str {
    match method {
        Method::DataToken => "a data source's token",
        Method::EphemeralToken => "an ephemeral token",
        Method::Token => "a token",
        Method::Ekstoken => "ekstoken",
        Method::AwsCli => "aws",
        Method::Authenticator => "aws-iam-authenticator",
        Method::OtherCommand => "another command",
        Method::ClientKey => "a client key",
        Method::Password => "a password",
        Method::Kubeconfig => "a kubeconfig",
        Method::Environment => "its environment",
        Method::Unknown => "unknown",
    }
}

fn guard_cell(guard: Guarding) -> Cell {
    match guard {
        Guarding::Guarded => Good.of("yes"),
        Guarding::JobVariables => Warning.of("only if the job's variables declare a role"),
        Guarding::Unknown => Warning.of("unknown"),
        Guarding::Unguarded => Bad.of("no"),
    }
}

fn summary(report: &CheckedSource, diagnostics: &[Diagnostic]) -> String {
    let providers = report.providers.iter();
    let guarded = providers.filter(|it| it.guard == Guarding::Guarded).count();
    let levels = diagnostics.iter().map(|diagnostic| diagnostic.rule.level);
    let warnings = levels.filter(|level| *level == Level::Warning).count();
    let mut summary = format!(
        "{} in {}, {guarded} guarded: {}, {}",
        counted(report.providers.len(), "provider"),
        counted(report.files, "file"),
        counted(diagnostics.len() - warnings, "finding"),
        counted(warnings, "warning"),
    );
    if !report.unreadable.is_empty() {
        summary += &format!(", {} not read", counted(report.unreadable.len(), "file"));
    }
    summary + "."
}
