//! GitHub Actions' workflow commands, which annotate the lines of a pull request.

use std::io::Write;
use std::path::MAIN_SEPARATOR;

use ekstoken_base::error::Result;
use ekstoken_base::text::printable;
use ekstoken_terraform::diagnostic::{Diagnostic, Level, Unread};

/// Writes one annotation to a line, and nothing when there is nothing to report.
pub fn write_github(
    diagnostics: &[Diagnostic],
    unread: &[Unread],
    out: &mut dyn Write,
) -> Result<()> {
    for diagnostic in diagnostics {
        let command = match diagnostic.rule.level {
            Level::Replayed | Level::Stored => "error",
            Level::Warning => "warning",
        };
        let properties = properties(&diagnostic.file, diagnostic.line, diagnostic.rule.name);
        let message = escape_message(&format!("{}. {}.", diagnostic.message, diagnostic.remedy));
        writeln!(out, "::{command} {properties}::{message}")?;
    }
    for file in unread {
        let properties = properties(&file.file, file.line, "not read");
        writeln!(out, "::error {properties}::{}", escape_message(&file.error))?;
    }
    Ok(())
}

fn properties(file: &str, line: Option<usize>, title: &str) -> String {
    let file = escape_property(&file.replace(MAIN_SEPARATOR, "/"));
    match line {
        Some(line) => format!("file={file},line={line},title=ekstoken {title}"),
        None => format!("file={file},title=ekstoken {title}"),
    }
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
