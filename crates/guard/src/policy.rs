//! The roles that the user declared, from the flags and the variables together.

use ekstoken_base::error::{Kind, Result};
use ekstoken_base::iam::{Identity, RoleArn, RolePattern};

use crate::evidence::Stage;
use crate::forecast::RoleOrigin;
use crate::hcp;
use crate::job::Job;
use crate::pair::{NoPair, RolePair, TargetAccount};

const APPLY_VARIABLE: &str = "EKSTOKEN_APPLY_ROLE";
const PLAN_VARIABLE: &str = "EKSTOKEN_PLAN_ROLE";

/// What the command line tells the guard. The guard reads its variables itself.
#[derive(Clone, Debug, Default)]
pub struct GuardFlags {
    pub plan_roles: Vec<RolePattern>,
    pub apply_roles: Vec<RolePattern>,
    pub expected_roles: Vec<RolePattern>,
    pub stages: Vec<Stage>,
    pub account: Option<TargetAccount>,
    /// The plan roles of a kubeconfig entry that the flags are laid over.
    pub entry_plan_roles: Vec<RolePattern>,
    /// The role of `--role-arn` or of the authenticator's file.
    pub role: Option<(RoleArn, RoleOrigin)>,
    /// The role of the authenticator's `DEFAULT_ROLE`, which gives way to a pair.
    pub default_role: Option<RoleArn>,
    /// What names roles to pass through, if anything does.
    pub via: Option<RoleOrigin>,
    pub uses_oidc: bool,
    /// Whether the caller must sign, even if the declared roles make a pair.
    pub keeps_caller: bool,
}

/// Why a principal gets no token in an apply.
pub(super) enum Objection {
    PlanRole,
    NotApplyRole,
}

#[derive(Clone, Debug)]
pub struct Policy {
    plan: Vec<RolePattern>,
    /// These are refused like the declared plan roles, but have no part in choosing a role.
    hcp_plan: Vec<RolePattern>,
    apply: Vec<RolePattern>,
    expected: Vec<RolePattern>,
    pair: Result<RolePair, NoPair>,
    account: Option<TargetAccount>,
}

impl Policy {
    pub fn new(flags: &GuardFlags, job: &Job) -> Result<Self> {
        // Plan roles add up, so that a module cannot undo what the job declared.
        let mut plan_layers = vec![flags.plan_roles.clone(), flags.entry_plan_roles.clone()];
        for env in job.setting(PLAN_VARIABLE) {
            plan_layers.push(env.list(PLAN_VARIABLE)?);
        }
        let apply = nearest(&flags.apply_roles, job, APPLY_VARIABLE)?;
        // Beside the flag, this variable can only supply an ARN, so a mistake in it is no error.
        let runner_apply = nearest(&[], job, APPLY_VARIABLE).unwrap_or_default();
        let plan = plan_layers.concat();
        let mut pair =
            RolePair::choose(&plan_layers, &apply, &runner_apply, flags.account.as_ref());
        let could_pick = flags.account.is_none() && has_role_arn(&plan) && has_role_arn(&apply);
        if could_pick && matches!(pair, Err(NoPair::NoArn(_))) {
            pair = Err(NoPair::NoAccount);
        }
        Ok(Self {
            pair,
            account: flags.account.clone(),
            plan,
            hcp_plan: job.environments().flat_map(hcp::plan_roles).collect(),
            apply,
            expected: nearest(&flags.expected_roles, job, "EKSTOKEN_EXPECT_ROLE")?,
        })
    }

    /// Whether any role is kept from an apply, by the user or by HCP Terraform's variables.
    pub fn has_plan_role(&self) -> bool {
        !self.plan.is_empty() || !self.hcp_plan.is_empty()
    }

    /// The declared roles that never get a token in an apply.
    pub fn plan_roles(&self) -> &[RolePattern] {
        &self.plan
    }

    /// The only roles that get a token in an apply, if there are any.
    pub fn apply_roles(&self) -> &[RolePattern] {
        &self.apply
    }

    /// The only roles that get a token in any phase, if there are any.
    pub fn expected_roles(&self) -> &[RolePattern] {
        &self.expected
    }

    pub fn pair(&self) -> Option<&RolePair> {
        self.pair.as_ref().ok()
    }

    /// Why the phase chooses no role, if a plan or an apply role is declared.
    pub fn why_no_pair(&self) -> Option<NoPair> {
        match self.pair {
            Err(reason) if !self.plan.is_empty() || !self.apply.is_empty() => Some(reason),
            _ => None,
        }
    }

    /// What it takes for the phase to choose the role, as the end of a sentence.
    pub fn how_to_pair(&self) -> &'static str {
        match self.pair {
            Err(NoPair::NoAccount) => "add --account ID, which fills in the * of the roles' ARNs",
            _ => "give one full ARN each to --plan-role and --apply-role, and no --role-arn",
        }
    }

    /// Fails if an account asks for a pair of roles, and the declared ones do not hold exactly one.
    pub fn require_pair_for_account(&self) -> Result<()> {
        let (Some(account), Err(reason)) = (&self.account, &self.pair) else {
            return Ok(());
        };
        let can_pick = has_role_arn(&self.plan) && has_role_arn(&self.apply);
        if !matches!(account, TargetAccount::Flag(_)) && !can_pick {
            return Ok(());
        }
        let (amount, stage) = match *reason {
            NoPair::NoArn(stage) => ("no", stage),
            NoPair::NoAccount | NoPair::ApplyRoleReplaced => ("no", Stage::Apply),
            NoPair::SeveralArns(stage) => ("more than one", stage),
        };
        let declared = match stage {
            Stage::Plan => &self.plan,
            Stage::Apply => &self.apply,
        };
        let mut cause = format!("account {} has {amount} {stage} role", account.id());
        if declared.is_empty() {
            cause += ", since none is declared";
        } else {
            cause += &format!(" among {}", RolePattern::join(declared, ", "));
        }
        Err(Kind::Usage.error(
            cause,
            format!(
                "Declare exactly one for it, as its ARN or like arn:aws:iam::*:role/ci-{stage}"
            ),
        ))
    }

    pub fn depends_on_phase(&self) -> bool {
        self.has_plan_role() || !self.apply.is_empty()
    }

    pub fn declares_role(&self) -> bool {
        self.depends_on_phase() || !self.expected.is_empty()
    }

    /// Every role that is kept from an apply, by the user or by HCP Terraform's variables.
    pub fn kept_from_apply(&self) -> impl Iterator<Item = &RolePattern> {
        self.plan.iter().chain(&self.hcp_plan)
    }

    /// `names_it` says whether a declared role names the principal in question.
    pub(super) fn objection_in_apply(
        &self,
        names_it: impl Fn(&RolePattern) -> bool,
    ) -> Option<Objection> {
        if self.kept_from_apply().any(&names_it) {
            return Some(Objection::PlanRole);
        }
        let is_admitted = self.apply.is_empty() || self.apply.iter().any(names_it);
        (!is_admitted).then_some(Objection::NotApplyRole)
    }

    /// Whether an apply would refuse a role that is known only by a pattern, such as its name.
    pub fn refuses_in_apply(&self, role: &RolePattern) -> bool {
        let names_it = |declared: &RolePattern| declared.overlaps(role);
        let is_expected = self.expected.is_empty() || self.expected.iter().any(names_it);
        !is_expected || self.objection_in_apply(names_it).is_some()
    }

    pub fn is_plan_role(&self, identity: &Identity) -> bool {
        self.kept_from_apply().any(|role| role.matches(identity))
    }

    pub fn is_apply_role(&self, identity: &Identity) -> bool {
        any_matches(&self.apply, identity)
    }

    pub fn is_expected_role(&self, identity: &Identity) -> bool {
        any_matches(&self.expected, identity)
    }
}

/// The flags' roles, or else those of the nearest variable that names any. So a module that blanks
/// the variable removes nothing.
fn nearest(flags: &[RolePattern], job: &Job, variable: &str) -> Result<Vec<RolePattern>> {
    let mut roles = flags.to_vec();
    for env in job.environments() {
        if roles.is_empty() {
            roles = env.list(variable)?;
        }
    }
    Ok(roles)
}

fn has_role_arn(patterns: &[RolePattern]) -> bool {
    patterns.iter().any(RolePattern::names_one_role_per_account)
}

fn any_matches(patterns: &[RolePattern], identity: &Identity) -> bool {
    patterns.iter().any(|pattern| pattern.matches(identity))
}
