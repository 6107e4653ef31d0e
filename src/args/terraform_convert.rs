//! The arguments of `terraform convert`.

use std::path::PathBuf;

use clap::Args;
use ekstoken_args::{GuardOptions, Program};

#[derive(Args)]
pub struct TerraformConvert {
    /// Folders, which are searched to any depth, or files
    #[arg(value_name = "PATH", default_value = ".")]
    pub paths: Vec<PathBuf>,

    /// Show the diff, with possible secrets masked, and change nothing
    #[arg(long)]
    pub dry_run: bool,

    /// Where providers find ekstoken, if it is not on PATH
    #[arg(long, value_name = "PATH", default_value = "ekstoken")]
    pub command: Program,

    #[command(flatten)]
    pub guard: GuardOptions,
}
