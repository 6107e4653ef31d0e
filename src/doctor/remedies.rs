//! The commands that let an identity into a cluster, or give it rights there.

use super::access_entry::{AccessEntry, AuthenticationMode};
use super::target::ResolvedCluster;
use crate::aws::iam::{Identity, RoleArn};
use crate::base::names::Region;
use crate::base::text::shell_word;

pub struct AccessRemedies<'a> {
    pub cluster: &'a ResolvedCluster,
    pub region: Option<&'a Region>,
}

impl AccessRemedies<'_> {
    /// How to let an identity in. `given_role` is its role as the user wrote it, path included.
    pub fn admit(&self, identity: &Identity, given_role: Option<&RoleArn>) -> String {
        let who = identity.canonical_arn();
        if AuthenticationMode::of(self.cluster) == Some(AuthenticationMode::ConfigMap) {
            return format!(
                "Add {who} to aws-auth, or set the mode to API_AND_CONFIG_MAP and create an \
                 access entry"
            );
        }
        let (arn, caveat) = match given_role {
            Some(role) => (role.to_string(), ""),
            None if identity.role_arn().is_some() => {
                (who, ", adding the role's path if it has one")
            }
            None => (who, ""),
        };
        let command = self.command("create-access-entry", &arn);
        format!("Run `{command}`{caveat}, then associate an access policy")
    }

    /// How to give an identity the rights of an access policy.
    pub fn grant(&self, policy: &str, entry: Option<&AccessEntry>) -> String {
        let (Some(entry), Some(cluster_arn)) = (entry, self.cluster.arn()) else {
            return grant_in_words(policy);
        };
        let command = self.command("associate-access-policy", &entry.principal.to_string());
        let partition = cluster_arn.partition;
        let policy_arn = format!("arn:{partition}:eks::aws:cluster-access-policy/{policy}");
        format!("Run `{command} --policy-arn {policy_arn} --access-scope type=cluster`")
    }

    fn command(&self, verb: &str, principal: &str) -> String {
        let mut command = format!("aws eks {verb}");
        if let Some(region) = self.region {
            command += &format!(" --region {region}");
        }
        let name = shell_word(self.cluster.name.as_str());
        let principal = shell_word(principal);
        format!("{command} --cluster-name {name} --principal-arn {principal}")
    }
}

/// How to give the rights of an access policy to an identity whose entry is not known.
pub fn grant_in_words(policy: &str) -> String {
    format!("Give it {policy} through an access entry, or the same rights through RBAC")
}
