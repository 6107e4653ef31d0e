//! ARNs of roles, of signed-in identities and of clusters, and the IDs of accounts.

use std::fmt;
use std::str::FromStr;

use crate::names::{ClusterName, Region, is_iam_text};

const SSO_ROLE_PREFIX: &str = "AWSReservedSSO_";

/// IAM's limit on the length of an ARN.
pub(super) const MAX_ARN: usize = 2048;

/// A role that can be assumed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RoleArn(Identity);

impl RoleArn {
    pub fn as_str(&self) -> &str {
        &self.0.arn
    }

    /// The identity that assuming this role gives.
    pub fn identity(&self) -> &Identity {
        &self.0
    }
}

impl FromStr for RoleArn {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.parse::<Identity>() {
            Ok(identity) if identity.is_assumable_role() => Ok(Self(identity)),
            _ => Err("a role ARN looks like arn:aws:iam::111122223333:role/NAME".to_owned()),
        }
    }
}

impl fmt::Display for RoleArn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Who a set of credentials belongs to, as STS reports it.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Identity {
    arn: String,
    pub(super) principal: Principal,
}

impl Identity {
    pub fn account(&self) -> &str {
        &self.principal.account
    }

    pub fn session_name(&self) -> Option<&str> {
        self.principal.session.as_deref()
    }

    /// The role's ARN without its path, which is the form that aws-auth needs. `None` for a user.
    pub fn role_arn(&self) -> Option<String> {
        match self.principal.kind {
            PrincipalKind::Role => Some(self.principal.pathless_role_arn()),
            _ => None,
        }
    }

    /// The ARN that the cluster looks up: the pathless role, or the user as it is.
    pub fn canonical_arn(&self) -> String {
        self.role_arn().unwrap_or_else(|| self.arn.clone())
    }

    /// The name of the role or user. An SSO role goes by its permission set.
    pub fn short_name(&self) -> String {
        let arn = self.canonical_arn();
        let name = arn.rsplit(['/', ':']).next().unwrap_or_default();
        let permission_set = name
            .strip_prefix(SSO_ROLE_PREFIX)
            .and_then(|rest| rest.rsplit_once('_'));
        permission_set.map_or(name, |(name, _)| name).to_owned()
    }

    /// How a report names the identity: `Admin in account 111122223333`.
    pub fn name_in_account(&self) -> String {
        format!("{} in account {}", self.short_name(), self.account())
    }

    pub fn is_sso_role(&self) -> bool {
        self.canonical_arn()
            .contains(&format!(":role/{SSO_ROLE_PREFIX}"))
    }

    /// Whether both are the same user or role, whatever their path, session and letter case.
    pub fn is_same_principal(&self, other: &Self) -> bool {
        let ours = &self.principal;
        let theirs = &other.principal;
        ours.kind == theirs.kind
            && ours.account == theirs.account
            && ours.partition.eq_ignore_ascii_case(&theirs.partition)
            && ours.name.eq_ignore_ascii_case(&theirs.name)
    }

    /// Whether this is a well-formed ARN of a role itself, and not of one of its sessions.
    fn is_assumable_role(&self) -> bool {
        let principal = &self.principal;
        principal.kind == PrincipalKind::Role
            && principal.session.is_none()
            && is_iam_text(&principal.name, "")
            && is_iam_text(&principal.partition, "")
            && principal.account.bytes().all(|byte| byte.is_ascii_digit())
            && self.arn.len() <= MAX_ARN
            && self.arn.bytes().all(|byte| byte.is_ascii_graphic())
    }
}

impl FromStr for Identity {
    type Err = String;

    fn from_str(arn: &str) -> Result<Self, String> {
        let principal = Principal::parse(arn)
            .ok_or_else(|| format!("{arn} is not the ARN of a role or user"))?;
        Ok(Self {
            arn: arn.to_owned(),
            principal,
        })
    }
}

impl TryFrom<String> for Identity {
    type Error = String;

    fn try_from(arn: String) -> Result<Self, String> {
        arn.parse()
    }
}

impl From<Identity> for String {
    fn from(identity: Identity) -> Self {
        identity.arn
    }
}

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.arn)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum PrincipalKind {
    /// A role, or a session of one.
    Role,
    User,
    FederatedUser,
    Root,
}

/// The parts of an ARN, without its path. Principals compare by all of them but the session.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Principal {
    pub partition: String,
    pub account: String,
    pub kind: PrincipalKind,
    pub name: String,
    /// The session's name, in an `assumed-role` ARN.
    pub session: Option<String>,
}

impl Principal {
    /// Splits an ARN. Only its shape is checked, so that a pattern may hold `*` in any part.
    pub fn parse(arn: &str) -> Option<Self> {
        let parts: Vec<&str> = arn.splitn(6, ':').collect();
        let [scheme, partition, service, "", account, resource] = parts[..] else {
            return None;
        };
        if !scheme.eq_ignore_ascii_case("arn") || partition.is_empty() || account.is_empty() {
            return None;
        }
        let (resource_type, path) = resource.split_once('/').unwrap_or((resource, ""));
        let service = service.to_ascii_lowercase();
        let resource_type = resource_type.to_ascii_lowercase();
        let (kind, name, session) = match (service.as_str(), resource_type.as_str()) {
            ("iam", "role") => (PrincipalKind::Role, last_segment(path), None),
            ("iam" | "sts", "*") if path.is_empty() => (PrincipalKind::Role, "*", None),
            ("iam", "user") => (PrincipalKind::User, last_segment(path), None),
            ("iam", "root") => (PrincipalKind::Root, "root", None),
            ("sts", "federated-user") => (PrincipalKind::FederatedUser, last_segment(path), None),
            ("sts", "assumed-role") => {
                let (role, session) = path.rsplit_once('/').unwrap_or((path, ""));
                (PrincipalKind::Role, last_segment(role), Some(session))
            }
            _ => return None,
        };
        if name.is_empty() {
            return None;
        }
        Some(Self {
            partition: partition.to_owned(),
            account: account.to_owned(),
            kind,
            name: name.to_owned(),
            session: session.map(str::to_owned),
        })
    }

    pub fn pathless_role_arn(&self) -> String {
        format!(
            "arn:{}:iam::{}:role/{}",
            self.partition, self.account, self.name
        )
    }
}

fn last_segment(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AccountId(String);

impl AccountId {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for AccountId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.len() != 12 || !text.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err("an account ID has 12 digits, with any leading zeros".to_owned());
        }
        Ok(Self(text.to_owned()))
    }
}

impl fmt::Display for AccountId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// The parts of `arn:PARTITION:eks:REGION:ACCOUNT:cluster/NAME`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClusterArn {
    pub partition: String,
    pub region: Region,
    pub account: String,
    pub name: ClusterName,
}

impl FromStr for ClusterArn {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const SHAPE: &str =
            "a cluster ARN looks like arn:aws:eks:eu-west-1:111122223333:cluster/NAME";
        let parts: Vec<&str> = text.split(':').collect();
        let ["arn", partition, "eks", region, account, resource] = parts[..] else {
            return Err(SHAPE.to_owned());
        };
        let name = resource.strip_prefix("cluster/").ok_or(SHAPE)?;
        Ok(Self {
            partition: partition.to_owned(),
            region: region.parse()?,
            account: account.to_owned(),
            name: name.parse()?,
        })
    }
}

impl fmt::Display for ClusterArn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "arn:{}:eks:{}:{}:cluster/{}",
            self.partition, self.region, self.account, self.name
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_session_reduces_to_its_pathless_role() {
        let session: Identity = "arn:aws-cn:sts::111122223333:assumed-role/Deploy/ci@example"
            .parse()
            .unwrap();
        let role: RoleArn = "arn:aws-cn:iam::111122223333:role/team/a/deploy"
            .parse()
            .unwrap();
        assert_eq!(
            session.canonical_arn(),
            "arn:aws-cn:iam::111122223333:role/Deploy"
        );
        assert_eq!(session.session_name(), Some("ci@example"));
        assert!(session.is_same_principal(role.identity()));
        assert!(
            !session
                .is_same_principal(&"arn:aws-cn:iam::111122223333:user/Deploy".parse().unwrap())
        );
    }

    #[test]
    fn only_a_role_can_be_assumed() {
        for text in [
            "deploy",
            "arn:aws:iam::1:user/a",
            "arn:aws:sts::1:assumed-role/a/b",
            "arn:aws:iam::1:role/a*",
            "arn:aws:iam::1:role/",
        ] {
            assert!(text.parse::<RoleArn>().is_err(), "{text}");
        }
    }

    #[test]
    fn an_arn_splits_into_its_parts_and_joins_again() {
        let text = "arn:aws-cn:eks:cn-north-1:111122223333:cluster/prod";
        let arn: ClusterArn = text.parse().unwrap();
        assert_eq!(arn.partition, "aws-cn");
        assert_eq!(arn.region.as_str(), "cn-north-1");
        assert_eq!(arn.account, "111122223333");
        assert_eq!(arn.name.as_str(), "prod");
        assert_eq!(arn.to_string(), text);
    }

    #[test]
    fn other_names_are_refused() {
        for text in [
            "prod",
            "arn:aws:ecs:eu-west-1:111122223333:cluster/prod",
            "arn:aws:eks:eu-west-1:111122223333:nodegroup/prod",
            "arn:aws:eks::111122223333:cluster/prod",
            "arn:aws:eks:eu-west-1:111122223333:cluster/",
        ] {
            assert!(text.parse::<ClusterArn>().is_err(), "{text}");
        }
    }
}
