//! The guard and its permit. Signing a token takes a permit, and only this file can make one.

use std::cell::OnceCell;

use super::evidence::{DeclaredStages, Evidence, PHASE_VARIABLE};
use super::phase::Phase;
use super::policy::{GuardFlags, Policy};
use super::rules;
use crate::aws::credentials::{Credentials, ResolvedCredentials};
use crate::aws::iam::Identity;
use crate::base::error::{Error, Result};
use crate::os::host::Host;

/// Credentials that the guard has let through.
#[derive(Debug)]
pub struct Permit(Credentials);

impl Permit {
    pub fn credentials(&self) -> &Credentials {
        &self.0
    }
}

/// Decides who may have a token. It reads its variables and its evidence from the host itself, so
/// its caller cannot leave any out.
#[derive(Clone)]
pub struct Guard<'a> {
    host: &'a Host,
    policy: Policy,
    declared: DeclaredStages,
    evidence: OnceCell<Evidence>,
}

impl<'a> Guard<'a> {
    pub fn new(flags: &GuardFlags, host: &'a Host) -> Result<Self> {
        Ok(Self {
            host,
            policy: Policy::new(flags, &host.env)?,
            declared: DeclaredStages {
                in_flags: flags.stages.clone(),
                in_variable: host.env.list(PHASE_VARIABLE)?,
            },
            evidence: OnceCell::new(),
        })
    }

    /// The same guard with one more signal that says apply, which can only make it stricter.
    pub fn with_apply_signal(&self, source: &str) -> Self {
        let mut evidence = self.evidence().clone();
        evidence.add_apply_signal(source);
        Self {
            evidence: OnceCell::from(evidence),
            ..self.clone()
        }
    }

    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    pub fn evidence(&self) -> &Evidence {
        self.evidence
            .get_or_init(|| Evidence::collect(&self.declared, self.host))
    }

    pub fn phase(&self) -> Phase {
        self.evidence().phase()
    }

    /// Fails if this identity would be refused. It gives no permit, since anyone can name an
    /// identity.
    pub fn check(&self, identity: &Identity) -> Result<()> {
        rules::judge(&self.policy, || self.evidence(), || Ok(identity.clone()))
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
        rules::judge(&self.policy, || self.evidence(), identity)?;
        Ok(Permit(signer.into_credentials()))
    }
}

#[cfg(test)]
impl Permit {
    pub fn for_test(credentials: Credentials) -> Self {
        Self(credentials)
    }
}

#[cfg(test)]
#[expect(clippy::disallowed_methods, reason = "these tests have no request")]
mod tests {
    use super::*;
    use crate::base::error::Kind;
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
