//! The arguments of `inspect`.

use std::path::PathBuf;

use clap::Args;
use ekstoken_base::names::{ClusterName, ProfileName};
use ekstoken_base::time::Timeout;
use secrecy::SecretString;

use super::reporting::Reporting;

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
