//! GitHub Actions' workflow commands, which annotate the lines of a pull request.

use std::io::Write;

use ekstoken_base::error::Result;
use ekstoken_base::os::env::Environment;
use ekstoken_base::text::printable;

use super::outcome::repository_path;
use super::{GateOutcome, sentences};

/// Writes one annotation to a line, and nothing when there is nothing to report.
pub fn write_github(outcome: &GateOutcome, env: &Environment, out: &mut dyn Write) -> Result<()> {
    for finding in outcome.findings.iter().chain(&outcome.unread) {
        let command = if finding.is_warning() {
            "warning"
        } else {
            "error"
        };
        let file = escape_property(&repository_path(finding, env));
        let line = finding
            .location
            .line
            .map_or(String::new(), |line| format!(",line={line}"));
        let message = escape_message(&sentences(finding));
        writeln!(
            out,
            "::{command} file={file}{line},title=ekstoken {}::{message}",
            finding.rule.name
        )?;
    }
    Ok(())
}

fn escape_message(text: &str) -> String {
    let escaped = text
        .replace('%', "%25")
        .replace('\r', "%0D")
        .replace('\n', "%0A");
    printable(&escaped).into_owned()
}

fn escape_property(text: &str) -> String {
    escape_message(text).replace(':', "%3A").replace(',', "%2C")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_start_another_command() {
        assert_eq!(escape_message("5%\r\n::a,b"), "5%25%0D%0A::a,b");
        assert_eq!(escape_property("5%\n::a,b"), "5%25%0A%3A%3Aa%2Cb");
    }
}
