//! `whoami`: who would sign, why, in which phase, and what the guard would say.

mod kubectl;
mod report;
mod view;

use std::io::Write;

use self::kubectl::KubectlDifference;
use self::report::Report;
use super::target;
use crate::aws::iam::Identity;
use crate::base::error::{Error, Result};
use crate::base::table::write_json;
use crate::broker::Traced;
use crate::cli::args::{OutputFormat, Target};
use crate::os::host::Host;
use crate::session::{Request, Session, SignedIn};

/// Prints as much as was learned, even when that ends in a failure.
pub fn run(target: &Target, host: &Host, out: &mut dyn Write) -> Result<()> {
    let (request, context) = target::request(target, host)?;
    let guard = request.guard(host)?;
    let mut report = Report::new(&request, context.as_ref(), &guard, host);
    let outcome = investigate(&request, host, &mut report);
    report.record_verdict(&outcome);
    if context.is_none() && is_bare(target) {
        report.kubectl = KubectlDifference::find(&request, report.arn.as_ref(), &host.env);
    }
    match target.options.output.format {
        Some(OutputFormat::Json) => write_json(&report, out)?,
        Some(OutputFormat::Off) => {}
        _ => view::table(&report, host.clock.now()).write(out)?,
    }
    outcome.map(|_withheld_refusal| ())
}

/// Whether no option says who is to sign, so that the user may well mean kubectl's identity.
fn is_bare(target: &Target) -> bool {
    let arguments = target.options.token_arguments();
    arguments.is_ok_and(|arguments| arguments == ["token"])
}

/// Returns the refusal that the guard held back, if it only warns.
fn investigate(request: &Request, host: &Host, report: &mut Report) -> Result<Option<Error>> {
    let session = Session::open(request, host)?;
    let answer = session.replacing_rejected(|| ask_sts(&session));
    report.cache_evicted = answer.steps.replace_rejected_session();
    report.record_sources(&session, &answer.steps);
    let (signed_in, identity) = answer.result?;
    report.record_identity(&session, signed_in, &identity);
    session.check(&identity, &answer.steps)
}

/// Always asks STS, since the cluster will.
fn ask_sts(session: &Session) -> Traced<(SignedIn, Identity)> {
    let Traced { result, steps } = session.sign_in();
    let result = result.and_then(|signed_in| {
        let identity = session
            .broker()
            .ask_identity(signed_in.signer.credentials())?;
        Ok((signed_in, identity))
    });
    Traced { result, steps }
}
