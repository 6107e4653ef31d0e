//! The guard itself: the declared roles and the evidence of one run, and its verdict on a signer.

use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::iam::Identity;
use ekstoken_base::os::host::Host;

use crate::evidence::Evidence;
use crate::job::Job;
use crate::mode::Mode;
use crate::phase::Phase;
use crate::policy::{GuardFlags, Policy};
use crate::rules;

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

    /// The same guard, enforcing and with one more signal that says apply. With a pair, that
    /// chooses the role that writes.
    pub fn with_apply_signal(&self, source: &str) -> Self {
        let mut guard = self.clone();
        guard.mode = Mode::Enforce;
        guard.evidence.add_apply_signal(source);
        guard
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
        match rules::judge(&self.policy, &self.evidence, identity) {
            Ok(()) => Ok(None),
            Err(error) if error.kind == Kind::Refused && self.mode == Mode::Warn => Ok(Some(error)),
            Err(error) => Err(error),
        }
    }
}
