//! The guard and its permit. Signing a token takes a permit, and only this file can make one.

use super::evidence::Evidence;
use super::job::Job;
use super::mode::Mode;
use super::phase::Phase;
use super::policy::{GuardFlags, Policy};
use super::rules;
use crate::aws::credentials::{Credentials, ResolvedCredentials};
use crate::aws::iam::Identity;
use crate::base::error::{Error, Kind, Result};
use crate::os::host::Host;

/// Credentials that the guard has let through.
#[derive(Debug)]
pub struct Permit {
    signer: ResolvedCredentials,
    withheld_refusal: Option<Error>,
}

impl Permit {
    pub fn credentials(&self) -> &Credentials {
        self.signer.credentials()
    }

    /// The signer's identity, if STS has named it.
    pub fn identity(&self) -> Option<&Identity> {
        self.signer.identity()
    }

    /// The refusal that the guard would have given, had it been enforcing.
    pub fn withheld_refusal(&self) -> Option<&Error> {
        self.withheld_refusal.as_ref()
    }
}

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
    /// instead. It gives no permit, since anyone can name an identity.
    pub fn check(&self, identity: &Identity) -> Result<Option<Error>> {
        let verdict = rules::judge(&self.policy, &self.evidence, || Ok(identity.clone()));
        self.apply_mode(verdict)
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

    /// Gives the verdict on credentials. If a rule needs to know their principal, `identify` is
    /// called to attach it. Only STS's answer can do that, so `identify` cannot name another.
    pub fn admit(
        &self,
        mut signer: ResolvedCredentials,
        mut identify: impl FnMut(&mut ResolvedCredentials) -> Result<Identity>,
    ) -> Result<Permit> {
        let identity = || {
            // A replacement that `identify` made must not slip past a rule that has already run.
            if signer.identity().is_none() {
                identify(&mut signer)?;
            }
            let attached = signer.identity().cloned();
            attached.ok_or_else(|| Error::internal("the guard was given no identity"))
        };
        let verdict = rules::judge(&self.policy, &self.evidence, identity);
        Ok(Permit {
            withheld_refusal: self.apply_mode(verdict)?,
            signer,
        })
    }

    /// Only a refusal is ever held back. Not knowing the identity stays a failure.
    fn apply_mode(&self, verdict: Result<()>) -> Result<Option<Error>> {
        match verdict {
            Ok(()) => Ok(None),
            Err(error) if error.kind == Kind::Refused && self.mode == Mode::Warn => Ok(Some(error)),
            Err(error) => Err(error),
        }
    }
}

#[cfg(test)]
impl Permit {
    pub fn for_test(credentials: Credentials) -> Self {
        Self {
            signer: credentials.into(),
            withheld_refusal: None,
        }
    }
}

#[cfg(test)]
#[expect(clippy::disallowed_methods, reason = "these tests have no request")]
mod tests {
    use super::*;
    use crate::os::process::Process;

    fn identity(role: &str) -> Identity {
        let arn = format!("arn:aws:sts::111122223333:assumed-role/{role}/s");
        arn.parse().unwrap()
    }

    /// For no phase, a plan, an apply and an unknown phase: y for a permit, - for a refusal.
    fn verdicts([plan, apply, expect]: [&str; 3], role: Option<&str>) -> String {
        let variables = [
            ("EKSTOKEN_PLAN_ROLE", plan),
            ("EKSTOKEN_APPLY_ROLE", apply),
            ("EKSTOKEN_EXPECT_ROLE", expect),
        ];
        let parents = ["kubectl", "tofu plan", "tofu apply", "tofu rpcapi"];
        let verdict = |parent| {
            let host = Host::simulated(&variables, vec![Process::typed(parent)]);
            let guard = Guard::new(&GuardFlags::default(), &host).unwrap();
            let credentials = Credentials::new("id", "secret", None, None);
            let signer = ResolvedCredentials::for_test(credentials, role.map(identity));
            // This claims an identity that it does not attach.
            match guard.admit(signer, |_| Ok(identity("apply"))) {
                Ok(_) => 'y',
                Err(error) if error.kind == Kind::Refused => '-',
                Err(_) => '?',
            }
        };
        String::from_iter(parents.map(verdict))
    }

    #[test]
    fn phase_against_identity() {
        for (declared, expected) in [
            (["", "", ""], ["yyyy", "yyyy", "yyyy"]),
            (["plan", "", ""], ["yy--", "yyyy", "yyyy"]),
            (["", "apply", ""], ["yy--", "yyyy", "yy--"]),
            (["plan", "apply", ""], ["yy--", "yyyy", "yy--"]),
            (["plan", "*", ""], ["yy--", "yyyy", "yyyy"]),
            (["plan,apply", "apply", ""], ["yy--", "yy--", "yy--"]),
            (["", "", "other"], ["----", "----", "yyyy"]),
            (["plan", "apply", "plan,other"], ["yy--", "----", "yy--"]),
        ] {
            let found = ["plan", "apply", "other"].map(|role| verdicts(declared, Some(role)));
            assert_eq!(found, expected, "{declared:?}");
        }
    }

    #[test]
    fn an_identity_that_sts_did_not_give_gets_no_permit_where_it_matters() {
        assert_eq!(verdicts(["plan", "", ""], None), "yy??");
        assert_eq!(verdicts(["", "", "apply"], None), "????");
    }
}
