//! The commands that let an identity into a cluster, or give it rights there.

use std::collections::BTreeSet;

use ekstoken_base::iam::{Identity, RoleArn};
use ekstoken_base::names::Region;
use ekstoken_base::text::shell_word;

use crate::access_entry::{AccessEntry, AuthenticationMode};
use crate::target::ResolvedCluster;

const SSO_PATH: &str = "aws-reserved/sso.amazonaws.com";

/// The access policies that remedies name, from the least to the most.
#[derive(Clone, Copy)]
pub enum EksPolicy {
    View,
    AdminView,
    Edit,
}

/// Where a policy is to apply.
pub enum Reach {
    Cluster,
    Namespaces(Vec<String>),
}

pub struct PolicyGrant {
    pub policy: EksPolicy,
    pub reach: Reach,
}

impl EksPolicy {
    pub fn name(self) -> &'static str {
        match self {
            Self::View => "AmazonEKSViewPolicy",
            Self::AdminView => "AmazonEKSAdminViewPolicy",
            Self::Edit => "AmazonEKSEditPolicy",
        }
    }
}

impl PolicyGrant {
    /// How to make the grant to an identity whose entry is not known.
    pub fn in_words(&self) -> String {
        let policy = self.policy.name();
        let place = match &self.reach {
            Reach::Cluster => "on the cluster".to_owned(),
            Reach::Namespaces(names) => format!("in namespace {}", names.join(" and ")),
        };
        format!("Give it {policy} {place} through an access entry, or the same rights through RBAC")
    }

    /// The value of `--access-scope`. An entry has each policy only once, so this also covers the
    /// places where the entry has the policy already.
    fn access_scope(&self, entry: &AccessEntry) -> String {
        const WHOLE_CLUSTER: &str = "type=cluster";
        let Reach::Namespaces(wanted) = &self.reach else {
            return WHOLE_CLUSTER.to_owned();
        };
        let mut namespaces: BTreeSet<&String> = wanted.iter().collect();
        let mut policies = entry.policies.iter().flatten();
        if let Some(held) = policies.find(|held| held.name() == self.policy.name()) {
            if held.namespaces().is_empty() {
                return WHOLE_CLUSTER.to_owned();
            }
            namespaces.extend(held.namespaces());
        }
        let words: Vec<_> = namespaces.iter().map(|name| shell_word(name)).collect();
        format!("type=namespace,namespaces={}", words.join(","))
    }
}

pub struct AccessRemedies<'a> {
    pub cluster: &'a ResolvedCluster,
    pub region: Option<&'a Region>,
    /// The region of the access portal that the identity came from.
    pub sso_region: Option<Region>,
}

impl AccessRemedies<'_> {
    /// How to let an identity in. `given_role` is its role as the user wrote it, path included.
    pub fn admit(&self, identity: &Identity, given_role: Option<&RoleArn>) -> String {
        let who = identity.canonical_arn();
        if AuthenticationMode::of(self.cluster) == Some(AuthenticationMode::ConfigMap) {
            return format!(
                "If it is meant to have access, have an administrator of the cluster add {who} \
                 to aws-auth"
            );
        }
        let principal = match given_role {
            Some(role) => shell_word(role.as_str()).into_owned(),
            None => match self.principal_with_path(identity) {
                Some(principal) => principal,
                None => {
                    return format!(
                        "Ask an administrator of the cluster for an access entry for {who}, \
                         under its full ARN with any path"
                    );
                }
            },
        };
        let command = self.command("create-access-entry", &principal);
        format!(
            "{} `{command}`, if it is meant to have access. That gives it no rights yet",
            self.administrator()
        )
    }

    /// EKS wants a role's path, which STS leaves out. This is a word for a shell, or `None` if
    /// the role is in another account, where the cluster's administrator cannot look it up.
    fn principal_with_path(&self, identity: &Identity) -> Option<String> {
        let arn = identity.canonical_arn();
        let Some((start, name)) = arn.split_once(":role/") else {
            return Some(shell_word(&arn).into_owned());
        };
        Some(
            match self.sso_region.as_ref().filter(|_| identity.is_sso_role()) {
                Some(region) if *region == Region::us_east_1() => {
                    format!("{start}:role/{SSO_PATH}/{name}")
                }
                Some(region) => format!("{start}:role/{SSO_PATH}/{region}/{name}"),
                None if self
                    .cluster
                    .arn()
                    .is_none_or(|cluster| cluster.account == identity.account()) =>
                {
                    format!(
                        "\"$(aws iam get-role --role-name {} --query Role.Arn --output text)\"",
                        shell_word(name)
                    )
                }
                None => return None,
            },
        )
    }

    fn administrator(&self) -> String {
        match self.cluster.arn() {
            Some(arn) => format!("Have an administrator of account {} run", arn.account),
            None => "Have an administrator of the cluster's account run".to_owned(),
        }
    }

    /// How to give an identity the rights of an access policy.
    pub fn grant(&self, grant: &PolicyGrant, entry: Option<&AccessEntry>) -> String {
        let (Some(entry), Some(cluster_arn)) = (entry, self.cluster.arn()) else {
            return grant.in_words();
        };
        let command = self.command(
            "associate-access-policy",
            &shell_word(&entry.principal.to_string()),
        );
        let partition = cluster_arn.partition;
        let policy = grant.policy.name();
        let policy_arn = format!("arn:{partition}:eks::aws:cluster-access-policy/{policy}");
        let scope = grant.access_scope(entry);
        let caveat = match (&grant.reach, &entry.policies) {
            (Reach::Namespaces(_), None) => ", adding any namespaces where it has that policy",
            _ => "",
        };
        format!(
            "{} `{command} --policy-arn {policy_arn} --access-scope {scope}`{caveat}",
            self.administrator()
        )
    }

    fn command(&self, verb: &str, principal: &str) -> String {
        let mut command = format!("aws eks {verb}");
        if let Some(region) = self.region {
            command += &format!(" --region {region}");
        }
        let name = shell_word(self.cluster.name.as_str());
        format!("{command} --cluster-name {name} --principal-arn {principal}")
    }
}
