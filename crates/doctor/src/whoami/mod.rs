//! Finding out who would sign, with STS as the witness.

pub mod cluster;
pub mod report;

use std::time::Duration;

use ekstoken_base::error::{Error, Result};
use ekstoken_base::http::TimeBudget;
use ekstoken_base::iam::Identity;
use ekstoken_base::os::host::Host;
use ekstoken_broker::{Chain, Request, Session, SignedIn, Source, Traced};
use ekstoken_kubeconfig::Context;

use self::cluster::ClusterAnswer;
use self::report::WhoamiReport;

const NAME_TIME_LIMIT: Duration = Duration::from_secs(1);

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
    report.account_name = account_name(&session, &identity);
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
        let answer = session
            .broker()
            .ask_identity(signed_in.signer.credentials());
        let identity = answer.map_err(|error| steps.with_source(error))?;
        Ok((signed_in, identity))
    });
    Traced { result, steps }
}

/// The name that the access portal has for the signer's account, if it says so quickly.
fn account_name(session: &Session, identity: &Identity) -> Option<String> {
    let broker = session.broker();
    let Source::Sso(profile) = Chain::choose(broker.settings()).ok()?.source else {
        return None;
    };
    let _budget = TimeBudget::start(NAME_TIME_LIMIT);
    let mut accounts = broker.sso(&profile).session().accounts().ok()?.into_iter();
    let account = accounts.find(|account| account.id.as_str() == identity.account())?;
    Some(account.name)
}
