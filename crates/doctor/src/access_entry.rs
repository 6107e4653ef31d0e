//! A cluster's authentication mode, and an identity's access entry, as EKS reports them.

use ekstoken_base::iam::Identity;
use serde::{Deserialize, Serialize};

use crate::check::{CheckResult, Status};
use crate::lookup::{EksLookup, LookupError};
use crate::target::ResolvedCluster;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AuthenticationMode {
    ConfigMap,
    ApiAndConfigMap,
    Api,
}

#[derive(Clone)]
pub struct AccessEntry {
    /// The entry's ARN, which includes a role's path.
    pub principal: Identity,
    /// `None` when they could not be read.
    pub policies: Option<Vec<AccessPolicy>>,
    /// `None` when they could not be read.
    pub details: Option<EntryDetails>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct EntryDetails {
    r#type: Option<String>,
    #[serde(default)]
    pub kubernetes_groups: Vec<String>,
}

impl AccessEntry {
    /// Every type but STANDARD is for nodes.
    /// <https://docs.aws.amazon.com/eks/latest/userguide/creating-access-entries.html>
    pub fn is_for_nodes(&self) -> bool {
        let kind = self.details.as_ref().and_then(|it| it.r#type.as_deref());
        kind.is_some_and(|kind| kind != "STANDARD")
    }
}

#[derive(Clone, Deserialize, Serialize)]
pub struct AccessPolicy {
    #[serde(rename(deserialize = "policyArn"))]
    arn: String,
    #[serde(rename(deserialize = "accessScope"))]
    scope: AccessScope,
}

#[derive(Clone, Deserialize, Serialize)]
struct AccessScope {
    r#type: String,
    namespaces: Option<Vec<String>>,
}

/// The result of searching for an identity's access entry.
pub enum EntrySearch {
    Exists(AccessEntry),
    Absent,
    /// The entries could not be listed, for this reason.
    Unknown(CheckResult),
}

impl AuthenticationMode {
    /// `None` when EKS has not described the cluster, or names a mode that is not known here.
    pub fn of(cluster: &ResolvedCluster) -> Option<Self> {
        match cluster.authentication_mode() {
            Some("API") => Some(Self::Api),
            Some("API_AND_CONFIG_MAP") => Some(Self::ApiAndConfigMap),
            Some("CONFIG_MAP") => Some(Self::ConfigMap),
            None if cluster.description.is_some() => Some(Self::ConfigMap),
            _ => None,
        }
    }

    pub fn explanation(self) -> String {
        let meaning = match self {
            Self::ConfigMap => "CONFIG_MAP: only aws-auth counts, and access entries do not",
            Self::ApiAndConfigMap => "API_AND_CONFIG_MAP: an access entry counts, else aws-auth",
            Self::Api => "API: only access entries count, and aws-auth does not",
        };
        format!("the authentication mode is {meaning}")
    }
}

impl AccessPolicy {
    pub fn name(&self) -> &str {
        self.arn.rsplit('/').next().unwrap_or_default()
    }

    /// Whether it lets its holder change workloads.
    pub fn allows_writing(&self) -> bool {
        matches!(
            self.name(),
            "AmazonEKSEditPolicy" | "AmazonEKSAdminPolicy" | "AmazonEKSClusterAdminPolicy"
        )
    }

    /// A namespace in a policy's scope may end in `*`.
    pub fn covers(&self, namespace: &str) -> bool {
        let matches = |listed: &String| match listed.strip_suffix('*') {
            Some(start) => namespace.starts_with(start),
            None => listed == namespace,
        };
        self.namespaces().is_empty() || self.namespaces().iter().any(matches)
    }

    /// Its name, and where it applies.
    pub fn describe(&self) -> String {
        match self.namespaces() {
            [] => format!("{} on the cluster", self.name()),
            namespaces => format!("{} in {}", self.name(), namespaces.join(", ")),
        }
    }

    /// The namespaces that it applies in. The list is empty if it applies to the whole cluster.
    pub fn namespaces(&self) -> &[String] {
        self.scope.namespaces.as_deref().unwrap_or_default()
    }
}

/// Lists the entries to find this identity's, because an entry's ARN has the role's path and the
/// ARN from STS does not.
pub fn search(identity: &Identity, cluster: &ResolvedCluster, lookup: &EksLookup) -> EntrySearch {
    match AuthenticationMode::of(cluster) {
        Some(AuthenticationMode::ConfigMap) => return EntrySearch::Absent,
        Some(_) => {}
        None => {
            let detail = "needs the cluster's authentication mode, from EKS";
            return EntrySearch::Unknown(CheckResult::blocked(detail));
        }
    }
    let path = ["clusters", cluster.name.as_str(), "access-entries"];
    let listed = lookup.ask(|eks| eks.list::<String>("ListAccessEntries", &path, "accessEntries"));
    let arns = match listed {
        Ok(arns) => arns,
        Err(LookupError::NotAsked(result)) => return EntrySearch::Unknown(result),
        Err(LookupError::Failed(error)) => {
            return EntrySearch::Unknown(CheckResult::from(error).with_status(Status::NotRun));
        }
    };
    for arn in arns {
        if let Ok(principal) = arn.parse::<Identity>()
            && identity.is_same_principal(&principal)
        {
            let policies = list_policies(&principal, cluster, lookup);
            let path = ["clusters", cluster.name.as_str(), "access-entries", &arn];
            let details = lookup.ask(|eks| eks.get("DescribeAccessEntry", &path, "accessEntry"));
            return EntrySearch::Exists(AccessEntry {
                principal,
                policies,
                details: details.ok(),
            });
        }
    }
    EntrySearch::Absent
}

fn list_policies(
    principal: &Identity,
    cluster: &ResolvedCluster,
    lookup: &EksLookup,
) -> Option<Vec<AccessPolicy>> {
    let name = cluster.name.as_str();
    let arn = principal.to_string();
    let path = ["clusters", name, "access-entries", &arn, "access-policies"];
    let operation = "ListAssociatedAccessPolicies";
    let policies = lookup.ask(|eks| eks.list(operation, &path, "associatedAccessPolicies"));
    policies.ok()
}
