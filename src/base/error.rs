//! The one failure type: what happened, what to do about it, and the exit code.

use std::fmt;

use crate::base::text::printable;

pub type Result<T> = std::result::Result<T, Error>;

/// The kinds of failure. The numbers are the exit codes, and are a public contract.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Internal = 1,
    Usage = 2,
    Input = 3,
    NoCredentials = 4,
    SignIn = 5,
    Rejected = 6,
    Unreachable = 7,
    Refused = 10,
    /// `doctor`, `inspect` or `scan` found a problem.
    Finding = 11,
}

impl Kind {
    /// Both parts are sentences without their full stop. Neither may hold a secret.
    pub fn error(self, cause: impl Into<String>, remedy: impl Into<String>) -> Error {
        Error {
            kind: self,
            cause: cause.into(),
            remedy: remedy.into(),
            aws_code: None,
            is_certificate_fault: false,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub kind: Kind,
    pub cause: String,
    pub remedy: String,
    /// The error code in AWS's reply, when AWS is the one that said no.
    pub aws_code: Option<String>,
    /// A server was reached, but its certificate was not trusted.
    pub is_certificate_fault: bool,
}

impl Error {
    pub fn internal(cause: impl fmt::Display) -> Self {
        Kind::Internal.error(
            format!("internal fault: {cause}"),
            "Please report this as a bug",
        )
    }

    pub fn exit_code(&self) -> u8 {
        self.kind as u8
    }

    pub fn is_access_denied(&self) -> bool {
        matches!(
            self.aws_code.as_deref(),
            Some("AccessDenied" | "AccessDeniedException")
        )
    }
}

/// For `?` on writes to the output stream. Files that we read get their own messages.
impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Kind::Internal.error(
            format!("cannot write the output: {error}"),
            "Check the file or pipe that it goes to",
        )
    }
}

/// Always one line, whatever the user's text in it holds.
impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}. {}.",
            printable(self.cause.trim_end_matches('.')),
            printable(&self.remedy)
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_is_one_line() {
        let error = Kind::Input.error("no profile a\nb\x1b[2J.", "Add it");
        assert_eq!(error.to_string(), "no profile a\\nb\\u{1b}[2J. Add it.");
    }
}
