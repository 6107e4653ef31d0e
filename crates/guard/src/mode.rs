//! Whether the guard refuses, or only says that it would.

use std::str::FromStr;

use ekstoken_base::error::Result;

use crate::job::Job;

const VARIABLE: &str = "EKSTOKEN_GUARD";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Enforce,
    Warn,
}

impl Mode {
    /// Only the job can relax the guard. A module's own value would be replayed from a saved plan.
    pub(super) fn of(job: &Job) -> Result<Self> {
        match job.own().parsed(VARIABLE)? {
            Some(Self::Warn) if !job.is_set_by_module(VARIABLE) => Ok(Self::Warn),
            _ => Ok(Self::Enforce),
        }
    }
}

impl FromStr for Mode {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        match text.to_ascii_lowercase().as_str() {
            "enforce" => Ok(Self::Enforce),
            "warn" => Ok(Self::Warn),
            _ => Err("it is enforce or warn".to_owned()),
        }
    }
}
