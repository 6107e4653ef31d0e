//! The broker turns whatever the user has signed in with into credentials.

pub mod cache;
mod chain;
mod exchange;
pub mod sources;
mod steps;

use std::cell::RefCell;
use std::path::PathBuf;
use std::time::Duration;

pub use crate::aws::sts::AssumeRoleRequest;
pub use chain::{Chain, Source};
pub use sources::oidc::OidcSource;
pub use sources::sso::DeviceCode;
pub use steps::{Step, Trail};

use self::sources::metadata::{self, Instance};
use crate::aws::credentials::{Credentials, ResolvedCredentials};
use crate::aws::{Endpoints, Origin, Settings};
use crate::base::error::{Error, Kind, Result};
use crate::base::names::{ProfileName, Region, Timeout};
use crate::base::text::{masked_key, relative, shell_word};
use crate::broker::cache::{Cache, Entry, EntryId, Outcome, Store};
use crate::http::Client;
use crate::http::RetryPolicy;
use crate::http::Roots;
use crate::os::host::Host;

/// How long a person, or a helper program that may be waiting for one, gets.
const HUMAN_WAIT: Duration = Duration::from_secs(120);

/// The choices that reach the broker from the command line.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub profile: Option<ProfileName>,
    pub region: Option<(Region, Origin)>,
    pub store: Store,
    pub ca_bundle: Option<PathBuf>,
    pub unverified_tls: bool,
    pub timeout: Option<Timeout>,
    pub retry_policy: RetryPolicy,
}

pub struct Broker<'a> {
    pub host: &'a Host,
    pub settings: Settings<'a>,
    pub region: Option<(Region, Origin)>,
    pub endpoints: Endpoints,
    pub client: Client,
    pub cache: Cache,
    pub trail: RefCell<Trail>,
    human_wait: Duration,
    /// Why instance metadata gave no region, so that an absent service is waited for once.
    no_instance: Option<Error>,
}

impl<'a> Broker<'a> {
    pub fn new(host: &'a Host, options: &Options) -> Result<Self> {
        let settings = Settings::load(&host.env, options.profile.as_ref())?;
        let client = Client::new(
            roots(options, &settings),
            options.retry_policy,
            &host.env,
            host.clock,
        );
        let mut region = match &options.region {
            Some(given) => Some(given.clone()),
            None => settings.find(&["AWS_REGION", "AWS_DEFAULT_REGION"], "region")?,
        };
        let mut no_instance = None;
        if region.is_none()
            && let Some(instance) = Instance::new(&settings, &client)?
        {
            match instance.region() {
                Ok(found) => region = found.map(|region| (region, Origin::InstanceMetadata)),
                Err(error) => {
                    no_instance = Some(error).filter(|error| error.kind == Kind::Unreachable)
                }
            }
        }
        Ok(Self {
            endpoints: Endpoints::new(region.as_ref().map(|(region, _)| region), &settings),
            cache: Cache::new(options.store, host)?,
            human_wait: options.timeout.map_or(HUMAN_WAIT, |timeout| timeout.0),
            trail: RefCell::default(),
            host,
            settings,
            region,
            client,
            no_instance,
        })
    }

    /// Who the AWS CLI would be, given the same variables, files and `--profile`.
    pub fn caller(&self) -> Result<ResolvedCredentials> {
        let Chain {
            source,
            origin,
            hops,
        } = Chain::choose(&self.settings)?;
        let first = self.open(source, origin)?;
        hops.into_iter()
            .try_fold(first, |caller, (assumption, origin)| {
                self.assume(&caller, &assumption, origin, false)
            })
    }

    /// Removes the cached entries that the trail went through, and starts a new trail. False if there were none.
    pub fn evict_used(&self) -> bool {
        let used: Vec<EntryId> = self.trail.borrow().entries_used().cloned().collect();
        used.iter().for_each(|id| self.cache.evict(id));
        if !used.is_empty() {
            self.trail.take();
        }
        !used.is_empty()
    }

    fn open(&self, source: Source, origin: Origin) -> Result<ResolvedCredentials> {
        let (what, credentials) = match source {
            Source::WebIdentity {
                token_file,
                role,
                session,
            } => {
                let assumption = AssumeRoleRequest {
                    role,
                    session,
                    external_id: None,
                    duration: None,
                    mfa: None,
                };
                return self.exchange_oidc(
                    &OidcSource::File(token_file),
                    None,
                    &assumption,
                    origin,
                );
            }
            Source::Sso(role) => {
                return self.record_issued(
                    format!("SSO role {}", role.name()),
                    origin,
                    self.sso_credentials(&role)?,
                );
            }
            Source::Keys(keys) => (format!("access key {}", masked_key(&keys.key_id)), keys),
            Source::Login(session) => (
                format!("`aws login` session of {session}"),
                self.login_session(&session)?,
            ),
            Source::Process(command) => (
                command.name(),
                command.credentials(self.host.is_interactive(), self.human_wait)?,
            ),
            Source::Container => (
                "the container's role".to_owned(),
                metadata::container_credentials(&self.client)?,
            ),
            Source::Instance { required } => (
                "the instance's role".to_owned(),
                self.instance_credentials(required)?,
            ),
        };
        self.record(
            Step {
                what,
                origin,
                cache: None,
            },
            credentials.into(),
        )
    }

    fn instance_credentials(&self, required: bool) -> Result<Credentials> {
        let outcome = match &self.no_instance {
            Some(error) => Some(Err(error.clone())),
            None => {
                Instance::new(&self.settings, &self.client)?.map(|instance| instance.credentials())
            }
        };
        let why = match outcome {
            Some(Ok(credentials)) => return Ok(credentials),
            Some(Err(error)) => error.cause,
            None => "turned off by AWS_EC2_METADATA_DISABLED".to_owned(),
        };
        let Settings {
            profile,
            files,
            chosen_by,
            ..
        } = &self.settings;
        let variables = if matches!(chosen_by, Origin::Flag(_)) {
            ""
        } else {
            "AWS_ACCESS_KEY_ID, AWS_WEB_IDENTITY_TOKEN_FILE, "
        };
        let earlier = format!(
            "{variables}the profile {} in {}, container variables and ",
            profile.name,
            files.both_paths()
        );
        let under_terraform = self.host.is_under_provider()
            || self
                .host
                .ancestry
                .iter()
                .any(|process| process.is_terraform());
        Err(Kind::NoCredentials.error(
            format!("no AWS credentials: tried {}instance metadata ({why})", if required { "" } else { &earlier }),
            match under_terraform {
                true => "The AWS provider block's credentials are not inherited: export them for Terraform, or add --profile or --oidc to the exec args",
                false => "Export keys, choose a profile with --profile, or in CI add --oidc",
            },
        ))
    }

    fn record_issued(
        &self,
        what: String,
        origin: Origin,
        (entry, outcome): (Entry, Outcome),
    ) -> Result<ResolvedCredentials> {
        let credentials = entry
            .credentials
            .ok_or_else(|| Error::internal("an exchange's entry has no credentials"))?;
        self.record(
            Step {
                what,
                origin,
                cache: Some(outcome),
            },
            ResolvedCredentials {
                credentials,
                identity: entry.identity,
            },
        )
    }

    /// Every step's credentials pass through here, so expired ones stop at the step that gave them.
    fn record(&self, step: Step, signer: ResolvedCredentials) -> Result<ResolvedCredentials> {
        let now = self.host.clock.now();
        let failure = signer
            .credentials
            .expires
            .filter(|&expires| expires <= now)
            .map(|expires| {
                let cause = format!(
                    "the credentials from {} ({}) expired {}",
                    step.origin,
                    step.what,
                    relative(expires, now)
                );
                match self.client.skew() {
                    Some(skew) => Kind::SignIn
                        .error(format!("{cause}; {skew}"), "Correct this machine's clock"),
                    None => Kind::SignIn.error(cause, "Sign in again, or get new credentials"),
                }
            });
        self.trail.borrow_mut().steps.push(step);
        failure.map_or(Ok(signer), Err)
    }

    fn profile_flag(&self) -> String {
        match self.settings.chosen_by {
            Origin::Default => String::new(),
            _ => format!(
                " --profile {}",
                shell_word(self.settings.profile.name.as_str())
            ),
        }
    }

    fn login_command(&self) -> String {
        format!("ekstoken login{}", self.profile_flag())
    }
}

fn roots(options: &Options, settings: &Settings) -> Roots {
    let variable = |name: &'static str| Some((settings.env.path(name)?, Origin::Variable(name)));
    let in_profile = settings.profile.filled("ca_bundle").map(|setting| {
        (
            settings.env.expand(setting.whole()),
            settings.profile.origin(setting),
        )
    });
    let flag = options
        .ca_bundle
        .clone()
        .map(|path| (path, Origin::Flag("--ca-bundle")));
    match flag
        .or(variable("AWS_CA_BUNDLE"))
        .or(in_profile)
        .or(variable("REQUESTS_CA_BUNDLE"))
    {
        _ if options.unverified_tls => Roots::Unverified,
        Some((path, origin)) => Roots::File {
            path,
            named_by: origin.to_string(),
        },
        None => Roots::System,
    }
}
