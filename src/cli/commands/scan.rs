//! `scan`: the gate against tokens frozen into saved plans and state.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};

use chrono::{DateTime, Utc};
use serde::Serialize;

use crate::base::error::{Error, Kind, Result};
use crate::base::table::Tone::{Bad, Good, Label, Plain, Warning};
use crate::base::table::{Table, write_json};
use crate::base::time::moment;
use crate::cli::args::ReportFormat;
use crate::cli::args::Scan;
use crate::os::host::Host;
use crate::os::terminal;
use crate::terraform::hcl::{Block, Expression, exec_attributes};
use crate::terraform::scan::{
    self, Effect, FileKind, Finding, ScanResult, ScannedFile, without_tokens,
};

/// The path that stands for standard input.
const STDIN: &str = "-";

/// The JSON report. Its fields are a public contract.
#[derive(Serialize)]
struct ScanReport {
    verdict: ScanVerdict,
    files: Vec<FileReport>,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum ScanVerdict {
    Clean,
    Found,
    /// Some file could not be scanned, whatever the others hold.
    Failed,
}

#[derive(Default, Serialize)]
struct FileReport {
    path: String,
    format: Option<FileKind>,
    findings: Vec<FindingReport>,
    truncated: bool,
    #[serde(serialize_with = "as_message")]
    error: Option<Error>,
}

#[derive(Serialize)]
struct FindingReport {
    #[serde(flatten)]
    finding: Finding,
    /// The `exec` block to use in place of the token.
    exec: String,
}

fn as_message<S: serde::Serializer>(
    error: &Option<Error>,
    serializer: S,
) -> std::result::Result<S::Ok, S::Error> {
    error.as_ref().map(Error::to_string).serialize(serializer)
}

/// Scans every path and writes the report. It goes on past a file that cannot be scanned, and
/// fails at the end.
pub fn run(scan: &Scan, host: &Host, out: &mut dyn Write) -> Result<()> {
    let files = scan_all(&scan.paths);
    let (verdict, result) = if let Some(error) = unscanned_error(&files) {
        (ScanVerdict::Failed, Err(error))
    } else if let Some(error) = findings_error(&files) {
        (ScanVerdict::Found, Err(error))
    } else {
        (ScanVerdict::Clean, Ok(()))
    };
    match scan.reporting.output {
        ReportFormat::Json => write_json(&ScanReport { verdict, files }, out)?,
        // When the only file cannot be scanned, the line on stderr says it all.
        ReportFormat::Text if files.len() == 1 && files[0].error.is_some() => {}
        ReportFormat::Text => write_text(&files, host.clock.now(), out)?,
    }
    result
}

fn scan_all(paths: &[PathBuf]) -> Vec<FileReport> {
    let mut files: Vec<FileReport> = Vec::new();
    for path in paths {
        if path.as_os_str() == STDIN {
            files.push(FileReport::new(path, scan::stream(terminal::stdin())));
        } else if path.is_dir() {
            for (path, result) in scan::folder(path) {
                files.push(FileReport::new(&path, result));
            }
        } else {
            files.push(FileReport::new(path, scan::file(path)));
        }
    }
    files
}

impl FileReport {
    fn new(path: &Path, result: ScanResult<ScannedFile>) -> Self {
        let mut report = Self {
            path: without_tokens(&path.to_string_lossy()),
            ..Self::default()
        };
        match result {
            Ok(scanned) => {
                report.format = Some(scanned.kind);
                report.truncated = scanned.truncated;
                for finding in scanned.findings {
                    let exec = exec_block(&finding);
                    report.findings.push(FindingReport { finding, exec });
                }
            }
            Err(error) => report.error = Some(error.into_error(report.name())),
        }
        report
    }

    /// What messages call the file.
    fn name(&self) -> &str {
        if self.path == STDIN {
            "stdin"
        } else {
            &self.path
        }
    }
}

fn exec_block(finding: &Finding) -> String {
    let cluster = match &finding.cluster {
        Some(cluster) => cluster.as_str(),
        None => "CLUSTER_NAME",
    };
    let mut args: Vec<String> = vec!["token".into(), "--cluster-name".into(), cluster.into()];
    if let Some(region) = &finding.region {
        args.extend(["--region".into(), region.to_string()]);
    }
    let literals = args.iter().map(|arg| Expression::text(arg)).collect();
    let block = Block::new("exec", exec_attributes("ekstoken", literals));
    block.to_string().trim_end().to_owned()
}

/// The error of the first file that could not be scanned, with a count of the others.
fn unscanned_error(files: &[FileReport]) -> Option<Error> {
    let mut errors = files.iter().filter_map(|file| file.error.as_ref());
    let mut first = errors.next()?.clone();
    let more = errors.count();
    if more > 0 {
        first.cause = format!("{}, and {more} more could not be scanned", first.cause);
    }
    Some(first)
}

/// The error that names the worst finding, with a count of the others.
fn findings_error(files: &[FileReport]) -> Option<Error> {
    let findings = all_findings(files);
    let (name, worst) = findings
        .iter()
        .min_by_key(|(_, report)| report.finding.effect)?;
    let address = &worst.finding.address;
    let others = match findings.len() - 1 {
        0 => String::new(),
        more => format!(" (and {more} more)"),
    };
    Some(match worst.finding.effect {
        Effect::Replayed => Kind::Finding.error(
            format!("an apply of {name} would replay the token frozen in {address}{others}"),
            "Give the provider an exec block in place of the token, and plan again",
        ),
        Effect::Stored => Kind::Finding.error(
            format!("{name} stores a token in {address}{others}"),
            "Give the provider an exec block in place of the token; \
             an apply then drops it from the state",
        ),
    })
}

/// Every finding, with the name of its file.
fn all_findings(files: &[FileReport]) -> Vec<(&str, &FindingReport)> {
    let mut findings: Vec<(&str, &FindingReport)> = Vec::new();
    for file in files {
        for report in &file.findings {
            findings.push((file.name(), report));
        }
    }
    findings
}

fn write_text(files: &[FileReport], now: DateTime<Utc>, out: &mut dyn Write) -> Result<()> {
    summary_table(files).write(out)?;
    let findings = all_findings(files);
    if findings.is_empty() {
        return Ok(());
    }
    writeln!(out)?;
    findings_table(&findings, now).write(out)?;
    writeln!(
        out,
        "\nRemove what supplies the token, and put this in the provider block in place of `token`:"
    )?;
    for block in exec_blocks(&findings) {
        writeln!(out, "\n{block}")?;
    }
    writeln!(
        out,
        "\nhelm 3.x writes `exec = {{`. \
         `ekstoken snippet` prints whole provider blocks, with the guard."
    )?;
    Ok(())
}

fn summary_table(files: &[FileReport]) -> Table {
    let mut table = Table::default();
    for file in files {
        let summary = match (&file.error, file.findings.len()) {
            (Some(error), _) => Bad.of(format!("not scanned: {error}")),
            (None, 0) => Good.of("clean"),
            (None, count) if file.truncated => {
                Bad.of(format!("more findings than the {count} listed"))
            }
            (None, 1) => Bad.of("1 finding"),
            (None, count) => Bad.of(format!("{count} findings")),
        };
        table.field(file.name(), summary);
    }
    table
}

fn findings_table(findings: &[(&str, &FindingReport)], now: DateTime<Utc>) -> Table {
    let mut table = Table::default();
    table.row(["FILE", "ADDRESS", "EFFECT", "EXPIRES"].map(|heading| Label.of(heading)));
    for (name, FindingReport { finding, .. }) in findings {
        let effect = match finding.effect {
            Effect::Replayed => Bad.of("replayed at apply"),
            Effect::Stored => Warning.of("only stored"),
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
fn exec_blocks<'a>(findings: &[(&str, &'a FindingReport)]) -> BTreeSet<&'a str> {
    let mut named: BTreeSet<&str> = BTreeSet::new();
    let mut unnamed: BTreeSet<&str> = BTreeSet::new();
    for (_, report) in findings {
        if report.finding.cluster.is_some() {
            named.insert(&report.exec);
        } else {
            unnamed.insert(&report.exec);
        }
    }
    if named.is_empty() { unnamed } else { named }
}
