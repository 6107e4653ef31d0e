//! Finding out who would sign, with STS as the witness.

pub mod cluster;
pub mod report;

use ekstoken_base::error::{Error, Result};
use ekstoken_base::iam::Identity;
use ekstoken_base::os::host::Host;
use ekstoken_broker::{Request, Session, SignedIn, Traced};
use ekstoken_kubeconfig::Context;

use self::cluster::ClusterAnswer;
use self::report::WhoamiReport;

/// The report holds as much as was learned, even when the outcome is a failure.
pub fn identify_signer(
    request: &Request,
    context: Option<&Context>,
    host: &Host,
) -> Result<(WhoamiReport, Result<()>)> {
    let guard = request.guard(host)?;
    let mut report = WhoamiReport::new(request, context, &guard, host);
    let outcome = investigate(request, context, host, &mut report);
    report.record_verdict(&outcome);
    Ok((report, outcome.map(|_withheld_refusal| ())))
}

/// Returns the refusal that the guard held back, if it only warns.
fn investigate(
    request: &Request,
    context: Option<&Context>,
    host: &Host,
    report: &mut WhoamiReport,
) -> Result<Option<Error>> {
    let session = Session::open(request, host)?;
    let answer = session.replacing_rejected(|| ask_sts(&session));
    report.cache_evicted = answer.steps.replace_rejected_session();
    report.record_sources(&session, &answer.steps);
    let (signed_in, identity) = answer.result?;
    let signer = signed_in.signer.clone();
    report.record_identity(&session, signed_in, &identity);
    let withheld_refusal = session.check(&identity, &answer.steps)?;
    if let Some(context) = context.filter(|context| context.is_for(request.options.cluster())) {
        report.cluster_answer = Some(ClusterAnswer::ask(&session, signer, context));
    }
    Ok(withheld_refusal)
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
