//! The guard itself: the declared roles and the evidence of one run, and its verdict on a signer.

use std::str::FromStr;

use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::iam::{Identity, RolePattern};
use ekstoken_base::os::host::Host;
use serde::Serialize;

use crate::evidence::{Evidence, Phase, Stage};
use crate::job::Job;
use crate::policy::{GuardFlags, Objection, Policy};

/// Decides who may have a token. It reads its variables and its evidence from the host itself, so
/// its caller cannot leave any out.
#[derive(Clone)]
pub struct Guard<'a> {
    job: Job<'a>,
    mode: Mode,
    policy: Policy,
    evidence: Evidence,
}

impl<'a> Guard<'a> {
    pub fn new(flags: &GuardFlags, host: &'a Host) -> Result<Self> {
        let job = Job::of(host);
        Ok(Self {
            mode: Mode::of(&job)?,
            policy: Policy::new(flags, &job)?,
            evidence: Evidence::collect(&flags.stages, &job, host)?,
            job,
        })
    }

    /// The guard that a provider's plugin would have in one stage. It serves only a forecast.
    pub(super) fn foreseen(flags: &GuardFlags, job: &Job<'a>, stage: Stage) -> Result<Self> {
        Ok(Self {
            mode: Mode::of(job)?,
            policy: Policy::new(flags, job)?,
            evidence: Evidence::foreseen(&flags.stages, job, stage)?,
            job: job.clone(),
        })
    }

    pub fn job(&self) -> &Job<'a> {
        &self.job
    }

    pub fn mode(&self) -> Mode {
        self.mode
    }

    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    pub fn evidence(&self) -> &Evidence {
        &self.evidence
    }

    /// Whether Terraform is running, or any role is declared.
    pub fn is_in_play(&self) -> bool {
        self.phase() != Phase::None || self.policy.declares_role()
    }

    pub fn phase(&self) -> Phase {
        self.evidence().phase()
    }

    /// Fails if this identity would be refused. A guard that only warns returns the refusal
    /// instead.
    pub fn check(&self, identity: &Identity) -> Result<Option<Error>> {
        self.judge(|| Ok(identity.clone()))
    }

    /// Whether this identity plans although it is neither a plan role nor an apply role. The guard
    /// may then never refuse it, as when a plan role's name is mistyped.
    pub fn is_undeclared_planner(&self, identity: &Identity) -> bool {
        let policy = &self.policy;
        let is_declared = policy.is_plan_role(identity) || policy.is_apply_role(identity);
        !policy.plan_roles().is_empty()
            && !is_declared
            && matches!(self.phase(), Phase::Plan | Phase::None)
    }

    /// As [`Self::check`], for an identity that is asked for only if a rule needs it. Only a
    /// refusal is ever held back. Not knowing the identity stays a failure.
    pub fn judge(&self, identity: impl FnMut() -> Result<Identity>) -> Result<Option<Error>> {
        match judge(&self.policy, &self.evidence, identity) {
            Ok(()) => Ok(None),
            Err(error) if error.kind == Kind::Refused && self.mode == Mode::Warn => Ok(Some(error)),
            Err(error) => Err(error),
        }
    }
}

const VARIABLE: &str = "EKSTOKEN_GUARD";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Enforce,
    Warn,
}

impl Mode {
    /// Only the job can relax the guard. A module's own value would be replayed from a saved plan.
    pub(super) fn of(job: &Job) -> Result<Self> {
        match job.own().parsed(VARIABLE)? {
            Some(Self::Warn) if job.agrees_with(job.own(), VARIABLE) => Ok(Self::Warn),
            _ => Ok(Self::Enforce),
        }
    }
}

impl FromStr for Mode {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.to_ascii_lowercase().as_str() {
            "enforce" => Ok(Self::Enforce),
            "warn" => Ok(Self::Warn),
            _ => Err("it is enforce or warn".to_owned()),
        }
    }
}

/// Why the run counts as an apply, and what a refused user can do about it.
struct ApplyReason {
    description: String,
    remedy: String,
}

/// Applies every rule. The identity may cost a call to STS, so a rule asks for it only when its
/// answer depends on it.
pub fn judge(
    policy: &Policy,
    evidence: &Evidence,
    mut identity: impl FnMut() -> Result<Identity>,
) -> Result<()> {
    if policy.depends_on_phase()
        && let Some(reason) = apply_reason(evidence, policy)
    {
        check_may_apply(policy, &identity()?, &reason)?;
    }
    if !policy.expected_roles().is_empty() {
        check_is_expected(policy, &identity()?)?;
    }
    Ok(())
}

/// An unknown phase is judged like an apply.
fn apply_reason(evidence: &Evidence, policy: &Policy) -> Option<ApplyReason> {
    if let Some(signal) = evidence.apply_signal() {
        return Some(ApplyReason {
            description: format!("this is an apply, going by {}", signal.source),
            remedy: format!("Run the job as the apply role, or {}", policy.how_to_pair()),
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
        remedy: "Set EKSTOKEN_PHASE to plan or apply in the job's environment".to_owned(),
    })
}

fn check_may_apply(policy: &Policy, identity: &Identity, reason: &ApplyReason) -> Result<()> {
    let objection = match policy.objection_in_apply(|role| role.matches(identity)) {
        Some(Objection::PlanRole) => "is a plan role".to_owned(),
        Some(Objection::NotApplyRole) => {
            format!("is not the apply role ({})", listed(policy.apply_roles()))
        }
        None => return Ok(()),
    };
    let objection = format!("{objection} and {}", reason.description);
    Err(refusal(identity, &objection, &reason.remedy))
}

fn check_is_expected(policy: &Policy, identity: &Identity) -> Result<()> {
    if policy.is_expected_role(identity) {
        return Ok(());
    }
    let expected = listed(policy.expected_roles());
    Err(refusal(
        identity,
        &format!("is not the expected role ({expected})"),
        "Sign in as that role, or choose it with --profile or --role-arn",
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

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Allowed,
    Refused,
    /// Allowed only because the guard is not enforcing.
    WouldRefuse,
    /// Something other than the guard stood in the way.
    #[default]
    Failed,
}

impl Verdict {
    /// A success may carry the refusal that the guard held back.
    pub fn of(outcome: Result<Option<&Error>, &Error>) -> Self {
        match outcome {
            Ok(None) => Self::Allowed,
            Ok(Some(_)) => Self::WouldRefuse,
            Err(error) if error.kind == Kind::Refused => Self::Refused,
            Err(_) => Self::Failed,
        }
    }
}
