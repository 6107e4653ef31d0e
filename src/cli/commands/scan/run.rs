//! Scanning the paths, and deciding how the command ends.

use std::io::Write;
use std::path::PathBuf;

use super::report::{FileReport, STDIN, ScanReport};
use super::text::write_text;
use crate::base::error::{Error, Kind, Result};
use crate::base::table::write_json;
use crate::cli::args::{GateFormat, Scan};
use crate::cli::commands::diagnostics::{write_github, write_sarif};
use crate::cli::exec_entry;
use crate::kube::config::ExecEntry;
use crate::os::host::Host;
use crate::os::terminal;
use crate::terraform::diagnostic::Level;
use crate::terraform::scan::{self, Foresight, TokenArguments};

/// Scans every path and writes the report. It goes on past a file that cannot be scanned, and
/// fails at the end.
pub fn run(scan: &Scan, host: &Host, out: &mut dyn Write) -> Result<()> {
    let mut plan_roles = host.env.list("EKSTOKEN_PLAN_ROLE")?;
    plan_roles.extend(scan.plan_role.iter().cloned());
    let foresight = Foresight {
        plan_roles,
        read_arguments,
    };
    let report = ScanReport::new(scan_all(&scan.paths, &foresight));
    let files = &report.files;
    match scan.gate.output {
        GateFormat::Json => write_json(&report, out)?,
        GateFormat::Sarif => write_sarif(&report.diagnostics(), &report.unread(), out)?,
        GateFormat::Github => write_github(&report.diagnostics(), &report.unread(), out)?,
        // When the only file cannot be scanned, the line on stderr says it all.
        GateFormat::Text if files.len() == 1 && files[0].error.is_some() => {}
        GateFormat::Text => write_text(files, host.clock.now(), out)?,
    }
    match unscanned_error(files).or_else(|| gate_error(files, scan.gate.fail_on.level())) {
        Some(error) => Err(error),
        None => Ok(()),
    }
}

fn read_arguments(entry: &ExecEntry) -> Option<TokenArguments> {
    let (options, _dialect) = exec_entry::options(entry).ok()?;
    Some(TokenArguments {
        role: options.identity.role_arn,
        profile: options.identity.profile,
        plan_roles: options.guard.plan_role,
        apply_roles: options.guard.apply_role,
    })
}

fn scan_all(paths: &[PathBuf], foresight: &Foresight) -> Vec<FileReport> {
    let mut files: Vec<FileReport> = Vec::new();
    for path in paths {
        if path.as_os_str() == STDIN {
            let result = scan::stream(terminal::stdin(), foresight);
            files.push(FileReport::new(path, result));
        } else if path.is_dir() {
            for (path, result) in scan::folder(path, foresight) {
                files.push(FileReport::new(&path, result));
            }
        } else {
            files.push(FileReport::new(path, scan::file(path, foresight)));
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
    let others = match failing.len() - 1 {
        0 => String::new(),
        more => format!(" (and {more} more)"),
    };
    Some(Kind::Finding.error(format!("{}{others}", worst.message), worst.remedy))
}
