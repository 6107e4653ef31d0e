//! The one failure type: what happened, what to do about it, and the exit code.

use std::fmt;

use crate::text::displayable;

pub type Result<T, E = Error> = std::result::Result<T, E>;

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
    /// `doctor`, `inspect`, `scan` or `terraform check` found a problem.
    Finding = 11,
}

impl Kind {
    /// The kind of failure that another run of ekstoken reported with this exit code.
    pub fn from_exit_code(code: i32) -> Option<Self> {
        let kinds = [
            Self::Usage,
            Self::Input,
            Self::NoCredentials,
            Self::SignIn,
            Self::Rejected,
            Self::Unreachable,
            Self::Refused,
        ];
        kinds.into_iter().find(|&kind| kind as i32 == code)
    }

    /// Makes an error of this kind. The cause and the remedy are sentences without their full
    /// stops, and neither may hold a secret.
    pub fn error(self, cause: impl Into<String>, remedy: impl Into<String>) -> Error {
        Error {
            kind: self,
            cause: cause.into(),
            remedy: remedy.into(),
            aws: None,
            is_certificate_fault: false,
            refused_identity: None,
        }
    }
}

/// The status and code of an error reply from AWS.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AwsError {
    pub status: u16,
    /// Such as `AccessDenied`. A reply from a proxy or a load balancer has none.
    pub code: Option<String>,
}

/// Shows the code, or the status if there is no code.
impl fmt::Display for AwsError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.code {
            Some(code) => f.write_str(code),
            None => write!(f, "HTTP {}", self.status),
        }
    }
}

/// A failure, in the form in which the user is told of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub kind: Kind,
    pub cause: String,
    pub remedy: String,
    /// Set when the failure is an error reply from AWS.
    pub aws: Option<AwsError>,
    /// A server was reached, but its certificate was not trusted.
    pub is_certificate_fault: bool,
    /// The role or user that the guard refused.
    pub refused_identity: Option<Box<str>>,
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

    /// The code in AWS's reply, if the failure is such a reply and it has one.
    pub fn aws_code(&self) -> Option<&str> {
        self.aws.as_ref()?.code.as_deref()
    }

    /// Whether AWS knows the caller, and does not allow it the action.
    pub fn is_access_denied(&self) -> bool {
        matches!(
            self.aws_code(),
            Some("AccessDenied" | "AccessDeniedException")
        )
    }

    /// Whether AWS does not know the keys, or says that they have expired.
    pub fn rejects_keys(&self) -> bool {
        let code = self.aws_code().unwrap_or_default();
        code.starts_with("ExpiredToken")
            || code.contains("Signature")
            || matches!(code, "InvalidClientTokenId" | "UnrecognizedClientException")
    }

    /// Whether AWS says that the thing asked about does not exist.
    pub fn is_not_found(&self) -> bool {
        self.aws_code() == Some("ResourceNotFoundException")
    }

    /// Whether the SSO portal says that the person lacks the role in an account.
    pub fn is_role_unassigned(&self) -> bool {
        self.aws_code() == Some("ForbiddenException") || self.is_not_found()
    }

    /// Whether AWS does not accept the bearer token that it was given.
    pub fn is_unauthorized(&self) -> bool {
        self.aws.as_ref().is_some_and(|reply| match &reply.code {
            Some(code) => code == "UnauthorizedException",
            None => reply.status == 401,
        })
    }

    /// Whether AWS's reply may mean that the credentials themselves are no good. An outage or a
    /// denied action says nothing against them.
    pub fn may_be_bad_credentials(&self) -> bool {
        self.aws.is_some() && self.kind != Kind::Unreachable && !self.is_access_denied()
    }
}

/// For `?` on writes to the output stream. A file that cannot be read gets its own message.
impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Kind::Internal.error(
            format!("cannot write the output: {error}"),
            "Check the file or pipe that it goes to",
        )
    }
}

/// Writes one line, with any control characters in the user's text escaped.
impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}. {}.",
            displayable(self.cause.trim_end_matches('.')),
            displayable(&self.remedy)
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
