//! What `whoami` has learned. It is printed as JSON, so the field names are a public contract.

use chrono::{DateTime, Utc};
use ekstoken_base::error::{Error, Result};
use ekstoken_base::iam::Identity;
use ekstoken_base::names::ClusterName;
use ekstoken_base::os::host::Host;
use ekstoken_broker::{Request, Resolver, Session, SignedIn, Steps};
use ekstoken_guard::{Guard, Mode, Phase, Signal, Verdict};
use ekstoken_kubeconfig::Context;
use serde::Serialize;

use super::cluster::ClusterAnswer;
use ekstoken_plugin::LastFailure;

#[derive(Default, Serialize)]
pub struct WhoamiReport {
    pub context: Option<String>,
    /// Only their names, since the values may be keys.
    pub context_variables: Vec<String>,
    pub cluster: Option<ClusterName>,
    pub region: Option<Sourced>,
    pub profile: Option<Sourced>,
    pub profile_shadowed: bool,
    pub chain: Vec<ChainStep>,
    pub caller: Option<Identity>,
    pub account: Option<String>,
    /// Known only for an account that the signer's access portal lists.
    pub account_name: Option<String>,
    pub arn: Option<Identity>,
    pub role_arn: Option<String>,
    pub expires: Option<DateTime<Utc>>,
    pub seconds_left: Option<i64>,
    pub cache: Option<String>,
    /// Whether STS rejected cached credentials, which were then removed.
    pub cache_evicted: bool,
    pub clock_skew: Option<String>,
    pub phase: Option<Phase>,
    pub evidence: Vec<Signal>,
    pub plan_role_declared: bool,
    /// Why the phase chooses no role, although a plan or an apply role is declared.
    pub no_role_choice: Option<String>,
    /// Whether the signer plans although it is neither a plan role nor an apply role.
    pub undeclared_signer: bool,
    /// False under `EKSTOKEN_GUARD=warn`.
    pub guard_enforcing: bool,
    pub verdict: Verdict,
    pub reason: Option<String>,
    pub last_failure: Option<LastFailure>,
    pub kubectl: Option<KubectlDifference>,
    pub cluster_answer: Option<ClusterAnswer>,
    pub advice: Option<String>,
    /// Whether a guard or Terraform is in play.
    #[serde(skip)]
    pub is_guarded: bool,
}

/// Why kubectl would not act as the context's exec entry does.
#[derive(Serialize)]
pub struct KubectlDifference {
    pub context: String,
    pub difference: String,
}

/// A setting, and where it came from.
#[derive(Serialize)]
pub struct Sourced {
    pub name: String,
    pub origin: String,
}

/// One step from the source of the credentials to the signer.
#[derive(Serialize)]
pub struct ChainStep {
    pub step: String,
    pub origin: String,
    pub cache: Option<&'static str>,
}

impl WhoamiReport {
    /// Starts with what is known before AWS's files are read.
    pub fn new(request: &Request, context: Option<&Context>, guard: &Guard, host: &Host) -> Self {
        let policy = guard.policy();
        let mut report = Self {
            cluster: request.cluster.clone(),
            phase: Some(guard.phase()),
            evidence: guard.evidence().signals().to_vec(),
            plan_role_declared: policy.has_plan_role(),
            guard_enforcing: guard.mode() == Mode::Enforce,
            last_failure: LastFailure::load(host),
            is_guarded: guard.is_in_play() || guard.mode() == Mode::Warn,
            ..Self::default()
        };
        if let Ok(forecast) = guard.forecast(&request.guard_flags) {
            report.no_role_choice = forecast.choice.why_not_by_phase(policy);
        }
        if let Some(context) = context {
            report.context = Some(context.name.clone());
            report.kubectl = context.other_identity.map(|setting| KubectlDifference {
                context: context.name.clone(),
                difference: format!("its user sets {setting}"),
            });
            for variable in context.exec.env.iter().flatten() {
                report.context_variables.push(variable.name.clone());
            }
        }
        report
    }

    pub fn record_sources(&mut self, session: &Session, steps: &Steps) {
        let broker = session.broker();
        let settings = broker.settings();
        if let Some((region, origin)) = broker.configured_region() {
            self.region = Some(Sourced {
                name: region.to_string(),
                origin: origin.to_string(),
            });
        }
        if let Ok(Some(profile)) = settings.files.profile(&settings.profile.name) {
            self.profile = Some(Sourced {
                name: profile.name.to_string(),
                origin: settings.chosen_by.to_string(),
            });
        }
        self.profile_shadowed = session.is_profile_shadowed();
        for step in steps.iter() {
            self.chain.push(ChainStep {
                step: step.description.clone(),
                origin: step.origin.to_string(),
                cache: step.cache.as_ref().map(|status| status.name()),
            });
        }
        self.advice = steps.slow_helper();
        self.cache = Some(broker.describe_cache());
        self.clock_skew = broker.aws().skew().map(|skew| skew.to_string());
    }

    pub fn record_identity(&mut self, session: &Session, signed_in: SignedIn, identity: &Identity) {
        let broker = session.broker();
        self.caller = match signed_in.caller {
            Some(mut caller) => Resolver::new(broker).identify(&mut caller).ok(),
            None => Some(identity.clone()),
        };
        self.account = Some(identity.account().to_owned());
        self.arn = Some(identity.clone());
        self.undeclared_signer = session.guard().is_undeclared_planner(identity);
        self.role_arn = identity.role_arn();
        self.expires = signed_in.signer.credentials().expires;
        let now = broker.aws().now();
        self.seconds_left = self.expires.map(|expires| (expires - now).num_seconds());
    }

    /// A success may carry the refusal that the guard held back.
    pub fn record_verdict(&mut self, outcome: &Result<Option<Error>>) {
        self.verdict = Verdict::of(outcome.as_ref().map(Option::as_ref));
        self.reason = match outcome {
            Ok(None) => None,
            Ok(Some(error)) | Err(error) => Some(error.to_string()),
        };
    }
}
