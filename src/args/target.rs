//! The arguments of `whoami` and `doctor`, which can also take their options from a kubeconfig.

use std::path::PathBuf;

use clap::Args;
use ekstoken_args::Options;

#[derive(Args, Clone)]
pub struct Target {
    /// Take the options from this kubeconfig context's exec entry
    #[arg(long, value_name = "NAME")]
    pub context: Option<String>,

    /// The kubeconfig to read. Without --context, its current context is used
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,

    #[command(flatten)]
    pub options: Options,
}
