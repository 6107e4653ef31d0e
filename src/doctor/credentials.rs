//! The first checks: who signs in each phase, and whether this machine's clock lets them.

use super::outcome::{Cause, Check, Outcome, Status};
use super::report::{Profile, Report};
use crate::aws::iam::Identity;
use crate::base::error::{Error, Kind, Result};
use crate::broker::Steps;
use crate::broker::Traced;
use crate::guard::Evidence;
use crate::guard::Phase;
use crate::guard::Stage;
use crate::guard::{Permit, Policy};
use crate::session::{RoleChoice, Session};

/// A part that some identity plays: the plan role, the apply role, or neither.
pub struct Part {
    pub role: Option<Stage>,
    /// `None` where no credentials for it can be had.
    pub player: Option<SignedIn>,
}

pub struct SignedIn {
    pub identity: Identity,
    pub permit: Permit,
}

struct CredentialChecks<'a> {
    session: &'a Session<'a>,
    report: &'a mut Report,
    parts: Vec<Part>,
    /// Whether AWS has answered, and so shown its time.
    has_reply: bool,
    /// The steps of the latest sign-in.
    steps: Steps,
}

pub fn check(session: &Session, evidence: &Evidence, report: &mut Report) -> Vec<Part> {
    let mut casting = CredentialChecks {
        session,
        report,
        parts: Vec::new(),
        has_reply: false,
        steps: Steps::default(),
    };
    let policy = session.guard().policy();
    let is_by_phase = matches!(session.role_choice(), RoleChoice::ByPhase(_));

    let signed_in = casting.sign_in(session.permit());
    // A sign-in that failed would only fail, or prompt, a second time.
    let is_hopeless = signed_in.as_ref().is_err_and(|error| !is_denial(error));
    let role = match &signed_in {
        Ok((player, _)) => role_of(&player.identity, policy, evidence.phase()),
        Err(_) if is_by_phase && evidence.phase() != Phase::Apply => Some(Stage::Plan),
        Err(_) => stage_of(evidence.phase()),
    };
    let signed_in = signed_in.map_err(|error| failure(error, &casting.steps));
    casting.cast(role, signed_in);

    if !policy.plan_roles().is_empty() && !policy.apply_roles().is_empty() {
        for other in [Stage::Plan, Stage::Apply]
            .into_iter()
            .filter(|&other| Some(other) != role)
        {
            let signed_in = match other {
                _ if is_hopeless => Err(Outcome::blocked("needs a sign-in")),
                Stage::Apply if is_by_phase => casting.sign_in_to_apply(),
                _ => Err(unavailable(other, evidence, is_by_phase)),
            };
            casting.cast(Some(other), signed_in);
        }
    }
    casting.check_profile();
    casting.check_clock();
    casting.parts
}

impl CredentialChecks<'_> {
    /// Always asks STS, since the cluster will. Gives the player, and how its credentials came about.
    fn sign_in(&mut self, permit: Traced<Permit>) -> Result<(SignedIn, Outcome)> {
        let broker = self.session.broker();
        self.steps = permit.steps;
        let player = permit.result.and_then(|permit| {
            Ok(SignedIn {
                identity: broker.ask_identity(permit.credentials())?,
                permit,
            })
        });
        self.has_reply |= player
            .as_ref()
            .err()
            .is_none_or(|error| error.aws.is_some());
        let player = player?;
        let outcome = Outcome::ok(player.identity.to_string());
        Ok((
            player,
            outcome.noting(self.steps.iter().map(ToString::to_string)),
        ))
    }

    /// Adding a signal can only make the guard stricter. A job that plans is often kept from the apply role on
    /// purpose, so a denial is no finding.
    fn sign_in_to_apply(&mut self) -> std::result::Result<(SignedIn, Outcome), Outcome> {
        self.sign_in(
            self.session
                .permit_in_apply("doctor's check of the apply role"),
        )
        .map_err(|error| match is_denial(&error) {
            true => Outcome::from(error).counted_as(Status::NotRun),
            false => failure(error, &self.steps),
        })
    }

    fn cast(
        &mut self,
        role: Option<Stage>,
        signed_in: std::result::Result<(SignedIn, Outcome), Outcome>,
    ) {
        let (player, outcome) = signed_in.map_or_else(
            |outcome| (None, outcome),
            |(player, how)| (Some(player), how),
        );
        self.report.identities.extend(
            player
                .iter()
                .map(|player| Profile::new(role, &player.identity)),
        );
        self.report.add_for(role, Check::Credentials, outcome);
        self.parts.push(Part { role, player });
    }

    fn check_profile(&mut self) {
        if self.session.is_profile_shadowed() {
            let detail = format!(
                "exported credentials shadow the profile {}",
                self.session.broker().settings().profile.name
            );
            self.report.add(
                Check::Credentials,
                Cause::ProfileShadowed.warns(detail, "Unset them, or use --profile"),
            );
        }
    }

    fn check_clock(&mut self) {
        let outcome = match self.session.broker().aws().skew() {
            Some(skew) => Cause::ClockSkew.fails(skew.to_string(), "Correct this machine's clock"),
            None if self.has_reply => Outcome::ok("within 4 minutes of AWS's"),
            None => Outcome::blocked("needs a reply from AWS"),
        };
        self.report.add(Check::Clock, outcome);
    }
}

fn is_denial(error: &Error) -> bool {
    error.kind == Kind::Refused || error.is_access_denied()
}

/// Doctor changes nothing, so it leaves evicting a rejected session to `whoami`.
fn failure(error: Error, steps: &Steps) -> Outcome {
    let may_be_stale = steps.used_cache() && error.may_be_bad_credentials();
    let note = "a cached session was used: `ekstoken whoami` with the same options evicts one that STS rejects";
    Outcome::from(error).noting(may_be_stale.then(|| note.to_owned()))
}

fn stage_of(phase: Phase) -> Option<Stage> {
    match phase {
        Phase::Apply => Some(Stage::Apply),
        Phase::Plan => Some(Stage::Plan),
        Phase::None | Phase::Unknown => None,
    }
}

/// What an identity is held to: the role that it was declared to be, else the phase.
fn role_of(identity: &Identity, policy: &Policy, phase: Phase) -> Option<Stage> {
    if policy.is_plan_role(identity) {
        Some(Stage::Plan)
    } else if policy.is_apply_role(identity) {
        Some(Stage::Apply)
    } else {
        stage_of(phase)
    }
}

/// Why these options would never sign as that role here.
fn unavailable(role: Stage, evidence: &Evidence, is_by_phase: bool) -> Outcome {
    let (detail, remedy) = match evidence.apply_signal() {
        Some(signal) if role == Stage::Plan => (
            format!(
                "this is an apply, going by {}, and a plan role gets no token in one",
                signal.source
            ),
            "Run doctor outside the apply",
        ),
        _ if is_by_phase => (
            "the caller is the apply role, which signs as itself in a plan too".to_owned(),
            "Run doctor in the plan job as well",
        ),
        _ => (
            format!("these options do not sign as the {role} role"),
            "Run doctor as that role too, or give one full ARN each to --plan-role and --apply-role, and no --role-arn",
        ),
    };
    Cause::RoleUnavailable.prevents(detail, remedy)
}
