//! What is being asked for, gathered from flags, variables and the authenticator's file.

use std::time::Duration;

use super::authenticator::ConfigFile;
use crate::aws::iam::{RoleArn, RolePattern};
use crate::aws::{ClientOptions, Origin};
use crate::base::error::{Kind, Result};
use crate::base::names::{
    ClusterName, Endpoint, ExternalId, SessionDuration, SessionName, Timeout,
};
use crate::broker::cache::Renewal;
use crate::broker::{self, OidcSource};
use crate::cli::args::{Dialect, Options};
use crate::guard::Policy;
use crate::guard::phase::Signal;
use crate::guard::phase::Stage;
use crate::http::RetryPolicy;
use crate::os::env::Environment;

#[derive(Clone, Debug)]
pub struct Request {
    pub cluster: Option<ClusterName>,
    pub role: Option<(RoleArn, Origin)>,
    pub external_id: Option<ExternalId>,
    pub session_name: Option<SessionName>,
    pub forward_session_name: bool,
    pub duration: Option<SessionDuration>,
    pub oidc: Option<(OidcSource, Origin)>,
    pub oidc_audience: Option<String>,
    pub policy: Policy,
    /// The signals of `--phase` and `EKSTOKEN_PHASE`.
    pub declared_phase: Vec<Signal>,
    pub token_url: Option<Endpoint>,
    pub token_only: bool,
    pub broker: broker::Options,
}

impl Request {
    /// A flag beats a variable, and a variable beats the file.
    pub fn new(options: &Options, dialect: Dialect, env: &Environment) -> Result<Self> {
        let file = options
            .authenticator
            .config
            .as_deref()
            .map(ConfigFile::load)
            .transpose()?
            .unwrap_or_default();
        let from_file = || Origin::File(options.authenticator.config.clone().unwrap_or_default());
        let no_variables = Environment::default();
        let authenticator_env = if dialect == Dialect::Own {
            env
        } else {
            &no_variables
        };
        let role = match &options.identity.role_arn {
            Some(role) => Some((role.clone(), Origin::Flag("--role-arn"))),
            None => (authenticator_env
                .parsed("DEFAULT_ROLE")?
                .map(|role| (role, Origin::Variable("DEFAULT_ROLE"))))
            .or(file.role.map(|role| (role, from_file()))),
        };
        let oidc = match (&options.identity.oidc, &options.identity.profile) {
            (Some(source), _) => Some((source.clone(), Origin::Flag("--oidc"))),
            // `--profile` turns off every variable that supplies credentials.
            (None, Some(_)) => None,
            (None, None) => env
                .parsed("EKSTOKEN_OIDC")?
                .map(|source| (source, Origin::Variable("EKSTOKEN_OIDC"))),
        };
        let timeout: Option<Timeout> = options.network.timeout.or(env.parsed("EKSTOKEN_TIMEOUT")?);
        let request = Self {
            cluster: options
                .cluster()
                .cloned()
                .or(authenticator_env.parsed("KUBERNETES_AWS_AUTHENTICATOR_CLUSTER_ID")?)
                .or(file.cluster),
            role,
            external_id: options.identity.external_id.clone().or(file.external_id),
            session_name: options.identity.session_name.clone().or(file.session_name),
            forward_session_name: options
                .identity
                .forward_session_name
                .unwrap_or(file.forward_session_name),
            duration: options.identity.duration,
            oidc,
            oidc_audience: options.identity.oidc_audience.clone(),
            policy: policy(options, env)?,
            declared_phase: declared_phase(options, env)?,
            token_url: options.network.token_url.clone(),
            token_only: options.output.token_only.unwrap_or(file.token_only),
            broker: broker::Options {
                profile: options.identity.profile.clone(),
                region: (options
                    .identity
                    .region
                    .clone()
                    .map(|region| (region, Origin::Flag("--region"))))
                .or(file.region.map(|region| (region, from_file()))),
                store: options
                    .cache_store()
                    .or(env.parsed("EKSTOKEN_CACHE")?)
                    .unwrap_or_default(),
                renewal: Renewal::WhenDue,
                network: ClientOptions {
                    ca_bundle: options.network.ca_bundle.clone(),
                    unverified_tls: options.compat.no_verify_ssl,
                    retry_policy: retry_policy(options, timeout),
                },
                timeout,
            },
        };
        request.check()?;
        Ok(request)
    }

    pub fn required_cluster(&self) -> Result<&ClusterName> {
        self.cluster
            .as_ref()
            .ok_or_else(|| Kind::Usage.error("no cluster is named", "Add --cluster-name NAME"))
    }

    fn check(&self) -> Result<()> {
        if self.forward_session_name && self.session_name.is_some() {
            return Err(Kind::Usage.error(
                "--session-name and --forward-session-name both name the session",
                "Give one of them",
            ));
        }
        if self.oidc.is_some() && (self.forward_session_name || self.external_id.is_some()) {
            return Err(Kind::Usage.error(
                "an OIDC sign-in takes no external ID and has no session name to forward",
                "Drop that option, or --oidc",
            ));
        }
        Ok(())
    }
}

fn policy(options: &Options, env: &Environment) -> Result<Policy> {
    let either = |flags: &[RolePattern], variable: &str| {
        if flags.is_empty() {
            env.list(variable)
        } else {
            Ok(flags.to_vec())
        }
    };
    Ok(Policy {
        // These add up, so that a module cannot undo what the runner declared.
        plan: [
            options.guard.plan_role.clone(),
            env.list("EKSTOKEN_PLAN_ROLE")?,
        ]
        .concat(),
        apply: either(&options.guard.apply_role, "EKSTOKEN_APPLY_ROLE")?,
        expect: either(&options.guard.expect_role, "EKSTOKEN_EXPECT_ROLE")?,
    })
}

fn declared_phase(options: &Options, env: &Environment) -> Result<Vec<Signal>> {
    let flags = options.guard.phase.iter().map(|&says| Signal {
        says,
        source: format!("--phase {says}"),
    });
    let variable = env
        .list::<Stage>("EKSTOKEN_PHASE")?
        .into_iter()
        .map(|says| Signal {
            says,
            source: format!("EKSTOKEN_PHASE={says}"),
        });
    Ok(flags.chain(variable).collect())
}

fn retry_policy(options: &Options, timeout: Option<Timeout>) -> RetryPolicy {
    let usual = RetryPolicy::with_timeout(timeout);
    // The AWS CLI takes 0 for no limit. Here the deadline still holds.
    let limit = |seconds: Option<u16>| {
        seconds
            .map(|seconds| Duration::from_secs(if seconds == 0 { 3_600 } else { seconds.into() }))
    };
    RetryPolicy {
        connect: limit(options.compat.cli_connect_timeout).unwrap_or(usual.connect),
        read: limit(options.compat.cli_read_timeout).unwrap_or(usual.read),
        ..usual
    }
}
