//! Getting credentials from a source and through roles, with a record of each step.

use std::time::Instant;

use ekstoken_args::OidcSource;
use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::iam::Identity;
use ekstoken_base::text::masked_key;
use ekstoken_base::time::relative;
use ekstoken_guard::is_under_terraform;

use crate::aws::Origin;
use crate::aws::credentials::{Credentials, ResolvedCredentials};
use crate::aws::sts::AssumeRoleRequest;
use crate::cache::{CacheStatus, Cached, Entry};
use crate::chain::{Chain, Source};
use crate::exchange::{self, AssumeRole, OnDenied};
use crate::setup::Broker;
use crate::sources::container;
use crate::sources::instance::RoleLookup;
use crate::sources::oidc::{self, OidcTokenSource};
use crate::sources::process::HelperCommand;
use crate::sources::process_cache::{self, ProcessCaching};
use crate::steps::{Step, Steps, Traced};

/// One attempt to get credentials. It collects the steps that it takes.
pub struct Resolver<'a> {
    broker: &'a Broker<'a>,
    steps: Steps,
}

impl<'a> Resolver<'a> {
    /// A resolver for a caller that has no use for the steps.
    pub fn new(broker: &'a Broker<'a>) -> Self {
        Self {
            broker,
            steps: Steps::default(),
        }
    }

    /// Runs `work` with a new resolver, and returns its result with the steps that it took.
    pub fn trace<T>(
        broker: &'a Broker<'a>,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Traced<T> {
        let mut resolver = Self::new(broker);
        let result = work(&mut resolver);
        Traced {
            result,
            steps: resolver.steps,
        }
    }

    /// The credentials that the AWS CLI would use, given the same variables, files and profile.
    pub fn caller(&mut self) -> Result<ResolvedCredentials> {
        let mut chain = Chain::choose(self.broker.settings())?;
        if let Some(name) = self.broker.default_session_name() {
            chain.name_sessions(name);
        }
        let mut caller = self.open_source(chain.source, chain.origin)?;
        for hop in chain.hops {
            let call = AssumeRole {
                caller: &caller,
                request: &hop.request,
                mfa_process: hop.mfa_process.as_ref(),
                on_denied: OnDenied::Fail,
            };
            caller = self.assume_role(&call, hop.origin)?;
        }
        self.broker.last_caller.replace(Some(caller.clone()));
        Ok(caller)
    }

    /// The credentials that [`Self::caller`] starts from, before any role is assumed.
    pub fn source(&mut self) -> Result<Credentials> {
        let chain = Chain::choose(self.broker.settings())?;
        let resolved = self.open_source(chain.source, chain.origin)?;
        Ok(resolved.into_credentials())
    }

    /// Attaches their identity to the credentials, unless they have it already, and returns it.
    pub fn identify(&mut self, credentials: &mut ResolvedCredentials) -> Result<Identity> {
        *credentials = exchange::identify(self.broker, credentials, &mut self.steps)?;
        let identity = credentials.identity().cloned();
        identity.ok_or_else(|| Error::internal("an identity's entry has none"))
    }

    /// Assumes a role with the caller's credentials.
    pub fn assume(
        &mut self,
        caller: &ResolvedCredentials,
        request: &AssumeRoleRequest,
        origin: Origin,
        on_denied: OnDenied,
    ) -> Result<ResolvedCredentials> {
        let call = AssumeRole {
            caller,
            request,
            mfa_process: None,
            on_denied,
        };
        self.assume_role(&call, origin)
    }

    /// Assumes a role with an OIDC token. With no `audience`, GitHub is asked for STS's own.
    pub fn exchange_oidc(
        &mut self,
        source: &OidcSource,
        audience: Option<&str>,
        request: &AssumeRoleRequest,
        origin: Origin,
    ) -> Result<ResolvedCredentials> {
        let audience = audience.unwrap_or(oidc::default_audience(self.broker.aws()));
        let token_source = OidcTokenSource::open(source, &self.broker.host().env, audience)?;
        let cached = exchange::assume_role_with_web_identity(self.broker, &token_source, request)?;
        let description = format!("web identity from {source} assumes {}", request.role);
        self.record_cached(description, origin, cached)
    }

    fn assume_role(&mut self, call: &AssumeRole, origin: Origin) -> Result<ResolvedCredentials> {
        let cached = call.obtain(self.broker, &mut self.steps)?;
        let role = &call.request.role;
        let description = match (&cached.entry, &call.request.mfa_serial) {
            (Entry::Caller { .. }, _) => format!("already {role}, which may not assume itself"),
            (Entry::Issued(_), Some(_)) => format!("assumes {role} with MFA"),
            (Entry::Issued(_), None) => format!("assumes {role}"),
        };
        self.record_cached(description, origin, cached)
    }

    fn open_source(&mut self, source: Source, origin: Origin) -> Result<ResolvedCredentials> {
        let broker = self.broker;
        let (description, credentials) = match source {
            Source::WebIdentity {
                token_file,
                request,
            } => {
                return self.exchange_oidc(&OidcSource::File(token_file), None, &request, origin);
            }
            Source::Sso(profile) => {
                let cached = broker.sso(&profile).credentials()?;
                return self.record_cached(format!("SSO role {}", profile.role), origin, cached);
            }
            Source::Keys(keys) => (format!("access key {}", masked_key(&keys.key_id)), keys),
            Source::AwsLogin(session) => {
                let credentials = session.credentials(broker.aws())?;
                (
                    format!("`aws login` session of {}", session.arn),
                    credentials,
                )
            }
            Source::Process(command) if broker.process_caching() == ProcessCaching::On => {
                return self.run_cached_helper(&command, origin);
            }
            Source::Process(command) => {
                let started = Instant::now();
                let credentials = command.credentials(broker.interaction())?;
                if credentials.expires.is_some() {
                    self.steps.helper_time = started.elapsed();
                }
                (command.name(), credentials)
            }
            Source::Container => {
                let credentials = container::credentials(broker.aws())?;
                ("the container's role".to_owned(), credentials)
            }
            Source::Instance => (INSTANCE_ROLE.to_owned(), instance_role(broker, "")?),
            Source::InstanceAsLastResort => {
                let credentials = instance_role(broker, &earlier_sources(broker))?;
                (INSTANCE_ROLE.to_owned(), credentials)
            }
        };
        let step = Step {
            description,
            origin,
            cache: None,
        };
        self.record(step, credentials.into())
    }

    fn run_cached_helper(
        &mut self,
        command: &HelperCommand,
        origin: Origin,
    ) -> Result<ResolvedCredentials> {
        let broker = self.broker;
        let Cached { entry, status } = process_cache::credentials(
            command,
            broker.interaction(),
            broker.aws(),
            broker.cache(),
        )?;
        let credentials = entry.0;
        let (remark, cache) = match status {
            CacheStatus::NotStored if credentials.expires.is_none() => {
                (" (not cached: it gives no Expiration)", None)
            }
            CacheStatus::NotStored => (" (not cached: that needs a keyring)", None),
            status => ("", Some(status)),
        };
        let step = Step {
            description: format!("{}{remark}", command.name()),
            origin,
            cache,
        };
        self.record(step, credentials.into())
    }

    fn record_cached(
        &mut self,
        description: String,
        origin: Origin,
        cached: Cached,
    ) -> Result<ResolvedCredentials> {
        let step = Step {
            description,
            origin,
            cache: Some(cached.status),
        };
        self.record(step, cached.entry.into_credentials())
    }

    /// Adds a step, and fails if the credentials that it gave are blank or have expired.
    fn record(&mut self, step: Step, resolved: ResolvedCredentials) -> Result<ResolvedCredentials> {
        let checked = self.check(&step, resolved.credentials());
        self.steps.push(step);
        checked?;
        Ok(resolved)
    }

    fn check(&self, step: &Step, credentials: &Credentials) -> Result<()> {
        let Step {
            description,
            origin,
            ..
        } = step;
        if credentials.is_blank() {
            return Err(Kind::Input.error(
                format!("the credentials from {origin} ({description}) have a blank key"),
                "Make that source give both a key ID and a secret key",
            ));
        }
        let aws = self.broker.aws();
        let now = aws.now();
        let expired = match credentials.expires {
            Some(expires) if expires <= now => relative(expires, now),
            _ => return Ok(()),
        };
        let cause = format!("the credentials from {origin} ({description}) expired {expired}");
        Err(match aws.skew() {
            Some(skew) => {
                Kind::SignIn.error(format!("{cause}; {skew}"), "Correct this machine's clock")
            }
            None => {
                let way_round = origin.how_to_choose_another();
                Kind::SignIn.error(cause, format!("Get new credentials{way_round}"))
            }
        })
    }
}

const INSTANCE_ROLE: &str = "the instance's role";

/// The credentials of the instance's role. `tried_first` goes into the error if there are none.
fn instance_role(broker: &Broker, tried_first: &str) -> Result<Credentials> {
    let reason = match broker.instance_credentials()? {
        RoleLookup::Found(credentials) => return Ok(credentials),
        // The service is there, and is only busy.
        RoleLookup::Failed(error) if error.kind == Kind::Unreachable && error.aws.is_some() => {
            let cause = format!("instance metadata gave no credentials: {}", error.cause);
            return Err(Error { cause, ..error });
        }
        RoleLookup::Failed(error) => error.cause,
        RoleLookup::Disabled => "turned off by AWS_EC2_METADATA_DISABLED".to_owned(),
    };
    let remedy = if is_under_terraform(broker.host()) {
        "The AWS provider block's credentials are not inherited: export them for Terraform, \
         or add --profile or --oidc to the exec args"
    } else if broker.settings().chosen_by != Origin::Default {
        "Give that profile credentials, or choose another with --profile"
    } else {
        "Export keys, choose a profile with --profile, or in CI add --oidc"
    };
    let cause = format!("no AWS credentials: tried {tried_first}instance metadata ({reason})");
    Err(Kind::NoCredentials.error(cause, remedy))
}

/// The sources that come before instance metadata, as the start of a list.
fn earlier_sources(broker: &Broker) -> String {
    let settings = broker.settings();
    let variables = if settings.is_profile_from_flag() {
        ""
    } else {
        "AWS_ACCESS_KEY_ID, AWS_WEB_IDENTITY_TOKEN_FILE, "
    };
    let profile = &settings.profile.name;
    let paths = settings.files.both_paths();
    format!("{variables}the profile {profile} in {paths}, container variables and ")
}
