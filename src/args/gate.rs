//! The options of the commands that gate a pipeline: `scan` and `terraform check`.

use clap::{Args, ValueEnum};
use ekstoken_terraform::diagnostic::Level;

#[derive(Args)]
pub struct Gate {
    /// Print the report as text, JSON, SARIF or GitHub annotations
    #[arg(short = 'o', long, value_enum, value_name = "FORMAT")]
    #[arg(ignore_case = true, default_value = "text")]
    pub output: GateFormat,

    /// The mildest level that exits 11
    #[arg(long, value_enum, value_name = "LEVEL", ignore_case = true)]
    #[arg(default_value = "stored")]
    pub fail_on: FailOn,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum GateFormat {
    Text,
    Json,
    Sarif,
    Github,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum FailOn {
    Replayed,
    Stored,
    Warning,
}

impl FailOn {
    pub fn level(self) -> Level {
        match self {
            Self::Replayed => Level::Replayed,
            Self::Stored => Level::Stored,
            Self::Warning => Level::Warning,
        }
    }
}
