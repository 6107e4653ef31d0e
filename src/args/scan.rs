//! The arguments of `scan`.

use std::path::PathBuf;

use clap::Args;
use ekstoken_base::iam::RolePattern;

use super::gate::Gate;

#[derive(Args)]
pub struct Scan {
    /// A saved plan, `show -json` output, a state file, a folder to search for those, or `-`
    /// for stdin
    #[arg(value_name = "PATH", required = true)]
    pub paths: Vec<PathBuf>,

    /// A role that must not sign the apply [env: EKSTOKEN_PLAN_ROLE]
    #[arg(long, value_name = "ROLE")]
    pub plan_role: Vec<RolePattern>,

    #[command(flatten)]
    pub gate: Gate,
}
