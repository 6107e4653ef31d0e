//! The arguments of `scan`.

use std::path::PathBuf;

use clap::Args;

use super::reporting::Reporting;

#[derive(Args)]
pub struct Scan {
    /// A saved plan, `show -json` output, a state file, a folder to search for those, or `-`
    /// for stdin
    #[arg(value_name = "PATH", required = true)]
    pub paths: Vec<PathBuf>,

    #[command(flatten)]
    pub reporting: Reporting,
}
