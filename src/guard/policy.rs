//! The rules that say who may get a token in which phase. Only this module can make a [`Permit`].

use crate::aws::credentials::{Credentials, ResolvedCredentials};
use crate::aws::iam::{Identity, RoleArn, RolePattern};
use crate::base::error::{Error, Kind, Result};
use crate::guard::phase::Evidence;
use crate::guard::phase::Phase;

/// Credentials that the guard has let through. Signing a token takes one.
#[derive(Debug)]
pub struct Permit(Credentials);

impl Permit {
    pub fn credentials(&self) -> &Credentials {
        &self.0
    }
}

/// The roles that the user declared.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    pub plan: Vec<RolePattern>,
    pub apply: Vec<RolePattern>,
    pub expect: Vec<RolePattern>,
}

/// One plan role and one apply role, between which the phase chooses.
#[derive(Clone, Debug)]
pub struct RolePair {
    pub plan: RoleArn,
    pub apply: RoleArn,
}

impl RolePair {
    pub fn for_phase(&self, phase: Phase) -> &RoleArn {
        if phase == Phase::Apply {
            &self.apply
        } else {
            &self.plan
        }
    }
}

fn any_matches(patterns: &[RolePattern], identity: &Identity) -> bool {
    patterns.iter().any(|pattern| pattern.matches(identity))
}

fn listed(patterns: &[RolePattern]) -> String {
    patterns
        .iter()
        .map(RolePattern::to_string)
        .collect::<Vec<String>>()
        .join(" or ")
}

/// The role, if the full ARNs among `patterns` all name the same one.
fn only_role(patterns: &[RolePattern]) -> Option<RoleArn> {
    let mut roles = patterns.iter().filter_map(RolePattern::role);
    let first = roles.next()?;
    roles
        .all(|role| role.identity().is_same_principal(first.identity()))
        .then_some(first)
}

impl Policy {
    pub fn depends_on_phase(&self) -> bool {
        !self.plan.is_empty() || !self.apply.is_empty()
    }

    pub fn pair(&self) -> Option<RolePair> {
        Some(RolePair {
            plan: only_role(&self.plan)?,
            apply: only_role(&self.apply)?,
        })
    }

    pub fn is_plan_role(&self, identity: &Identity) -> bool {
        any_matches(&self.plan, identity)
    }

    /// Whether the verdict could differ from one identity to another.
    pub fn needs_identity(&self, phase: Phase) -> bool {
        !self.expect.is_empty()
            || (self.depends_on_phase() && matches!(phase, Phase::Apply | Phase::Unknown))
    }

    pub fn judge(&self, identity: &Identity, evidence: &Evidence) -> Result<()> {
        let who = identity.canonical_arn();
        let (occasion, remedy) = match (evidence.apply_signal(), evidence.phase()) {
            (Some(signal), _) => (
                format!("this is an apply, going by {}", signal.source),
                "Run the job as the apply role, or give one full ARN each to --plan-role and --apply-role, and no --role-arn",
            ),
            (None, Phase::Unknown) => (
                "this may be an apply: a Terraform provider started ekstoken, but Terraform's command could not be read".to_owned(),
                "Set EKSTOKEN_PHASE to plan or apply in the job's environment",
            ),
            (None, _) => return self.judge_expected(identity),
        };
        if self.is_plan_role(identity) {
            return Err(Kind::Refused.error(
                format!("refused: {who} is a plan role and {occasion}"),
                remedy,
            ));
        }
        if !self.apply.is_empty() && !any_matches(&self.apply, identity) {
            let apply = listed(&self.apply);
            return Err(Kind::Refused.error(
                format!("refused: {who} is not the apply role ({apply}) and {occasion}"),
                remedy,
            ));
        }
        self.judge_expected(identity)
    }

    fn judge_expected(&self, identity: &Identity) -> Result<()> {
        if self.expect.is_empty() || any_matches(&self.expect, identity) {
            return Ok(());
        }
        Err(Kind::Refused.error(
            format!(
                "refused: {} is not the expected role ({})",
                identity.canonical_arn(),
                listed(&self.expect)
            ),
            "Sign in as that role, or run `ekstoken whoami` to see where this identity comes from",
        ))
    }

    pub fn admit(&self, signer: ResolvedCredentials, evidence: &Evidence) -> Result<Permit> {
        if self.needs_identity(evidence.phase()) {
            self.judge(
                signer
                    .identity()
                    .ok_or_else(|| Error::internal("the guard was given no identity"))?,
                evidence,
            )?;
        }
        Ok(Permit(signer.into_credentials()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::guard::phase::Signal;
    use crate::guard::phase::Stage;

    fn policy(plan: &str, apply: &str, expect: &str) -> Policy {
        let list = |text: &str| {
            text.split_whitespace()
                .map(|role| role.parse().unwrap())
                .collect()
        };
        Policy {
            plan: list(plan),
            apply: list(apply),
            expect: list(expect),
        }
    }

    /// No phase, plan, apply, unknown.
    fn phases() -> [Evidence; 4] {
        let said = |says| Evidence {
            signals: vec![Signal {
                says,
                source: "a test".into(),
            }],
            under_provider: true,
        };
        [
            Evidence::default(),
            said(Stage::Plan),
            said(Stage::Apply),
            Evidence {
                signals: vec![],
                under_provider: true,
            },
        ]
    }

    fn signer(role: Option<&str>) -> ResolvedCredentials {
        let identity = role.map(|role| {
            format!("arn:aws:sts::111122223333:assumed-role/{role}/s")
                .parse()
                .unwrap()
        });
        ResolvedCredentials::for_test(Credentials::new("id", "secret", None, None), identity)
    }

    #[test]
    fn phase_against_identity() {
        // For each identity: y where it gets a token, in the order of `phases`.
        for (policy, plan, apply, other) in [
            (policy("", "", ""), "yyyy", "yyyy", "yyyy"),
            (policy("plan", "", ""), "yy--", "yyyy", "yyyy"),
            (policy("", "apply", ""), "yy--", "yyyy", "yy--"),
            (policy("plan", "apply", ""), "yy--", "yyyy", "yy--"),
            (policy("plan", "*", ""), "yy--", "yyyy", "yyyy"),
            (policy("plan apply", "apply", ""), "yy--", "yy--", "yy--"),
            (policy("", "", "other"), "----", "----", "yyyy"),
            (
                policy("plan", "apply", "plan other"),
                "yy--",
                "----",
                "yy--",
            ),
        ] {
            for (role, expected) in [("plan", plan), ("apply", apply), ("other", other)] {
                let verdicts =
                    phases().map(
                        |evidence| match policy.admit(signer(Some(role)), &evidence) {
                            Ok(_) => 'y',
                            Err(error) if error.kind == Kind::Refused => '-',
                            Err(_) => '?',
                        },
                    );
                assert_eq!(
                    String::from_iter(verdicts),
                    expected,
                    "{role} under {policy:?}"
                );
            }
        }
    }

    #[test]
    fn an_unknown_identity_gets_no_token_where_it_matters() {
        let admitted = phases().map(|evidence| {
            policy("plan", "", "")
                .admit(signer(None), &evidence)
                .is_ok()
        });
        assert_eq!(admitted, [true, true, false, false]);
    }

    #[test]
    fn a_pair_takes_exactly_one_full_arn_each() {
        let [a, b, c] =
            ["a", "b", "c"].map(|name| format!("arn:aws:iam::111122223333:role/{name}"));
        assert!(policy(&format!("{a} {a} sso_*"), &b, "").pair().is_some());
        assert!(policy(&format!("{a} {c}"), &b, "").pair().is_none());
        assert!(policy("a", &b, "").pair().is_none());
    }
}
