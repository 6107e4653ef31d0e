//! What is said of one provider, and what the job says of the roles.

use std::collections::BTreeSet;

use ekstoken_base::error::Result;
use ekstoken_base::iam::RolePattern;
use ekstoken_base::os::env::Environment;
use ekstoken_entry::TokenProgram;
use serde::Serialize;

use crate::finding::{Finding, Location};
use crate::source::ProviderBlock;

/// The variables that give a provider a credential, which beats its `exec`.
const CREDENTIAL_VARIABLES: [&str; 3] = ["KUBE_TOKEN", "KUBE_CLIENT_KEY_DATA", "KUBE_PASSWORD"];
const KUBECONFIG_VARIABLES: [&str; 2] = ["KUBE_CONFIG_PATH", "KUBE_CONFIG_PATHS"];

/// What the job that runs a gate says about its apply.
#[derive(Default)]
pub struct Pipeline {
    /// Those of `--plan-role`.
    pub(super) given_roles: Vec<RolePattern>,
    /// Those that the job's own variable declares to every provider's guard.
    pub(super) job_roles: Vec<RolePattern>,
    pub(super) credential_variable: Option<&'static str>,
    pub(super) kubeconfig_variable: Option<&'static str>,
}

impl Pipeline {
    pub fn new(plan_roles: &[RolePattern], env: &Environment) -> Result<Self> {
        Ok(Self {
            given_roles: plan_roles.to_vec(),
            job_roles: env.list("EKSTOKEN_PLAN_ROLE")?,
            credential_variable: env.first(&CREDENTIAL_VARIABLES).map(|(name, _)| name),
            kubeconfig_variable: env.first(&KUBECONFIG_VARIABLES).map(|(name, _)| name),
        })
    }
}

pub struct Verdict {
    /// Plan JSON has none.
    pub block: Option<ProviderBlock>,
    /// More than one when it has several, or when a condition chooses.
    pub methods: BTreeSet<Method>,
    /// That of the weakest method.
    pub guard: Guarding,
    pub findings: Vec<Finding>,
    /// Where the data sources are declared whose tokens it takes.
    pub(super) lookups: Vec<Location>,
}

/// A way to authenticate. The names in JSON are a public contract.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    /// A token from `data "aws_eks_cluster_auth"`.
    DataToken,
    EphemeralToken,
    /// A token from anywhere else.
    Token,
    Ekstoken,
    AwsCli,
    Authenticator,
    OtherCommand,
    ClientKey,
    Password,
    Kubeconfig,
    /// The provider's `KUBE_` variables, or a pod's service account.
    Environment,
    Unknown,
}

impl From<TokenProgram> for Method {
    fn from(program: TokenProgram) -> Self {
        match program {
            TokenProgram::Ekstoken => Self::Ekstoken,
            TokenProgram::AwsCli => Self::AwsCli,
            TokenProgram::Authenticator => Self::Authenticator,
        }
    }
}

/// Whether the guard judges a provider's identity. The weakest sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Guarding {
    Unguarded,
    Unknown,
    /// It runs ekstoken and declares no role, so it is guarded only if the job declares one.
    JobVariables,
    Guarded,
    /// It is plainly for another kind of cluster.
    NotEks,
}
