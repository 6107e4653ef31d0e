//! `whoami`: who would sign, why, in which phase, and what the guard would say.

mod view;

use std::io::Write;

use chrono::{DateTime, Utc};
use serde::Serialize;

use crate::aws::iam::Identity;
use crate::base::error::{Error, Kind, Result};
use crate::base::names::ClusterName;
use crate::base::table::write_json;
use crate::broker::{Resolver, Steps, Traced};
use crate::cli::args::{OutputFormat, Target};
use crate::cli::last_failure::LastFailure;
use crate::guard::phase::Evidence;
use crate::guard::phase::Phase;
use crate::guard::phase::Signal;
use crate::os::host::Host;
use crate::session::{self, Resolved, Session};

/// The JSON report. Its fields are a public contract.
#[derive(Default, Serialize)]
struct Report {
    context: Option<String>,
    /// Names only: the values may be keys.
    context_variables: Vec<String>,
    cluster: Option<ClusterName>,
    region: Option<Sourced>,
    profile: Option<Sourced>,
    profile_shadowed: bool,
    chain: Vec<Link>,
    caller: Option<Identity>,
    account: Option<String>,
    arn: Option<Identity>,
    role_arn: Option<String>,
    expires: Option<DateTime<Utc>>,
    seconds_left: Option<i64>,
    cache: Option<String>,
    /// Whether STS rejected cached credentials, which were then removed.
    cache_evicted: bool,
    clock_skew: Option<String>,
    phase: Option<Phase>,
    evidence: Vec<Signal>,
    plan_role_declared: bool,
    verdict: Verdict,
    reason: Option<String>,
    last_failure: Option<LastFailure>,
}

#[derive(Serialize)]
struct Sourced {
    name: String,
    origin: String,
}

#[derive(Serialize)]
struct Link {
    step: String,
    origin: String,
    cache: Option<&'static str>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Verdict {
    Allowed,
    Refused,
    /// There is no identity to judge.
    #[default]
    Failed,
}

/// Prints as much as was learned, even when that ends in a failure.
pub fn run(target: &Target, host: &Host, out: &mut dyn Write) -> Result<()> {
    let (request, context) = super::target::request(target, host)?;
    let evidence = session::evidence(&request, host);
    let mut report = Report {
        context_variables: context
            .iter()
            .flat_map(|context| context.exec.env.iter().flatten())
            .map(|variable| variable.name.clone())
            .collect(),
        context: context.map(|context| context.name),
        cluster: request.cluster.clone(),
        phase: Some(evidence.phase()),
        evidence: evidence.signals.clone(),
        plan_role_declared: !request.policy.plan.is_empty(),
        last_failure: LastFailure::load(host),
        ..Report::default()
    };
    let outcome = Session::open(&request, host).and_then(|session| {
        let Traced {
            result: outcome,
            steps,
        } = report.identify(&session, &evidence);
        report.describe(&session, &steps);
        session.judge_request(&evidence)?;
        request.policy.judge(&outcome?, &evidence)
    });
    report.reason = outcome.as_ref().err().map(Error::to_string);
    report.verdict = match &outcome {
        Ok(()) => Verdict::Allowed,
        Err(error) if error.kind == Kind::Refused => Verdict::Refused,
        Err(_) => Verdict::Failed,
    };
    match target.options.output.format {
        Some(OutputFormat::Json) => write_json(&report, out)?,
        Some(OutputFormat::Off) => {}
        _ => view::table(&report, host.clock.now()).write(out)?,
    }
    outcome
}

impl Report {
    fn identify(&mut self, session: &Session, evidence: &Evidence) -> Traced<Identity> {
        let broker = &session.broker;
        let ask = || {
            Resolver::trace(broker, |resolver| {
                let resolved = session.resolve(resolver, evidence)?;
                let identity = broker.ask_identity(resolved.signer.credentials())?;
                Ok((resolved, identity))
            })
        };
        let mut asked = ask();
        // A wrong clock says nothing against the cached credentials.
        self.cache_evicted = asked
            .result
            .as_ref()
            .is_err_and(Error::may_be_bad_credentials)
            && broker.aws().skew().is_none()
            && asked.steps.used_cache();
        if self.cache_evicted {
            broker.evict(&asked.steps);
            asked = ask();
        }
        Traced {
            result: asked
                .result
                .map(|(resolved, identity)| self.record(session, resolved, identity)),
            steps: asked.steps,
        }
    }

    fn record(&mut self, session: &Session, resolved: Resolved, identity: Identity) -> Identity {
        let broker = &session.broker;
        let Resolved { caller, signer } = resolved;
        self.caller = caller.map_or(Some(identity.clone()), |mut caller| {
            Resolver::new(broker).identify(&mut caller).ok()
        });
        self.account = Some(identity.account().to_owned());
        self.role_arn = identity.role_arn();
        self.expires = signer.credentials().expires;
        self.seconds_left = self
            .expires
            .map(|expires| (expires - broker.host().clock.now()).num_seconds());
        self.arn.insert(identity).clone()
    }

    fn describe(&mut self, session: &Session, steps: &Steps) {
        let broker = &session.broker;
        let settings = broker.settings();
        self.region = broker.configured_region().map(|(region, origin)| Sourced {
            name: region.to_string(),
            origin: origin.to_string(),
        });
        self.profile = settings
            .files
            .profile(&settings.profile.name)
            .unwrap_or_default()
            .map(|profile| Sourced {
                name: profile.name.to_string(),
                origin: settings.chosen_by.to_string(),
            });
        self.profile_shadowed = session.is_profile_shadowed();
        let link = |step: &crate::broker::Step| Link {
            step: step.description.clone(),
            origin: step.origin.to_string(),
            cache: step.cache.as_ref().map(|outcome| outcome.name()),
        };
        self.chain = steps.iter().map(link).collect();
        self.cache = Some(broker.describe_cache());
        self.clock_skew = broker.aws().skew().map(|skew| skew.to_string());
    }
}
