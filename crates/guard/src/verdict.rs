//! How a request for access ended, as `whoami` and the audit log name it.

use ekstoken_base::error::{Error, Kind};
use serde::Serialize;

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Allowed,
    Refused,
    /// Allowed only because the guard is not enforcing.
    WouldRefuse,
    /// Something other than the guard stood in the way.
    #[default]
    Failed,
}

impl Verdict {
    /// A success may carry the refusal that the guard held back.
    pub fn of(outcome: Result<Option<&Error>, &Error>) -> Self {
        match outcome {
            Ok(None) => Self::Allowed,
            Ok(Some(_)) => Self::WouldRefuse,
            Err(error) if error.kind == Kind::Refused => Self::Refused,
            Err(_) => Self::Failed,
        }
    }
}
