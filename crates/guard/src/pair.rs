//! The two roles between which the phase chooses, and why there may be no such pair.

use std::fmt;

use ekstoken_base::iam::{AccountId, RoleArn, RolePattern};

use crate::evidence::{Phase, Stage};

#[derive(Clone, Debug)]
pub struct RolePair {
    pub plan: RoleArn,
    pub apply: RoleArn,
}

/// Why the declared roles make no pair.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoPair {
    /// No role of this stage is given as a full ARN.
    NoArn(Stage),
    /// The ARNs have `*` for the account, and no account is given.
    NoAccount,
    /// Both stages have a full ARN, and this one has several.
    SeveralArns(Stage),
    /// The variables hold an apply role's ARN, and the flag asks for another role by name.
    ApplyRoleReplaced,
}

impl RolePair {
    /// For each stage, the nearest declaration with a full ARN decides: the flags before the
    /// variables. `apply` holds the roles that may apply, which are the flags' if there are any.
    pub(super) fn choose(
        plan_layers: &[Vec<RolePattern>],
        apply: &[RolePattern],
        runner_apply: &[RolePattern],
        account: Option<&TargetAccount>,
    ) -> Result<Self, NoPair> {
        let plan_arns = plan_layers
            .iter()
            .map(|layer| full_arns(layer, account))
            .find(|arns| !arns.is_empty())
            .ok_or(NoPair::NoArn(Stage::Plan))?;
        let apply_arns = apply_arns(apply, runner_apply, account)?;
        match (plan_arns.as_slice(), apply_arns.as_slice()) {
            ([plan], [apply]) => Ok(Self {
                plan: plan.clone(),
                apply: apply.clone(),
            }),
            ([_], _) => Err(NoPair::SeveralArns(Stage::Apply)),
            _ => Err(NoPair::SeveralArns(Stage::Plan)),
        }
    }

    pub fn role_of(&self, stage: Stage) -> &RoleArn {
        match stage {
            Stage::Plan => &self.plan,
            Stage::Apply => &self.apply,
        }
    }

    /// The stage whose role signs in a phase. Only a known apply gets the role that can write.
    pub fn stage_for(phase: Phase) -> Stage {
        if phase == Phase::Apply {
            Stage::Apply
        } else {
            Stage::Plan
        }
    }
}

/// Where the flag gives only a name, the runner's ARN for that name serves.
fn apply_arns(
    apply: &[RolePattern],
    runner_apply: &[RolePattern],
    account: Option<&TargetAccount>,
) -> Result<Vec<RoleArn>, NoPair> {
    let arns = full_arns(apply, account);
    if !arns.is_empty() {
        return Ok(arns);
    }
    let mut runner_arns = full_arns(runner_apply, account);
    if runner_arns.is_empty() {
        return Err(NoPair::NoArn(Stage::Apply));
    }
    runner_arns.retain(|arn| apply.iter().any(|role| role.matches(arn.identity())));
    if runner_arns.is_empty() {
        return Err(NoPair::ApplyRoleReplaced);
    }
    Ok(runner_arns)
}

/// The roles that `patterns` name in full, each once. With an account, only that account's.
fn full_arns(patterns: &[RolePattern], account: Option<&TargetAccount>) -> Vec<RoleArn> {
    let mut arns: Vec<RoleArn> = Vec::new();
    for pattern in patterns {
        let named = match account {
            Some(account) => account.role(pattern),
            None => pattern.role(),
        };
        let Some(arn) = named else {
            continue;
        };
        let is_repeat = arns
            .iter()
            .any(|seen| seen.identity().is_same_principal(arn.identity()));
        if !is_repeat {
            arns.push(arn);
        }
    }
    arns
}

impl NoPair {
    /// Whether the user gave ARNs for both stages, and so probably expects the phase to choose.
    pub fn is_unexpected(self) -> bool {
        !matches!(self, Self::NoArn(_) | Self::NoAccount)
    }
}

impl fmt::Display for NoPair {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoArn(stage) => write!(f, "no {stage} role is given as a full ARN"),
            Self::NoAccount => {
                f.write_str("an ARN has * for the account, and there is no --account")
            }
            Self::SeveralArns(stage) => write!(f, "several {stage} roles are given as full ARNs"),
            Self::ApplyRoleReplaced => {
                f.write_str("--apply-role replaces EKSTOKEN_APPLY_ROLE, and gives no full ARN")
            }
        }
    }
}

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

#[cfg(test)]
mod tests {
    use super::*;

    /// A capital letter stands for a full ARN, and anything else for itself.
    fn patterns(roles: &str) -> Vec<RolePattern> {
        let expand = |role: &str| match role.starts_with(char::is_uppercase) {
            true => format!("arn:aws:iam::111122223333:role/{}", role.to_lowercase()),
            false => role.to_owned(),
        };
        let roles = roles.split_whitespace();
        roles.map(|role| expand(role).parse().unwrap()).collect()
    }

    #[test]
    fn the_nearest_full_arns_make_the_pair() {
        // The flags' plan and apply roles, then the variables'.
        for (declared, expected) in [
            (["P P sso_*", "A", "", ""], Ok("p a")),
            (["P", "A", "Q", "B"], Ok("p a")),
            (["", "", "Q", "B"], Ok("q b")),
            (["P", "", "Q", "B"], Ok("p b")),
            (["p", "", "Q", "B"], Ok("q b")),
            (["", "b", "Q", "B C"], Ok("q b")),
            (["", "a", "Q", "B"], Err(NoPair::ApplyRoleReplaced)),
            (["P Q", "A", "", ""], Err(NoPair::SeveralArns(Stage::Plan))),
            (["P", "A B", "", ""], Err(NoPair::SeveralArns(Stage::Apply))),
            (["p", "A", "", ""], Err(NoPair::NoArn(Stage::Plan))),
            (["P Q", "", "", ""], Err(NoPair::NoArn(Stage::Apply))),
        ] {
            let [plan, apply, runner_plan, runner_apply] = declared.map(patterns);
            let apply = if apply.is_empty() {
                &runner_apply
            } else {
                &apply
            };
            let name = |arn: &RoleArn| arn.as_str().rsplit('/').next().unwrap().to_owned();
            let chosen = RolePair::choose(&[plan, runner_plan], apply, &runner_apply, None)
                .map(|pair| format!("{} {}", name(&pair.plan), name(&pair.apply)));
            assert_eq!(chosen, expected.map(str::to_owned), "{declared:?}");
        }
    }
}
