//! What is being asked for, once flags, variables and the authenticator's file have been merged.
//!
//! A flag beats a variable, and a variable beats the file.

use std::borrow::Cow;
use std::time::Duration;

use ekstoken_args::{ConfigFile, Dialect, OidcSource, Options, ServerArg};
use ekstoken_base::error::{Kind, Result};
use ekstoken_base::http::RetryPolicy;
use ekstoken_base::iam::{ClusterArn, RoleArn};
use ekstoken_base::names::{ClusterName, Endpoint, ExternalId, SessionName, Switch};
use ekstoken_base::os::env::Environment;
use ekstoken_base::os::host::Host;
use ekstoken_base::time::Timeout;
use ekstoken_guard::{Guard, GuardFlags, Job};

use crate::aws::sts::MAX_CHAINED_SECONDS;
use crate::aws::{ClientOptions, Origin, SsoFlags};
use crate::cache::Renewal;
use crate::{BrokerOptions, ProcessCaching, SharedFiles};

#[derive(Clone, Debug)]
pub struct Request {
    /// The flags as they were given. The other fields are those that a variable or a file can set.
    pub options: Options,
    pub cluster: Option<ClusterName>,
    /// The roles to assume on the way to the one that signs, in order.
    pub via: Vec<(RoleArn, Origin)>,
    pub external_id: Option<ExternalId>,
    pub session_name: Option<SessionName>,
    pub forward_session_name: bool,
    pub oidc: Option<(OidcSource, Origin)>,
    pub guard_flags: GuardFlags,
    pub verify_mode: VerifyMode,
    pub token_only: bool,
    pub broker: BrokerOptions,
}

/// Whether the cluster is asked about a token before the reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VerifyMode {
    /// `--verify`: anything but a good answer is a failure.
    Strict,
    /// Only for the helm provider, and only where there is a server to ask.
    Default,
    /// `--verify=false`.
    Off,
}

impl Request {
    pub fn endpoint_url(&self) -> Option<&Endpoint> {
        self.options.network.endpoint_url.as_ref()
    }

    pub fn token_url(&self) -> Option<&Endpoint> {
        self.options.network.token_url.as_ref()
    }
    pub fn required_cluster(&self) -> Result<&ClusterName> {
        self.cluster
            .as_ref()
            .ok_or_else(|| Kind::Usage.error("no cluster is named", "Add --cluster-name NAME"))
    }

    pub fn guard<'a>(&self, host: &'a Host) -> Result<Guard<'a>> {
        Guard::new(&self.guard_flags, host)
    }
}

/// The three places that a setting can come from.
struct Sources<'a> {
    options: &'a Options,
    job: &'a Job<'a>,
    env: &'a Environment,
    dialect: Dialect,
    file: ConfigFile,
    /// `--cluster-name`, if it is an ARN.
    cluster_arn: Option<ClusterArn>,
}

impl Request {
    pub fn new(options: &Options, dialect: Dialect, job: &Job) -> Result<Self> {
        let file = match &options.authenticator.config {
            Some(path) => ConfigFile::load(path)?,
            None => ConfigFile::default(),
        };
        let options = &with_implied_session(options, job.own())?;
        let sources = Sources {
            options,
            job,
            env: job.own(),
            dialect,
            file,
            cluster_arn: options.cluster_arn(),
        };
        let request = sources.request()?;
        check_combinations(&request)?;
        Ok(request)
    }
}

/// `--sso-role` alone means the SSO session that is configured, if there is only one.
fn with_implied_session<'a>(options: &'a Options, env: &Environment) -> Result<Cow<'a, Options>> {
    let flags = &options.identity;
    let names_source =
        flags.sso_session.is_some() || flags.profile.is_some() || flags.oidc.is_some();
    let mut options = Cow::Borrowed(options);
    if !flags.sso_role.is_empty() && !names_source {
        options.to_mut().identity.sso_session = SharedFiles::load(env)?.only_sso_session();
    }
    Ok(options)
}

impl Sources<'_> {
    fn request(&self) -> Result<Request> {
        let (flags, file) = (&self.options.identity, &self.file);
        let (hops, via_origin) = self.options.via(self.env)?;
        let oidc = self.options.oidc(self.env)?;
        let forward_session_name = flags
            .forward_session_name
            .unwrap_or(file.forward_session_name);
        let session_name = match &flags.session_name {
            Some(name) => Some(name.clone()),
            None if forward_session_name => None,
            None => self.session_name_variable()?,
        };
        Ok(Request {
            options: self.options.clone(),
            cluster: self.cluster()?,
            via: hops
                .into_iter()
                .map(|hop| (hop, via_origin.clone().into()))
                .collect(),
            external_id: flags.external_id.clone().or(file.external_id.clone()),
            session_name: session_name.or(file.session_name.clone()),
            forward_session_name,
            oidc: oidc.map(|(source, origin)| (source, origin.into())),
            guard_flags: self.options.guard_flags(self.dialect, file, self.env)?,
            verify_mode: self.verify_mode()?,
            token_only: self.options.output.token_only.unwrap_or(file.token_only),
            broker: self.broker_options()?,
        })
    }

    /// Beside the flag, it can name only a profile's sessions, so a mistake in it is no error.
    fn session_name_variable(&self) -> Result<Option<SessionName>> {
        match self.env.parsed("EKSTOKEN_SESSION_NAME") {
            Err(_) if self.options.identity.session_name.is_some() => Ok(None),
            name => name,
        }
    }

    fn file_origin(&self) -> Origin {
        Origin::File(
            self.options
                .authenticator
                .config
                .clone()
                .unwrap_or_default(),
        )
    }

    fn cluster(&self) -> Result<Option<ClusterName>> {
        if let Some(arn) = &self.cluster_arn {
            return Ok(Some(arn.name.clone()));
        }
        let mut cluster = self.options.cluster().cloned();
        if self.dialect == Dialect::Own {
            cluster = self
                .env
                .unless_given(cluster, "KUBERNETES_AWS_AUTHENTICATOR_CLUSTER_ID")?;
        }
        Ok(cluster.or(self.file.cluster.clone()))
    }

    fn sso(&self) -> Result<Option<SsoFlags>> {
        let flags = &self.options.identity;
        let Some(session) = &flags.sso_session else {
            if !flags.sso_role.is_empty() {
                return Err(Kind::Usage.error(
                    "--sso-role names a role of an SSO session, and none is given",
                    SharedFiles::load(self.env)?.how_to_name_session(),
                ));
            }
            return Ok(None);
        };
        Ok(Some(SsoFlags {
            session: session.clone(),
            account: self.options.account()?.map(|account| account.id().clone()),
            role: flags.sso_role.last().cloned(),
        }))
    }

    /// What a switch's flag says, or else its variable.
    fn switch(&self, flag: Option<bool>, variable: &str) -> Result<Option<Switch>> {
        self.env.unless_given(flag.map(Switch::from), variable)
    }

    fn process_caching(&self) -> Result<ProcessCaching> {
        match self.switch(self.options.network.cache_process, "EKSTOKEN_CACHE_PROCESS")? {
            Some(Switch::On) => Ok(ProcessCaching::On),
            Some(Switch::Off) | None => Ok(ProcessCaching::Off),
        }
    }

    fn verify_mode(&self) -> Result<VerifyMode> {
        let flags = &self.options.verify;
        // With the server unknown at plan time, there may be no cluster to ask yet.
        let is_server_unknown = matches!(flags.server, Some(ServerArg::Unknown));
        Ok(match self.verify_switch()? {
            Some(Switch::Off) => VerifyMode::Off,
            Some(Switch::On) if !is_server_unknown => VerifyMode::Strict,
            Some(Switch::On) | None => VerifyMode::Default,
        })
    }

    /// No module turns off the check that the job turned on.
    fn verify_switch(&self) -> Result<Option<Switch>> {
        const VARIABLE: &str = "EKSTOKEN_VERIFY";
        for env in self.job.above() {
            if env.parsed(VARIABLE)? == Some(Switch::On) {
                return Ok(Some(Switch::On));
            }
        }
        self.switch(self.options.verify.verify, VARIABLE)
    }

    fn broker_options(&self) -> Result<BrokerOptions> {
        let options = self.options;
        let region = match (
            &options.identity.region,
            &self.cluster_arn,
            &self.file.region,
        ) {
            (Some(region), _, _) => Some((region.clone(), Origin::Flag("--region"))),
            (None, Some(arn), _) => Some((arn.region.clone(), Origin::Flag("--cluster-name"))),
            (None, None, Some(region)) => Some((region.clone(), self.file_origin())),
            (None, None, None) => None,
        };
        let timeout = self
            .env
            .unless_given(options.network.timeout, "EKSTOKEN_TIMEOUT")?;
        let store = self
            .env
            .unless_given(options.cache_store(), "EKSTOKEN_CACHE")?;
        Ok(BrokerOptions {
            profile: options.identity.profile.clone(),
            sso: self.sso()?,
            region,
            process_caching: self.process_caching()?,
            store: store.unwrap_or_default(),
            renewal: Renewal::WhenDue,
            auto_login: self
                .env
                .unless_given(options.identity.auto_login, "EKSTOKEN_AUTO_LOGIN")?,
            default_session_name: self.session_name_variable()?,
            network: ClientOptions {
                ca_bundle: options.network.ca_bundle.clone(),
                unverified_tls: options.compat.no_verify_ssl,
                retry_policy: retry_policy(options, timeout),
            },
            timeout,
        })
    }
}

fn retry_policy(options: &Options, timeout: Option<Timeout>) -> RetryPolicy {
    let mut policy = RetryPolicy::with_timeout(timeout);
    if let Some(seconds) = options.compat.cli_connect_timeout {
        policy.connect = aws_cli_limit(seconds);
    }
    if let Some(seconds) = options.compat.cli_read_timeout {
        policy.read = aws_cli_limit(seconds);
    }
    policy
}

/// The AWS CLI takes 0 for no limit. Here the deadline of the whole call still holds.
fn aws_cli_limit(seconds: u16) -> Duration {
    Duration::from_secs(if seconds == 0 { 3_600 } else { seconds.into() })
}

fn check_combinations(request: &Request) -> Result<()> {
    if request.forward_session_name && request.session_name.is_some() {
        return Err(Kind::Usage.error(
            "--session-name and --forward-session-name both name the session",
            "Give one of them",
        ));
    }
    if let Some((_, origin)) = request.via.first()
        && request
            .options
            .identity
            .duration
            .is_some_and(|duration| duration.seconds() > MAX_CHAINED_SECONDS)
    {
        return Err(Kind::Usage.error(
            format!(
                "AWS limits a role that is assumed from another role to one hour, and \
                 {origin} makes such a chain"
            ),
            "Drop --duration: ekstoken renews the session when it is due",
        ));
    }
    let ends_at_web_identity = request.oidc.is_some() && request.via.is_empty();
    if ends_at_web_identity && (request.forward_session_name || request.external_id.is_some()) {
        return Err(Kind::Usage.error(
            "an OIDC sign-in takes no external ID and has no session name to forward",
            "Drop that option, or --oidc",
        ));
    }
    Ok(())
}
