//! The first checks: who signs in each phase, and whether this machine's clock is right.

use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::iam::{Identity, RoleArn};
use ekstoken_broker::{Permit, Session, Traced};
use ekstoken_guard::RoleChoice;
use ekstoken_guard::{Evidence, Mode, Phase, Stage};

use crate::check::{Cause, Check, CheckRecord, CheckResult};
use crate::lookup::EksCaller;

/// A role that the checks are run for.
pub struct RoleUnderTest<'a> {
    /// `None` for an identity that is neither the plan role nor the apply role.
    pub stage: Option<Stage>,
    /// `None` when there are no credentials for it.
    pub signer: Option<AdmittedIdentity<'a>>,
    /// The apply role, when this run does not sign as it. EKS can still be asked about it.
    pub unassumed: Option<RoleArn>,
}

/// An identity that STS has confirmed and the guard has let through.
pub struct AdmittedIdentity<'a> {
    pub identity: Identity,
    pub permit: Permit<'a>,
}

impl AdmittedIdentity<'_> {
    pub fn as_eks_caller(&self) -> EksCaller<'_> {
        EksCaller {
            identity: &self.identity,
            credentials: self.permit.credentials(),
        }
    }
}

struct CredentialChecks<'a> {
    session: &'a Session<'a>,
    evidence: &'a Evidence,
    roles: Vec<RoleUnderTest<'a>>,
    records: Vec<CheckRecord>,
    /// Whether AWS has answered, and so shown its time.
    has_aws_reply: bool,
}

/// Signs in as `token` would, and as nobody else. The other role of a declared pair is listed too.
pub fn check<'a>(session: &'a Session<'a>) -> (Vec<RoleUnderTest<'a>>, Vec<CheckRecord>) {
    let mut checks = CredentialChecks {
        session,
        evidence: session.guard().evidence(),
        roles: Vec::new(),
        records: Vec::new(),
        has_aws_reply: false,
    };
    checks.check_roles();
    checks.check_guard();
    checks.check_profile();
    checks.check_clock();
    (checks.roles, checks.records)
}

impl<'a> CredentialChecks<'a> {
    fn check_roles(&mut self) {
        let session = self.session;
        let first = self.sign_in(|| session.permit());
        let has_failed = first.result.as_ref().is_err_and(|error| !is_denial(error));
        let first_stage = self.stage_of(&first.result);
        self.add_sign_in(first_stage, first);

        let policy = self.session.guard().policy();
        if policy.plan_roles().is_empty() || policy.apply_roles().is_empty() {
            return;
        }
        for stage in [Stage::Plan, Stage::Apply] {
            if Some(stage) == first_stage {
                continue;
            }
            let result = if has_failed {
                CheckResult::blocked("needs a sign-in")
            } else {
                self.unavailable(stage)
            };
            self.records
                .push(Check::Credentials.record_for(Some(stage), result));
            let pair = policy.pair().filter(|_| stage == Stage::Apply);
            self.roles.push(RoleUnderTest {
                stage: Some(stage),
                signer: None,
                unassumed: pair.map(|pair| pair.apply.clone()),
            });
        }
    }

    fn sign_in(&mut self, permit: impl Fn() -> Traced<Permit<'a>>) -> Traced<AdmittedIdentity<'a>> {
        let session = self.session;
        session.replacing_rejected(|| self.identify(permit()))
    }

    /// Asks STS whatever the cache holds, because the cluster will.
    fn identify(&mut self, permit: Traced<Permit<'a>>) -> Traced<AdmittedIdentity<'a>> {
        let Traced { result, steps } = permit;
        let result = result.and_then(|permit| {
            let answer = self.session.broker().ask_identity(permit.credentials());
            let identity = answer.map_err(|error| steps.with_source(error))?;
            Ok(AdmittedIdentity { identity, permit })
        });
        self.has_aws_reply |= match &result {
            Ok(_) => true,
            Err(error) => error.aws.is_some(),
        };
        Traced { result, steps }
    }

    fn add_sign_in(&mut self, stage: Option<Stage>, sign_in: Traced<AdmittedIdentity<'a>>) {
        let Traced { result, steps } = sign_in;
        let mut note: Option<String> = None;
        if steps.replace_rejected_session() {
            note = Some("STS rejected a cached session, so it was removed".to_owned());
        }
        match result {
            Ok(signer) => {
                let notes = steps.iter().map(ToString::to_string).chain(note);
                let notes = notes.chain(steps.slow_helper());
                let result = CheckResult::ok(signer.identity.to_string()).with_notes(notes);
                self.add(stage, Some(signer), result);
            }
            Err(error) => self.add(stage, None, CheckResult::from(error).with_notes(note)),
        }
    }

    fn add(
        &mut self,
        stage: Option<Stage>,
        signer: Option<AdmittedIdentity<'a>>,
        result: CheckResult,
    ) {
        self.records
            .push(Check::Credentials.record_for(stage, result));
        self.roles.push(RoleUnderTest {
            stage,
            signer,
            unassumed: None,
        });
    }

    /// The stage whose needs an identity is held to: the one it is declared for, else the phase's.
    fn stage_of(&self, sign_in: &Result<AdmittedIdentity<'a>>) -> Option<Stage> {
        let policy = self.session.guard().policy();
        match (sign_in, self.evidence.phase()) {
            (Ok(signer), _) if policy.is_plan_role(&signer.identity) => Some(Stage::Plan),
            (Ok(signer), _) if policy.is_apply_role(&signer.identity) => Some(Stage::Apply),
            (_, Phase::Apply) => Some(Stage::Apply),
            (_, Phase::Plan) => Some(Stage::Plan),
            (Err(_), _) if self.is_role_chosen_by_phase() => Some(Stage::Plan),
            (_, Phase::None | Phase::Unknown) => None,
        }
    }

    fn is_role_chosen_by_phase(&self) -> bool {
        matches!(self.session.role_choice(), RoleChoice::ByPhase(_))
    }

    /// Why these options would never sign as that stage's role here.
    fn unavailable(&self, stage: Stage) -> CheckResult {
        let detail = match (stage, self.evidence.apply_signal()) {
            (Stage::Plan, Some(signal)) => format!(
                "this is an apply, going by {}, and a plan role gets no token in one",
                signal.source
            ),
            _ if !self.is_role_chosen_by_phase() => format!(
                "these options do not sign as the {stage} role; for the phase to choose, {}",
                self.session.guard().policy().how_to_pair()
            ),
            (Stage::Plan, None) => {
                "the caller is the apply role, which signs as itself in a plan too".to_owned()
            }
            (Stage::Apply, _) => "only an apply assumes this role: `doctor --phase apply` checks \
                                  it in full, in the job that applies"
                .to_owned(),
        };
        Cause::RoleUnavailable.excludes(detail)
    }

    fn check_guard(&mut self) {
        let guard = self.session.guard();
        if guard.mode() == Mode::Warn {
            let result = Cause::GuardNotEnforcing.warns(
                "the guard is not enforcing, because EKSTOKEN_GUARD=warn",
                "Unset that variable once the audit log shows no would_refuse",
            );
            self.records.push(Check::Credentials.record(result));
        }
        if let Some(signer) = self.roles.first().and_then(|role| role.signer.as_ref())
            && guard.is_undeclared_planner(&signer.identity)
        {
            let result = Cause::UndeclaredSigner.warns(
                format!(
                    "{} matches no declared role",
                    signer.identity.canonical_arn()
                ),
                "If it is the planner, check the spelling in --plan-role and EKSTOKEN_PLAN_ROLE",
            );
            self.records.push(Check::Credentials.record(result));
        }
    }

    fn check_profile(&mut self) {
        if self.session.is_profile_shadowed() {
            let profile = &self.session.broker().settings().profile.name;
            let result = Cause::ProfileShadowed.warns(
                format!("exported credentials shadow the profile {profile}"),
                "If the profile is meant to sign, unset them or use --profile",
            );
            self.records.push(Check::Credentials.record(result));
        }
    }

    fn check_clock(&mut self) {
        let result = match self.session.broker().aws().skew() {
            Some(skew) => Cause::ClockSkew.fails(skew.to_string(), "Correct this machine's clock"),
            None if self.has_aws_reply => CheckResult::ok("within 4 minutes of AWS's"),
            None => CheckResult::blocked("needs a reply from AWS"),
        };
        self.records.push(Check::Clock.record(result));
    }
}

fn is_denial(error: &Error) -> bool {
    error.kind == Kind::Refused || error.is_access_denied()
}
