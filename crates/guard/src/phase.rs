//! The phases of a Terraform run.

use std::fmt;
use std::str::FromStr;

/// One of the two stages of a pipeline, as `--phase` names them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    Plan,
    Apply,
}

impl FromStr for Stage {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.to_ascii_lowercase().as_str() {
            "plan" => Ok(Self::Plan),
            "apply" => Ok(Self::Apply),
            _ => Err("the phase is plan or apply".to_owned()),
        }
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Phase::from(*self).fmt(f)
    }
}

/// What is known about the stage that this run belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    /// There is no signal, as under plain kubectl.
    None,
    Plan,
    Apply,
    /// Terraform is running, but it is not known to be planning.
    Unknown,
}

impl From<Stage> for Phase {
    fn from(stage: Stage) -> Self {
        match stage {
            Stage::Plan => Self::Plan,
            Stage::Apply => Self::Apply,
        }
    }
}

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::None => "none",
            Self::Plan => "plan",
            Self::Apply => "apply",
            Self::Unknown => "unknown",
        })
    }
}
