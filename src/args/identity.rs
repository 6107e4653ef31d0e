//! The arguments of the commands that sign in, or report on an identity.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::Args;
use ekstoken_args::Options;
use ekstoken_base::names::{ClusterName, ProfileName, Region, SsoSessionName};
use ekstoken_base::time::Timeout;
use ekstoken_broker::StartUrl;
use secrecy::SecretString;

#[derive(Args, Clone)]
pub struct Target {
    /// Take the options from this kubeconfig context
    #[arg(long, value_name = "NAME")]
    pub context: Option<String>,

    /// The kubeconfig to read. Without --context, its current context is used
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,

    #[command(flatten)]
    pub options: Options,
}

#[derive(Args)]
pub struct Credentials {
    /// Print the secret key and session token even to a terminal
    #[arg(long)]
    pub show_secrets: bool,

    #[command(flatten)]
    pub target: Target,
}

#[derive(Args)]
pub struct Exec {
    #[command(flatten)]
    pub target: Target,

    /// The command to run [default: your shell]
    #[arg(last = true, value_name = "COMMAND")]
    pub command: Vec<OsString>,
}

#[derive(Args)]
pub struct Doctor {
    /// Show every check on a terminal too, and not only the verdict
    #[arg(long)]
    pub verbose: bool,

    #[command(flatten)]
    pub target: Target,
}

#[derive(Args, Clone)]
pub struct Login {
    /// Sign in again even if the session is still good
    #[arg(long)]
    pub force: bool,

    /// Print an address and a code, and open no browser
    #[arg(long)]
    pub no_browser: bool,

    /// Sign in to SSO with a code, which a browser on any device can confirm
    #[arg(long)]
    pub use_device_code: bool,

    /// Sign in at this access portal, and save it as --sso-session
    #[arg(long, value_name = "URL", requires = "sso_session")]
    #[arg(help_heading = "SSO")]
    pub sso_start_url: Option<StartUrl>,

    /// The region of that portal, unless its URL has one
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

#[derive(Args)]
pub struct Inspect {
    /// A token or an ExecCredential. `-` reads stdin, which keeps it out of the process list
    /// [default: a piped stdin]
    pub token: Option<SecretString>,

    /// Ask STS whose token it is, as the cluster of this name would
    #[arg(short = 'i', long, visible_alias = "cluster-id", value_name = "NAME")]
    pub cluster_name: Option<ClusterName>,

    #[command(flatten)]
    pub reporting: Reporting,

    /// The AWS profile whose endpoint and CA settings apply. Its credentials are not used
    #[arg(long, value_name = "NAME", help_heading = "Asking STS")]
    pub profile: Option<ProfileName>,

    /// Give up after this long [env: EKSTOKEN_TIMEOUT] [default: 20]
    #[arg(long, value_name = "SECONDS", help_heading = "Asking STS")]
    pub timeout: Option<Timeout>,

    /// Trust these certificate authorities [env: AWS_CA_BUNDLE]
    #[arg(long, value_name = "FILE", help_heading = "Asking STS")]
    pub ca_bundle: Option<PathBuf>,
}

#[derive(Args)]
pub struct Reporting {
    /// Print the report as text or as JSON
    #[arg(
        short = 'o',
        long,
        value_enum,
        value_name = "FORMAT",
        default_value = "text",
        ignore_case = true
    )]
    pub output: ReportFormat,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum ReportFormat {
    Text,
    Json,
}
