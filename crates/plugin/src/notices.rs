//! Warnings about a run that succeeds, but perhaps not as was meant.

use ekstoken_args::{Dialect, Options};
use ekstoken_base::error::Result;
use ekstoken_base::os::terminal::warn;
use ekstoken_broker::{Request, Session, Steps};
use ekstoken_guard::{Job, RoleChoice, Stage, forecast};

/// Makes the request, with a warning for each option that has no effect in it.
pub fn checked_request(options: &Options, dialect: Dialect, job: &Job) -> Result<Request> {
    let request = Request::new(options, dialect, job)?;
    let flags = &options.identity;

    let role_flags = [
        ("--duration", flags.duration.is_some()),
        ("--external-id", flags.external_id.is_some()),
        ("--session-name", flags.session_name.is_some()),
    ];
    for (flag, is_given) in role_flags {
        if is_given && !may_assume_role(&request, job) {
            warn(&format!(
                "{flag} has no effect without --role-arn or a pair of roles. A profile's role \
                 takes its settings from the profile."
            ));
        }
    }
    Ok(request)
}

fn may_assume_role(request: &Request, job: &Job) -> bool {
    let forecast = forecast(&request.guard_flags, job, Stage::Plan);
    !forecast.is_ok_and(|forecast| forecast.role.is_none())
}

/// For `--debug`.
pub fn show_steps(steps: &Steps) {
    for step in steps.iter() {
        warn(&format!("debug: {step}"));
    }
}

/// What came to light while the credentials were got.
pub fn warn_about_session(session: &Session, steps: &Steps) {
    if matches!(session.role_choice(), RoleChoice::Caller)
        && let Some(reason) = session.guard().policy().why_no_pair()
        && reason.is_unexpected()
    {
        warn(&format!(
            "the phase chooses no role, because {reason}. The caller signs."
        ));
    }
    if let Some(skew) = session.broker().aws().skew() {
        warn(&format!(
            "{skew}. The cluster may reject this token until the clock is corrected."
        ));
    }
    if let Some(error) = steps.failed_renewal() {
        warn(&format!(
            "using cached credentials that expire soon, because {error}"
        ));
    }
}
