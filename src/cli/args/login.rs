//! The arguments of `login`.

use clap::Args;

use super::options::Options;

#[derive(Args)]
pub struct Login {
    /// Sign in again even if the session is still good
    #[arg(long)]
    pub force: bool,

    /// Print the SSO address without opening a browser
    #[arg(long)]
    pub no_browser: bool,

    #[command(flatten)]
    pub options: Options,
}
