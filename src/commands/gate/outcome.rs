//! All that one run of a gate found.

use std::io::Write;
use std::path::{MAIN_SEPARATOR, Path};

use ekstoken_base::error::{Kind, Result};
use ekstoken_base::os::env::Environment;
use ekstoken_base::text::{counted, printable};
use ekstoken_edit::user_file::canonical_name;
use ekstoken_terraform::finding::{Finding, Level};
use serde::Serialize;

use crate::table::{Table, Tone, write_paragraph};

pub struct GateOutcome {
    /// With the warnings.
    pub findings: Vec<Finding>,
    pub unread: Vec<Finding>,
    pub waived: usize,
    pub excluded: usize,
}

/// It does not depend on `--fail-on`, or on warnings.
#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub enum GateVerdict {
    Clean,
    Found,
    /// Some file could not be read, whatever the others hold.
    Failed,
}

impl GateOutcome {
    pub fn verdict(&self) -> GateVerdict {
        if !self.unread.is_empty() {
            GateVerdict::Failed
        } else if self.findings.iter().all(Finding::is_warning) {
            GateVerdict::Clean
        } else {
            GateVerdict::Found
        }
    }

    /// Such as "1 finding, 0 warnings, 2 waived".
    pub fn counts(&self) -> String {
        let warnings = self
            .findings
            .iter()
            .filter(|finding| finding.is_warning())
            .count();
        let mut counts = vec![
            counted(self.findings.len() - warnings, "finding"),
            counted(warnings, "warning"),
        ];
        let others = [
            (self.waived, format!("{} waived", self.waived)),
            (self.excluded, counted(self.excluded, "path") + " excluded"),
            (
                self.unread.len(),
                counted(self.unread.len(), "file") + " not read",
            ),
        ];
        counts.extend(
            others
                .into_iter()
                .filter(|(count, _)| *count > 0)
                .map(|(_, words)| words),
        );
        counts.join(", ")
    }

    /// Fails with the worst finding at `threshold` or worse, or else with a file that was not read.
    pub fn result(&self, threshold: Level, describe: fn(&Finding) -> String) -> Result<()> {
        let failing: Vec<&Finding> = self
            .findings
            .iter()
            .filter(|it| it.rule.level <= threshold)
            .collect();
        if let Some(worst) = failing.iter().min_by_key(|finding| finding.rule.level) {
            let mut cause = describe(worst);
            if failing.len() > 1 {
                cause += &format!(" (and {} more)", failing.len() - 1);
            }
            if !self.unread.is_empty() {
                cause += &format!("; {} could not be read", counted(self.unread.len(), "file"));
            }
            return Err(Kind::Finding.error(cause, worst.remedy));
        }
        let Some((first, others)) = self.unread.split_first() else {
            return Ok(());
        };
        let mut cause = first.message.clone();
        if !others.is_empty() {
            cause += &format!(", and {} more could not be read", others.len());
        }
        Err(Kind::Input.error(cause, first.remedy))
    }
}

pub fn sentences(finding: &Finding) -> String {
    format!("{}. {}.", finding.message, finding.remedy)
}

pub fn write_finding(finding: &Finding, out: &mut dyn Write) -> Result<()> {
    let tone = if finding.is_warning() {
        Tone::Warning
    } else {
        Tone::Bad
    };
    let rule = format!("{} ({})", finding.rule.name, finding.rule.level.as_str());
    let mut heading = Table::default();
    heading.field(&finding.location.file_and_line(), tone.of(rule));
    heading.write(out)?;
    write_paragraph(&format!("{}.", printable(&finding.message)), 2, out)?;
    Ok(write_paragraph(&format!("{}.", finding.remedy), 2, out)?)
}

/// A finding's file, as seen from the repository's root when GitHub says where that is.
pub(super) fn repository_path(finding: &Finding, env: &Environment) -> String {
    let file = Path::new(finding.location.file.as_deref().unwrap_or_default());
    let workspace = env
        .path("GITHUB_WORKSPACE")
        .and_then(|folder| folder.canonicalize().ok());
    let real = canonical_name(file);
    let inside = workspace.and_then(|folder| real.strip_prefix(folder).ok());
    inside
        .unwrap_or(file)
        .to_string_lossy()
        .replace(MAIN_SEPARATOR, "/")
}
