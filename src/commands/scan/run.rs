//! Scanning the paths, and deciding how the command ends.

use std::io::Write;
use std::path::PathBuf;

use ekstoken_base::error::{Error, Result};
use ekstoken_base::iam::RolePattern;
use ekstoken_base::os::host::Host;
use ekstoken_base::os::terminal;
use ekstoken_base::table::write_json;
use ekstoken_terraform::diagnostic::Level;
use ekstoken_terraform::scan;

use super::report::{FileReport, STDIN, ScanReport};
use super::text::write_text;
use crate::args::{GateFormat, Scan};
use crate::commands::diagnostics::{gate_failure, write_github, write_sarif};

/// Scans every path and writes the report. It goes on past a file that cannot be scanned, and
/// fails at the end.
pub fn run(scan: &Scan, host: &Host, out: &mut dyn Write) -> Result<()> {
    let mut plan_roles = host.env.list("EKSTOKEN_PLAN_ROLE")?;
    plan_roles.extend(scan.plan_role.iter().cloned());
    let report = ScanReport::new(scan_all(&scan.paths, &plan_roles));
    let files = &report.files;
    match scan.gate.output {
        GateFormat::Json => write_json(&report, out)?,
        GateFormat::Sarif => write_sarif(&report.diagnostics(), &report.unread(), out)?,
        GateFormat::Github => write_github(&report.diagnostics(), &report.unread(), out)?,
        // When the only file cannot be scanned, the line on stderr says it all.
        GateFormat::Text if files.len() == 1 && files[0].error.is_some() => {}
        GateFormat::Text => write_text(files, host.clock.now(), out)?,
    }
    match gate_error(files, scan.gate.fail_on.level()).or_else(|| unscanned_error(files)) {
        Some(error) => Err(error),
        None => Ok(()),
    }
}

fn scan_all(paths: &[PathBuf], plan_roles: &[RolePattern]) -> Vec<FileReport> {
    let mut files: Vec<FileReport> = Vec::new();
    for path in paths {
        if path.as_os_str() == STDIN {
            let result = scan::stream(terminal::stdin(), plan_roles);
            files.push(FileReport::new(path, result));
        } else if path.is_dir() {
            for (path, result) in scan::folder(path, plan_roles) {
                files.push(FileReport::new(&path, result));
            }
        } else {
            files.push(FileReport::new(path, scan::file(path, plan_roles)));
        }
    }
    files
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

/// The error that names the worst thing that fails at `threshold`, with a count of the others.
fn gate_error(files: &[FileReport], threshold: Level) -> Option<Error> {
    let mut failing = Vec::new();
    for file in files {
        // A token that is not listed may be a replayed one.
        let lacks_findings = file.truncated && !file.findings.is_empty();
        let remarks = file.remarks();
        failing.extend(remarks.filter(|it| lacks_findings || it.rule.level.fails_at(threshold)));
    }
    let worst = failing.iter().min_by_key(|remark| remark.rule.level)?;
    let unread = files.iter().filter(|file| file.error.is_some()).count();
    Some(gate_failure(
        &worst.message,
        worst.remedy,
        failing.len() - 1,
        unread,
    ))
}
