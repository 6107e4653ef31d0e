//! How a cluster turns an IAM identity into a Kubernetes user, and why it does not.

use serde::{Deserialize, Serialize};

use super::aws_auth::{AwsAuth, Listing};
use super::cluster::Found;
use super::lookup::{Lookup, LookupError};
use super::outcome::{Cause, Outcome, Status};
use crate::aws::iam::{Identity, RoleArn};
use crate::base::text::shell_word;

const AUTHENTICATOR_LOG: &str =
    "Turn on the cluster's authenticator log, which gives the reason for each rejection";

#[derive(Deserialize, Serialize)]
pub struct AccessPolicy {
    #[serde(rename(deserialize = "policyArn"))]
    arn: String,
    #[serde(rename(deserialize = "accessScope"))]
    scope: Scope,
}

#[derive(Deserialize, Serialize)]
struct Scope {
    r#type: String,
    namespaces: Option<Vec<String>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    ConfigMap,
    Both,
    Api,
}

enum Entry {
    Exists(Identity),
    Absent,
    /// With why it could not be looked up.
    Unknown(Outcome),
}

pub struct Mapping<'a> {
    identity: &'a Identity,
    given: Option<RoleArn>,
    cluster: &'a Found,
    lookup: &'a Lookup<'a>,
    mode: Option<Mode>,
    entry: Entry,
    pub policies: Option<Vec<AccessPolicy>>,
}

impl AccessPolicy {
    pub fn name(&self) -> &str {
        self.arn.rsplit('/').next().unwrap_or_default()
    }

    /// Empty for the whole cluster.
    pub fn namespaces(&self) -> &[String] {
        self.scope.namespaces.as_deref().unwrap_or_default()
    }
}

impl Mode {
    fn of(cluster: &Found) -> Option<Self> {
        let config = cluster.described.as_ref()?.access_config.as_ref();
        match config.and_then(|config| config.authentication_mode.as_deref()) {
            Some("API") => Some(Self::Api),
            Some("API_AND_CONFIG_MAP") => Some(Self::Both),
            Some("CONFIG_MAP") | None => Some(Self::ConfigMap),
            Some(_) => None,
        }
    }

    fn explained(self) -> &'static str {
        match self {
            Self::ConfigMap => {
                "the authentication mode is CONFIG_MAP: only aws-auth counts, and access entries do not"
            }
            Self::Both => {
                "the authentication mode is API_AND_CONFIG_MAP: an access entry counts, else aws-auth"
            }
            Self::Api => {
                "the authentication mode is API: only access entries count, and aws-auth does not"
            }
        }
    }
}

impl<'a> Mapping<'a> {
    /// `given` is the identity's role as the user wrote it.
    pub fn look_up(
        identity: &'a Identity,
        given: Option<RoleArn>,
        cluster: &'a Found,
        lookup: &'a Lookup<'a>,
    ) -> Self {
        let (mode, name) = (Mode::of(cluster), cluster.name.as_str());
        // An entry's ARN has the role's path and STS's has none, so it must be searched for.
        let search = || match lookup.ask(|eks| {
            eks.list::<String>(
                "ListAccessEntries",
                &["clusters", name, "access-entries"],
                "accessEntries",
            )
        }) {
            Ok(arns) => (arns.iter().filter_map(|arn| arn.parse().ok()))
                .find(|entry| identity.is_same_principal(entry))
                .map_or(Entry::Absent, Entry::Exists),
            Err(LookupError::NotAsked(outcome)) => Entry::Unknown(outcome),
            Err(LookupError::Failed(error)) => {
                Entry::Unknown(Outcome::from(error).counted_as(Status::NotRun))
            }
        };
        let entry = match mode {
            Some(Mode::ConfigMap) => Entry::Absent,
            Some(_) => search(),
            None => Entry::Unknown(Outcome::blocked(
                "needs the cluster's authentication mode, from EKS",
            )),
        };
        let mut mapping = Self {
            identity,
            given,
            cluster,
            lookup,
            mode,
            entry,
            policies: None,
        };
        mapping.policies = mapping.entry().and_then(|entry| {
            let path = [
                "clusters",
                name,
                "access-entries",
                &entry.to_string(),
                "access-policies",
            ];
            lookup
                .ask(|eks| {
                    eks.list(
                        "ListAssociatedAccessPolicies",
                        &path,
                        "associatedAccessPolicies",
                    )
                })
                .ok()
        });
        mapping
    }

    pub fn entry(&self) -> Option<&Identity> {
        if let Entry::Exists(entry) = &self.entry {
            Some(entry)
        } else {
            None
        }
    }

    pub fn of_accepted(&self) -> Outcome {
        let describe = |policy: &AccessPolicy| match policy.namespaces() {
            [] => format!("{} on the cluster", policy.name()),
            namespaces => format!("{} in {}", policy.name(), namespaces.join(", ")),
        };
        match &self.entry {
            Entry::Unknown(outcome) => outcome.clone(),
            Entry::Absent => {
                Outcome::ok("no access entry: aws-auth lists it, or it created the cluster")
            }
            Entry::Exists(entry) => Outcome::ok(format!("the access entry for {entry}")).noting(
                match self.policies.as_deref() {
                    None => vec![
                        "its policies were not read, which takes eks:ListAssociatedAccessPolicies"
                            .to_owned(),
                    ],
                    Some([]) => {
                        vec!["it has no access policy, so only RBAC gives it rights".to_owned()]
                    }
                    Some(policies) => policies.iter().map(describe).collect(),
                },
            ),
        }
    }

    /// `aws_auth` is `None` where nobody at hand could read it.
    pub fn of_rejected(&self, aws_auth: Option<&AwsAuth>) -> Outcome {
        let who = self.identity.canonical_arn();
        let is_api_only = self.mode == Some(Mode::Api);
        let outcome = match (&self.entry, aws_auth.map(|map| map.listing(self.identity))) {
            (Entry::Exists(entry), _) => Cause::StaleAccessEntry.fails(
                format!("{entry} has an access entry, but one stops working when its role or user is created again"),
                "If the entry is only seconds old, wait; otherwise delete it and create it again",
            ),
            (Entry::Absent, Some(Ok(Listing::Exact | Listing::Misspelled(_)))) if is_api_only => Cause::AwsAuthIgnored
                .fails(
                    format!("{who} is in aws-auth, which this cluster ignores, and has no access entry"),
                    self.admit(),
                ),
            (Entry::Absent, _) if is_api_only => {
                Cause::NoAccessEntry.fails(format!("{who} has no access entry"), self.admit()).noting([self.creator()])
            }
            (_, Some(Ok(Listing::Misspelled(listed)))) if !is_api_only => Cause::AwsAuthPath.fails(
                format!("aws-auth lists {listed}, but the cluster looks up {who}: STS leaves out a role's path"),
                format!("In aws-auth, write it as {who}"),
            ),
            (_, Some(Err(error))) if !is_api_only => Cause::AwsAuthBroken
                .fails(error.cause, "Correct it with `kubectl -n kube-system edit configmap aws-auth`"),
            (Entry::Unknown(outcome), _) => {
                let usual = format!("the usual cause is that neither an access entry nor aws-auth has {who}");
                outcome.clone().noting([usual, self.creator()]).noting(self.path().filter(|_| !is_api_only))
            }
            (Entry::Absent, Some(Ok(Listing::Exact))) => {
                Cause::Unauthorized.fails(format!("aws-auth lists {who}, and yet it is rejected"), AUTHENTICATOR_LOG)
            }
            (Entry::Absent, listing) => self.unmapped(listing.is_some()),
        };
        outcome.noting(self.mode.map(|mode| mode.explained().to_owned()))
    }

    fn unmapped(&self, is_aws_auth_read: bool) -> Outcome {
        let who = self.identity.canonical_arn();
        let no_entry = if self.mode == Some(Mode::Both) {
            "has no access entry, and "
        } else {
            ""
        };
        let outcome = match is_aws_auth_read {
            true => Cause::NotInAwsAuth.fails(format!("{who} {no_entry}is not in aws-auth"), self.admit()),
            false => Cause::NotMapped
                .fails(
                    format!("{who} {no_entry}seems not to be in aws-auth, which no identity here can read"),
                    self.admit(),
                )
                .noting(self.path()),
        };
        outcome.noting([self.creator()])
    }

    /// The role's ARN, if the user gave it with a path.
    fn with_path(&self) -> Option<&RoleArn> {
        self.given
            .as_ref()
            .filter(|role| role.as_str().matches('/').count() > 1)
    }

    fn path(&self) -> Option<String> {
        let pathless = self.identity.role_arn()?;
        Some(match self.with_path() {
            Some(given) => format!(
                "this role has a path, and aws-auth must list it as {pathless}, not as {given}"
            ),
            None => "aws-auth must list a role without its path, and SSO roles always have one"
                .to_owned(),
        })
    }

    fn creator(&self) -> String {
        let config = self
            .cluster
            .described
            .as_ref()
            .and_then(|cluster| cluster.access_config.as_ref());
        match config.and_then(|config| config.bootstrap_cluster_creator_admin_permissions) {
            Some(false) => {
                "this cluster did not make its creator an admin: bootstrapClusterCreatorAdminPermissions is off"
            }
            _ => "creating a cluster does not always make its creator an admin, and never anyone else in the account",
        }
        .to_owned()
    }

    /// How to let the identity in.
    fn admit(&self) -> String {
        let who = self.identity.canonical_arn();
        if self.mode == Some(Mode::ConfigMap) {
            return format!(
                "Add {who} to aws-auth, or set the mode to API_AND_CONFIG_MAP and create an access entry"
            );
        }
        let (arn, caveat) = match &self.given {
            Some(role) => (role.to_string(), ""),
            None if self.identity.role_arn().is_some() => {
                (who, ", adding the role's path if it has one")
            }
            None => (who, ""),
        };
        format!(
            "Run `{}`{caveat}, then associate an access policy",
            self.command("create-access-entry", &arn)
        )
    }

    /// How to give the identity the rights of an access policy.
    pub fn grant(&self, policy: &str) -> String {
        let partition = self
            .cluster
            .described
            .as_ref()
            .and_then(|cluster| cluster.arn.split(':').nth(1));
        match self.entry().zip(partition) {
            Some((entry, partition)) => format!(
                "Run `{} --policy-arn arn:{partition}:eks::aws:cluster-access-policy/{policy} --access-scope type=cluster`",
                self.command("associate-access-policy", &entry.to_string())
            ),
            None => {
                format!("Give it {policy} through an access entry, or the same rights through RBAC")
            }
        }
    }

    fn command(&self, verb: &str, principal: &str) -> String {
        let region = self
            .lookup
            .region()
            .map(|region| format!(" --region {region}"))
            .unwrap_or_default();
        let (name, principal) = (
            shell_word(self.cluster.name.as_str()),
            shell_word(principal),
        );
        format!("aws eks {verb}{region} --cluster-name {name} --principal-arn {principal}")
    }
}
