//! Splitting the ARN of a role, a user or a session.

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
