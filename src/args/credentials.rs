//! The arguments of `credentials`.

use clap::Args;
use ekstoken_args::Options;

#[derive(Args)]
pub struct CredentialsArgs {
    /// Print the secret key and session token even to a terminal
    #[arg(long)]
    pub show_secrets: bool,

    #[command(flatten)]
    pub options: Options,
}
