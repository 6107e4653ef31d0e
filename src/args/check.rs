//! The arguments of `terraform check`.

use std::path::PathBuf;

use clap::Args;

use super::gate::Gate;

#[derive(Args)]
pub struct CheckArgs {
    /// A folder to search, or a .tf, .tofu or Terragrunt file
    #[arg(value_name = "PATH", default_value = ".")]
    pub paths: Vec<PathBuf>,

    #[command(flatten)]
    pub gate: Gate,
}
