//! What `scan` and `terraform check` report, in the form that SARIF and annotations need.

use serde::Serialize;

/// How bad a diagnostic is. The worst sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// An apply would use the planner's identity.
    Replayed,
    /// A credential is kept in a plan or a state, and no apply would use it.
    Stored,
    /// Nothing is known to be frozen, but something is unguarded or could not be followed.
    Warning,
}

impl Level {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Replayed => "replayed",
            Self::Stored => "stored",
            Self::Warning => "warning",
        }
    }

    /// Whether this level fails a run with `--fail-on threshold`: it is that level or a worse one.
    pub fn fails_at(self, threshold: Self) -> bool {
        self <= threshold
    }
}

/// A kind of diagnostic. Its name is a public contract.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rule {
    /// In lower case with hyphens, such as `frozen-token`.
    pub name: &'static str,
    pub level: Level,
    /// One sentence without its full stop, true of every diagnostic of the rule.
    pub summary: &'static str,
}

/// One place that breaks a rule. The message and the remedy are sentences without their full
/// stops, and neither may hold a secret.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Diagnostic {
    pub file: String,
    /// Counted from 1. A file that is not text has none.
    pub line: Option<usize>,
    pub rule: Rule,
    pub message: String,
    pub remedy: String,
}

impl Diagnostic {
    /// Such as `main.tf:12`.
    pub fn place(&self) -> String {
        match self.line {
            Some(line) => format!("{}:{line}", self.file),
            None => self.file.clone(),
        }
    }
}

/// A file that could not be read, and so is not known to be clean.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Unread {
    pub file: String,
    pub line: Option<usize>,
    /// The whole message, with its remedy.
    pub error: String,
}
