//! The broker itself: the settings, region, AWS client and cache of one run.

use std::cell::RefCell;
use std::time::Duration;

use ekstoken_args::{AutoLogin, Store};
use ekstoken_base::error::{Error, Result};
use ekstoken_base::iam::Identity;
use ekstoken_base::names::{ProfileName, Region, SessionName};
use ekstoken_base::os::env::Environment;
use ekstoken_base::os::host::Host;
use ekstoken_base::os::subprocess::Terminal;
use ekstoken_base::os::terminal::is_full_screen;
use ekstoken_base::time::Timeout;

use crate::aws::credentials::{Credentials, ResolvedCredentials};
use crate::aws::sts::Sts;
use crate::aws::{AwsClient, ClientOptions, Origin, Settings, SsoFlags};
use crate::cache::{Cache, Renewal};
use crate::sources::instance::{InstanceMetadata, RoleLookup};
use crate::sources::process::Interaction;
use crate::sources::process_cache::ProcessCaching;
use crate::sources::sso::{SsoProfile, SsoSession, SsoSource, auto_login};
use crate::steps::Steps;

/// How long to wait for a person, or for a helper program that may itself be waiting for one.
const DEFAULT_PROMPT_TIMEOUT: Duration = Duration::from_secs(120);

/// The choices that reach the broker from the command line.
#[derive(Clone, Debug, Default)]
pub struct BrokerOptions {
    pub profile: Option<ProfileName>,
    pub sso: Option<SsoFlags>,
    pub region: Option<(Region, Origin)>,
    pub process_caching: ProcessCaching,
    pub store: Store,
    pub renewal: Renewal,
    /// Whether a person may be asked to sign in to SSO. They may, unless this is off.
    pub auto_login: Option<AutoLogin>,
    /// For the roles that a profile assumes, where it names no session itself.
    pub default_session_name: Option<SessionName>,
    pub network: ClientOptions,
    /// The limit for prompts and helper programs. The limit for calls is in `network`.
    pub timeout: Option<Timeout>,
}

impl BrokerOptions {
    /// Reads the AWS files for these choices.
    pub fn settings<'a>(&self, env: &'a Environment) -> Result<Settings<'a>> {
        Settings::for_source(env, self.sso.as_ref(), self.profile.as_ref())
    }
}

/// Everything that getting credentials depends on.
pub struct Broker<'a> {
    default_session_name: Option<SessionName>,
    host: &'a Host,
    aws: AwsClient<'a>,
    region: Option<(Region, Origin)>,
    cache: Cache,
    process_caching: ProcessCaching,
    prompt_timeout: Duration,
    auto_login: Option<AutoLogin>,
    /// The client that was asked for the region, which remembers what went unanswered.
    metadata: Option<InstanceMetadata>,
    pub(super) last_caller: RefCell<Option<ResolvedCredentials>>,
}

impl<'a> Broker<'a> {
    /// Reads the AWS files, and asks instance metadata for the region if nothing else names one.
    pub fn new(host: &'a Host, options: &BrokerOptions) -> Result<Self> {
        let settings = options.settings(&host.env)?;
        let mut region = match &options.region {
            Some(given) => Some(given.clone()),
            None => settings.find(&["AWS_REGION", "AWS_DEFAULT_REGION"], "region")?,
        };
        let mut aws = AwsClient::new(settings, &options.network, host.clock);

        let mut metadata = None;
        if region.is_none() {
            metadata = InstanceMetadata::new(&aws)?;
            let found = metadata.as_ref().and_then(InstanceMetadata::region);
            region = found.map(|found| (found, Origin::InstanceMetadata));
        }
        if let Some((region, _)) = &region {
            aws = aws.for_region(region);
        }

        Ok(Self {
            default_session_name: options.default_session_name.clone(),
            host,
            aws,
            region,
            cache: Cache::new(options.store, options.renewal, host)?,
            process_caching: options.process_caching,
            prompt_timeout: options
                .timeout
                .map_or(DEFAULT_PROMPT_TIMEOUT, |timeout| timeout.0),
            auto_login: options.auto_login,
            metadata,
            last_caller: RefCell::default(),
        })
    }

    /// What [`Resolver::caller`](super::Resolver::caller) last gave. Asking again could run a
    /// helper program a second time.
    pub fn last_caller(&self) -> Option<ResolvedCredentials> {
        self.last_caller.borrow().clone()
    }

    pub(super) fn default_session_name(&self) -> Option<&SessionName> {
        self.default_session_name.as_ref()
    }

    pub fn host(&self) -> &'a Host {
        self.host
    }

    pub fn aws(&self) -> &AwsClient<'a> {
        &self.aws
    }

    pub fn settings(&self) -> &Settings<'a> {
        self.aws.settings()
    }

    /// The region as the user wrote it, and where.
    pub fn configured_region(&self) -> Option<&(Region, Origin)> {
        self.region.as_ref()
    }

    /// Asks STS which principal the credentials belong to, whatever the cache holds.
    pub fn ask_identity(&self, credentials: &Credentials) -> Result<Identity> {
        Sts::new(&self.aws)?.caller_identity(credentials)
    }

    /// The SSO sign-in that a profile uses.
    pub fn sso<'s>(&'s self, profile: &'s SsoProfile) -> SsoSource<'s> {
        SsoSource::new(profile, &self.aws, &self.cache)
    }

    /// Has the person sign in, where that may be asked. If not, `needed` comes back.
    pub fn auto_login(
        &self,
        session: &SsoSession,
        is_signed_in: impl FnOnce() -> Result<bool>,
        needed: Error,
    ) -> Result<()> {
        let when = match self.auto_login {
            None if auto_login::is_person_there(self.host) => AutoLogin::OnTerminal,
            None | Some(AutoLogin::Off) => return Err(needed),
            Some(when) => when,
        };
        auto_login::sign_in(
            session,
            is_signed_in,
            needed,
            when,
            self.prompt_timeout,
            self.host,
        )
    }

    /// Where the cache keeps its entries, in words.
    pub fn describe_cache(&self) -> String {
        self.cache.describe()
    }

    /// Removes the cache entries that these steps used.
    pub fn evict(&self, steps: &Steps) {
        for id in steps.entries_used() {
            self.cache.evict(id);
        }
    }

    pub(super) fn cache(&self) -> &Cache {
        &self.cache
    }

    pub(super) fn process_caching(&self) -> ProcessCaching {
        self.process_caching
    }

    pub(super) fn interaction(&self) -> Interaction<'a> {
        // A full-screen program would take the keys that were meant for a prompt.
        let terminal = if self.host.is_interactive() && !is_full_screen() {
            Terminal::Available
        } else {
            Terminal::Unavailable
        };
        Interaction {
            host: self.host,
            terminal,
            timeout: self.prompt_timeout,
        }
    }

    /// Asks for the credentials of the EC2 instance's role. It is an error only if a setting is
    /// invalid.
    pub(super) fn instance_credentials(&self) -> Result<RoleLookup> {
        if let Some(metadata) = &self.metadata {
            return Ok(metadata.look_up_role());
        }
        match InstanceMetadata::new(&self.aws)? {
            Some(metadata) => Ok(metadata.look_up_role()),
            None => Ok(RoleLookup::Disabled),
        }
    }
}
