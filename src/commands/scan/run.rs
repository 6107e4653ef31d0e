//! Scanning the paths, and deciding how the command ends.

use std::io::Write;
use std::path::Path;

use ekstoken_base::error::Result;
use ekstoken_base::os::host::Host;
use ekstoken_base::os::terminal;
use ekstoken_terraform::analysis::Pipeline;
use ekstoken_terraform::finding::Level;
use ekstoken_terraform::scan;
use ekstoken_terraform::source::Exclusion;

use super::report::{FileReport, STDIN, ScanReport};
use super::text::write_text;
use crate::args::{GateFormat, Scan};
use crate::commands::gate::{GateOutcome, write_github, write_sarif};
use crate::table::write_json;

/// Scans every path and writes the report. It goes on past a file that cannot be scanned, and
/// fails at the end.
pub fn run(scan: &Scan, host: &Host, out: &mut dyn Write) -> Result<()> {
    let mut pipeline = Pipeline::new(&scan.gate.plan_role, &host.env)?;
    pipeline.allowed_deletions = scan.allow_deleted.clone();
    let mut excluded: usize = 0;
    let mut is_excluded = |path: &Path| {
        let is_excluded = Exclusion::any_covers(&scan.gate.exclude, path);
        excluded += usize::from(is_excluded);
        is_excluded
    };
    let mut files: Vec<FileReport> = Vec::new();
    for path in &scan.paths {
        if path.as_os_str() == STDIN {
            files.push(FileReport::new(
                path,
                scan::stream(terminal::stdin(), &pipeline),
            ));
        } else if path.is_dir() {
            let results = scan::folder(path, &pipeline, &mut is_excluded).into_iter();
            files.extend(results.map(|(path, result)| FileReport::new(&path, result)));
        } else if !is_excluded(path) {
            files.push(FileReport::new(path, scan::file(path, &pipeline)));
        }
    }
    let outcome = GateOutcome {
        findings: files.iter().flat_map(FileReport::at_each_place).collect(),
        unread: files.iter().filter_map(|file| file.error.clone()).collect(),
        waived: files.iter().map(|file| file.waived).sum(),
        excluded,
    };
    match scan.gate.output {
        GateFormat::Json => write_json(&ScanReport::new(&files, &outcome), out)?,
        GateFormat::Sarif => write_sarif(&outcome, &host.env, out)?,
        GateFormat::Github => write_github(&outcome, &host.env, out)?,
        // When the only file cannot be scanned, the line on stderr says it all.
        GateFormat::Text if files.len() == 1 && outcome.unread.len() == 1 => {}
        GateFormat::Text => write_text(&files, &outcome, host.clock.now(), out)?,
    }
    // A token that is not listed may be a replayed one.
    let lacks_findings = files
        .iter()
        .any(|file| file.truncated && !file.findings.is_empty());
    let threshold = if lacks_findings {
        Level::Warning
    } else {
        scan.gate.fail_on.level()
    };
    outcome.result(threshold, |finding| finding.message.clone())
}
