//! What is being asked for, once flags, variables and files have been merged.

use crate::aws::Origin;
use crate::aws::iam::RoleArn;
use crate::base::error::{Kind, Result};
use crate::base::names::{ClusterName, Endpoint, ExternalId, SessionDuration, SessionName};
use crate::base::switch::Switch;
use crate::broker::{BrokerOptions, OidcSource};
use crate::guard::{Guard, GuardFlags};
use crate::kube::namespace::Namespace;
use crate::os::host::Host;

#[derive(Clone, Debug)]
pub struct Request {
    pub cluster: Option<ClusterName>,
    /// The role of `--role-arn` or of the authenticator's file.
    pub role: Option<(RoleArn, Origin)>,
    /// The role of the authenticator's `DEFAULT_ROLE`, which gives way to a pair.
    pub default_role: Option<RoleArn>,
    /// The roles to assume on the way to the one that signs, in order.
    pub via: Vec<(RoleArn, Origin)>,
    pub external_id: Option<ExternalId>,
    pub session_name: Option<SessionName>,
    pub forward_session_name: bool,
    pub duration: Option<SessionDuration>,
    pub oidc: Option<(OidcSource, Origin)>,
    pub oidc_audience: Option<String>,
    /// Whether `token` may have a person sign in to SSO.
    pub auto_login: Switch,
    pub guard_flags: GuardFlags,
    pub verification: Verification,
    pub token_url: Option<Endpoint>,
    pub token_only: bool,
    pub broker: BrokerOptions,
}

/// Whether the cluster is asked about a token before the reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VerifyMode {
    /// `--verify`: anything but a good answer is a failure.
    Strict,
    /// Only for the helm provider, briefly, and only a certain no is a failure.
    Default,
    /// `--verify=false`.
    Off,
}

/// Where and how the cluster is asked about a token.
#[derive(Clone, Debug)]
pub struct Verification {
    pub mode: VerifyMode,
    pub server: Option<Endpoint>,
    /// The server's certificate authority: PEM, in base64.
    pub ca_data: Option<String>,
    /// Where the identity must be able to read Helm's releases.
    pub namespaces: Vec<Namespace>,
    /// `--endpoint-url`, where EKS is asked for the server.
    pub endpoint_url: Option<Endpoint>,
}

impl Request {
    pub fn required_cluster(&self) -> Result<&ClusterName> {
        self.cluster
            .as_ref()
            .ok_or_else(|| Kind::Usage.error("no cluster is named", "Add --cluster-name NAME"))
    }

    #[expect(
        clippy::disallowed_methods,
        reason = "every guard is made here, so none can miss the user's flags"
    )]
    pub fn guard<'a>(&self, host: &'a Host) -> Result<Guard<'a>> {
        Guard::new(&self.guard_flags, host)
    }
}
