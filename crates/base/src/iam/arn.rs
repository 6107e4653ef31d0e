//! ARNs of roles and of signed-in identities.

use std::fmt;
use std::str::FromStr;

use super::principal::{Principal, PrincipalKind};
use crate::names::is_iam_text;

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
}
