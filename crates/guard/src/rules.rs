//! The guard's rules, and the refusal that each gives.

use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::iam::{Identity, RolePattern};

use crate::evidence::Evidence;
use crate::phase::Phase;
use crate::policy::Policy;

/// Why the run counts as an apply, and what a refused user can do about it.
struct ApplyReason {
    description: String,
    remedy: &'static str,
}

/// Applies every rule. The identity may cost a call to STS, so a rule asks for it only when its
/// answer depends on it.
pub fn judge(
    policy: &Policy,
    evidence: &Evidence,
    mut identity: impl FnMut() -> Result<Identity>,
) -> Result<()> {
    if policy.depends_on_phase()
        && let Some(reason) = apply_reason(evidence)
    {
        check_may_apply(policy, &identity()?, &reason)?;
    }
    if !policy.expected_roles().is_empty() {
        check_is_expected(policy, &identity()?)?;
    }
    Ok(())
}

/// An unknown phase is judged like an apply.
fn apply_reason(evidence: &Evidence) -> Option<ApplyReason> {
    if let Some(signal) = evidence.apply_signal() {
        return Some(ApplyReason {
            description: format!("this is an apply, going by {}", signal.source),
            remedy: "Run the job as the apply role, or give one full ARN each to --plan-role and \
                     --apply-role, and no --role-arn",
        });
    }
    if evidence.phase() != Phase::Unknown {
        return None;
    }
    let reason = match evidence.unknown_command() {
        Some(signal) => format!("{} is not known to be a plan", signal.source),
        None => "a Terraform provider started ekstoken, but Terraform's command could not be read"
            .to_owned(),
    };
    Some(ApplyReason {
        description: format!("this may be an apply: {reason}"),
        remedy: "Set EKSTOKEN_PHASE to plan or apply in the job's environment",
    })
}

fn check_may_apply(policy: &Policy, identity: &Identity, reason: &ApplyReason) -> Result<()> {
    let objection = if policy.is_plan_role(identity) {
        "is a plan role".to_owned()
    } else if !policy.apply_roles().is_empty() && !policy.is_apply_role(identity) {
        format!("is not the apply role ({})", listed(policy.apply_roles()))
    } else {
        return Ok(());
    };
    let objection = format!("{objection} and {}", reason.description);
    Err(refusal(identity, &objection, reason.remedy))
}

fn check_is_expected(policy: &Policy, identity: &Identity) -> Result<()> {
    if policy.is_expected_role(identity) {
        return Ok(());
    }
    let expected = listed(policy.expected_roles());
    Err(refusal(
        identity,
        &format!("is not the expected role ({expected})"),
        "Sign in as that role, or run `ekstoken whoami` to see where this identity comes from",
    ))
}

fn refusal(identity: &Identity, objection: &str, remedy: &str) -> Error {
    let who = identity.canonical_arn();
    let mut error = Kind::Refused.error(format!("refused: {who} {objection}"), remedy);
    error.refused_identity = Some(who.into());
    error
}

fn listed(patterns: &[RolePattern]) -> String {
    RolePattern::join(patterns, " or ")
}
