//! What is being asked for, once flags, variables and files have been merged.

use ekstoken_args::{OidcSource, Options};
use ekstoken_base::error::{Kind, Result};
use ekstoken_base::iam::RoleArn;
use ekstoken_base::names::{ClusterName, Endpoint, ExternalId, SessionName};
use ekstoken_base::os::host::Host;
use ekstoken_base::switch::Switch;
use ekstoken_guard::{Guard, GuardFlags};

use crate::BrokerOptions;
use crate::aws::Origin;

#[derive(Clone, Debug)]
pub struct Request {
    /// The flags as they were given. The other fields are those that a variable or a file can set.
    pub options: Options,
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
    pub oidc: Option<(OidcSource, Origin)>,
    /// Whether `token` may have a person sign in to SSO.
    pub auto_login: Switch,
    pub guard_flags: GuardFlags,
    pub verify_mode: VerifyMode,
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

impl Request {
    pub fn endpoint_url(&self) -> Option<&Endpoint> {
        self.options.network.endpoint_url.as_ref()
    }

    pub fn token_url(&self) -> Option<&Endpoint> {
        self.options.network.token_url.as_ref()
    }
    pub fn required_cluster(&self) -> Result<&ClusterName> {
        self.cluster
            .as_ref()
            .ok_or_else(|| Kind::Usage.error("no cluster is named", "Add --cluster-name NAME"))
    }

    pub fn guard<'a>(&self, host: &'a Host) -> Result<Guard<'a>> {
        Guard::new(&self.guard_flags, host)
    }
}
