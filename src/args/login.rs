//! The arguments of `login` and `logout`.

use std::path::PathBuf;

use clap::Args;
use ekstoken_base::names::{ProfileName, Region, SsoSessionName};
use ekstoken_base::time::Timeout;
use ekstoken_broker::StartUrl;

use super::target::Target;

#[derive(Args)]
pub struct Login {
    /// Sign in again even if the session is still good
    #[arg(long)]
    pub force: bool,

    /// Print the SSO address and a device code, without opening a browser
    #[arg(long)]
    pub no_browser: bool,

    /// Sign in to SSO with a code, which a browser on any device can confirm
    #[arg(long)]
    pub use_device_code: bool,

    /// First add --sso-session to the AWS config, with this access portal
    #[arg(long, value_name = "URL", requires_all = ["sso_session", "sso_region"])]
    #[arg(help_heading = "SSO")]
    pub sso_start_url: Option<StartUrl>,

    /// The region of that access portal
    #[arg(long, value_name = "REGION", requires = "sso_start_url")]
    #[arg(help_heading = "SSO")]
    pub sso_region: Option<Region>,

    #[command(flatten)]
    pub target: Target,
}

#[derive(Args)]
pub struct Logout {
    /// End only the sign-in of this [sso-session]
    #[arg(long, value_name = "NAME", conflicts_with = "profile")]
    pub sso_session: Option<SsoSessionName>,

    /// End only the sign-in that this profile uses
    #[arg(long, value_name = "NAME")]
    pub profile: Option<ProfileName>,

    /// Give up on a call after this long (20 s) [env: EKSTOKEN_TIMEOUT]
    #[arg(long, value_name = "SECONDS")]
    pub timeout: Option<Timeout>,

    /// Trust these certificate authorities for calls to AWS [env: AWS_CA_BUNDLE]
    #[arg(long, value_name = "FILE")]
    pub ca_bundle: Option<PathBuf>,
}
