//! The account whose plan and apply roles are picked out of the declared ones.

use ekstoken_base::iam::{AccountId, RoleArn, RolePattern};

#[derive(Clone, Debug)]
pub enum TargetAccount {
    /// Named with `--account`, which asks for a pair of roles.
    Flag(AccountId),
    /// Named with `--account` for an SSO role. It asks for a pair only as a cluster's ARN does.
    OfSsoRole(AccountId),
    /// Part of the cluster's ARN. It asks for a pair only if both stages have ARNs to pick from.
    ClusterArn { id: AccountId, partition: String },
}

impl TargetAccount {
    pub fn id(&self) -> &AccountId {
        match self {
            Self::Flag(id) | Self::OfSsoRole(id) | Self::ClusterArn { id, .. } => id,
        }
    }

    /// The one role that a pattern names in this account, if it names one.
    pub(super) fn role(&self, pattern: &RolePattern) -> Option<RoleArn> {
        match self {
            Self::Flag(id) | Self::OfSsoRole(id) => pattern.role_in(id, None),
            Self::ClusterArn { id, partition } => pattern.role_in(id, Some(partition)),
        }
    }
}
