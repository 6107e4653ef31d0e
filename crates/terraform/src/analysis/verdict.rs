//! What is said of one provider.

use std::collections::BTreeSet;

use ekstoken_base::redact::redacted;
use ekstoken_entry::TokenProgram;
use serde::Serialize;

use super::run::Signing;
use crate::finding::{Finding, Location};
use crate::source::{ProviderBlock, ProviderKind};

pub struct Verdict {
    /// Plan JSON has none.
    pub block: Option<ProviderBlock>,
    pub record: ProviderRecord,
    pub findings: Vec<Finding>,
    /// Where the data sources are declared whose tokens it takes.
    pub(super) lookups: Vec<Location>,
}

/// How a provider authenticates. Its fields are a public contract.
#[derive(Clone, Debug, Serialize)]
pub struct ProviderRecord {
    pub file: Option<String>,
    pub line: Option<usize>,
    pub kind: ProviderKind,
    pub name: String,
    pub alias: Option<String>,
    /// More than one when it has several, or when a condition chooses.
    pub methods: BTreeSet<Method>,
    /// That of the weakest method.
    pub guard: Guarding,
    pub plan: Signing,
    pub apply: Signing,
}

impl ProviderRecord {
    /// The record of a provider with an address such as `module.a.provider.helm.east`, before any
    /// of its logins is taken in.
    pub(super) fn new(address: &str, kind: &ProviderKind, location: Location) -> Self {
        let (_, local) = address.rsplit_once("provider.").unwrap_or_default();
        let mut names = local.split('.').map(redacted);
        Self {
            file: location.file,
            line: location.line,
            kind: kind.clone(),
            name: names.next().unwrap_or_default(),
            alias: names.next(),
            methods: BTreeSet::new(),
            guard: Guarding::NotEks,
            plan: Signing::default(),
            apply: Signing::default(),
        }
    }

    /// Takes in the same block as another caller or tool loads it.
    pub(crate) fn merge(&mut self, other: &Self) {
        self.methods.extend(&other.methods);
        self.guard = self.guard.min(other.guard);
        self.plan = Signing::shared_by([&self.plan, &other.plan]);
        self.apply = Signing::shared_by([&self.apply, &other.apply]);
    }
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
