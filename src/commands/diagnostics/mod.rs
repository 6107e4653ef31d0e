//! Writing diagnostics for the programs that show them beside the source.

mod github;
mod sarif;

pub use self::github::write_github;
pub use self::sarif::write_sarif;
use ekstoken_base::error::{Error, Kind};
use ekstoken_base::text::counted;

/// The error of a gate, which names its worst finding. A finding outranks a file that was not read.
pub fn gate_failure(
    worst: &str,
    remedy: &str,
    other_findings: usize,
    unread_files: usize,
) -> Error {
    let mut cause = worst.to_owned();
    if other_findings > 0 {
        cause += &format!(" (and {other_findings} more)");
    }
    if unread_files > 0 {
        cause += &format!("; {} could not be read", counted(unread_files, "file"));
    }
    Kind::Finding.error(cause, remedy)
}
