//! The exchanges with STS and EKS, each made through the cache.
//!
//! The order and spelling of each cache key's inputs belong to the stored format.

use chrono::{DateTime, TimeDelta, Utc};
use ekstoken_base::error::{Error, Result};
use ekstoken_base::names::{ClusterName, Region};
use ekstoken_base::text::{masked_key, text_or_empty};
use secrecy::{ExposeSecret, SecretString};

use crate::aws::credentials::{Credentials, IssuedCredentials, ResolvedCredentials};
use crate::aws::eks::{ClusterAddress, Eks};
use crate::aws::sts::{AssumeRoleRequest, MAX_CHAINED_SECONDS, Sts};
use crate::aws::{AwsClient, Service};
use crate::cache::{
    CacheKey, Cached, ClusterEntry, Entry, EntryId, Exchange, Presented, RENEW_WITHIN, Route,
};
use crate::is_opt_in;
use crate::setup::Broker;
use crate::sources::mfa;
use crate::sources::oidc::OidcTokenSource;
use crate::sources::process::HelperCommand;
use crate::steps::Steps;

/// How long an identity is cached. A key never changes hands, but its user can be renamed.
const IDENTITY_LIFETIME: TimeDelta = TimeDelta::hours(12);
/// How long it is cached that a role may not assume itself. Its trust policy can change.
const SELF_DENIAL_LIFETIME: TimeDelta = TimeDelta::hours(1);

/// What to do when STS denies a role to the caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnDenied {
    Fail,
    /// If the caller already is that role, go on with the caller's own credentials.
    KeepCaller,
}

/// Returns the credentials with their identity, which is looked up unless it is known.
pub fn identify(
    broker: &Broker,
    caller: &ResolvedCredentials,
    steps: &mut Steps,
) -> Result<ResolvedCredentials> {
    if caller.identity().is_some() {
        return Ok(caller.clone());
    }
    let credentials = caller.credentials();
    let key = CacheKey {
        exchange: Exchange::CallerIdentity,
        subject: masked_key(&credentials.key_id),
        presented: Presented::Credentials(credentials),
        inputs: vec![sts_scope(broker.aws())?],
    };
    let fetch = || fetch_identity(broker.aws(), credentials);
    let cached = broker
        .cache()
        .obtain(&key, Route::of(broker.aws()), fetch)?;
    steps.push_identity_lookup(cached.status);
    Ok(cached.entry.into_credentials())
}

fn fetch_identity(aws: &AwsClient, credentials: &Credentials) -> Result<Entry> {
    let expires = expiry_under(credentials, aws.now() + IDENTITY_LIFETIME);
    let caller = in_enabled_region(aws, |sts| sts.identify(credentials))?;
    Ok(Entry::Caller { caller, expires })
}

/// When an entry that only these credentials can open expires: with them, or else at `latest`.
pub fn expiry_under(credentials: &Credentials, latest: DateTime<Utc>) -> DateTime<Utc> {
    match credentials.expires {
        // The margin keeps the entry fresh for as long as the credentials work.
        Some(expires) => latest.min(expires + RENEW_WITHIN),
        None => latest,
    }
}

/// One call of AssumeRole.
pub struct AssumeRole<'a> {
    pub caller: &'a ResolvedCredentials,
    pub request: &'a AssumeRoleRequest,
    /// The program that gives the MFA code, if a person is not to be asked for it.
    pub mfa_process: Option<&'a HelperCommand>,
    pub on_denied: OnDenied,
}

impl AssumeRole<'_> {
    pub fn obtain(&self, broker: &Broker, steps: &mut Steps) -> Result<Cached> {
        let mut exchange = Exchange::AssumeRole;
        let mut route = Route::of(broker.aws());
        if self.request.mfa_serial.is_some() {
            exchange = Exchange::MfaSession;
            route = route.after_prompt(broker.interaction().timeout);
        }
        let keeps_caller = self.on_denied == OnDenied::KeepCaller;
        let mut inputs = session_inputs(self.request);
        inputs.push(keeps_caller.to_string());
        inputs.push(sts_scope(broker.aws())?);
        let key = CacheKey {
            exchange,
            subject: self.request.role.to_string(),
            presented: Presented::Credentials(self.caller.credentials()),
            inputs,
        };
        broker
            .cache()
            .obtain(&key, route, || self.fetch(broker, steps))
    }

    fn fetch(&self, broker: &Broker, steps: &mut Steps) -> Result<Entry> {
        let outcome = match &self.request.mfa_serial {
            Some(serial) => self.assume_with_mfa(broker, serial),
            None => assume(broker, self.caller.credentials(), self.request, None),
        };
        let error = match outcome {
            Ok(issued) => return Ok(Entry::Issued(issued)),
            Err(error) => error,
        };
        if self.on_denied == OnDenied::KeepCaller
            && error.is_access_denied()
            && let Ok(caller) = identify(broker, self.caller, steps)
            && let Some(identity) = caller.identity()
            && identity.is_same_principal(self.request.role.identity())
        {
            let expires = broker.aws().now() + SELF_DENIAL_LIFETIME;
            return Ok(Entry::Caller { caller, expires });
        }
        Err(error)
    }

    /// One code gives an MFA session, which then serves every role of the same keys. A role whose
    /// trust policy wants a recent code denies that session, and gets a code of its own.
    fn assume_with_mfa(&self, broker: &Broker, serial: &str) -> Result<IssuedCredentials> {
        let device = mfa::Device {
            serial,
            program: self.mfa_process,
            interaction: broker.interaction(),
            settings: broker.settings(),
        };
        let caller = self.caller.credentials();
        // STS gives such a session only to a user's own keys, and limits its roles to one hour.
        let is_short = self
            .request
            .duration
            .is_none_or(|it| it.seconds() <= MAX_CHAINED_SECONDS);
        if is_short && caller.expose_session_token().is_empty() && broker.cache().has_keyring() {
            match self.assume_in_mfa_session(broker, &device) {
                Err(error) if is_session_unusable(&error) => {}
                outcome => return outcome,
            }
        }
        let purpose = format!(
            "to assume {}",
            self.request.role.identity().name_in_account()
        );
        device.with_code(&purpose, |code| {
            assume(broker, caller, self.request, Some(code))
        })
    }

    fn assume_in_mfa_session(
        &self,
        broker: &Broker,
        device: &mfa::Device,
    ) -> Result<IssuedCredentials> {
        let (aws, caller) = (broker.aws(), self.caller.credentials());
        let key = CacheKey {
            exchange: Exchange::SessionToken,
            subject: device.serial.to_owned(),
            presented: Presented::Credentials(caller),
            inputs: vec![sts_scope(aws)?],
        };
        let route = Route::of(aws).after_prompt(device.interaction.timeout);
        let Cached { entry, status } = broker.cache().obtain(&key, route, || {
            let role = self.request.role.identity().name_in_account();
            let purpose = format!("to sign in for 12 hours and assume {role}");
            let issued = device.with_code(&purpose, |code| {
                in_enabled_region(aws, |sts| sts.session_token(caller, device.serial, code))
            });
            issued.map(Entry::Issued)
        })?;
        let request = AssumeRoleRequest {
            mfa_serial: None,
            ..self.request.clone()
        };
        let outcome = assume(
            broker,
            entry.into_credentials().credentials(),
            &request,
            None,
        );
        if let (Err(error), Some(id)) = (&outcome, status.entry_used())
            && error.may_be_bad_credentials()
            && !error.is_access_denied()
        {
            broker.cache().evict(id);
        }
        outcome
    }
}

/// Whether STS rejected an MFA session, or would not give one. A wrong code is no such case.
fn is_session_unusable(error: &Error) -> bool {
    let is_rejected = error.is_access_denied() || error.may_be_bad_credentials();
    is_rejected && !error.cause.contains("MultiFactorAuthentication failed")
}

fn assume(
    broker: &Broker,
    caller: &Credentials,
    request: &AssumeRoleRequest,
    code: Option<&SecretString>,
) -> Result<IssuedCredentials> {
    in_enabled_region(broker.aws(), |sts| sts.assume_role(caller, request, code))
}

pub fn assume_role_with_web_identity(
    broker: &Broker,
    source: &OidcTokenSource,
    request: &AssumeRoleRequest,
) -> Result<Cached> {
    let aws = broker.aws();
    let mut inputs = session_inputs(request);
    inputs.push(sts_scope(aws)?);
    let key = CacheKey {
        exchange: Exchange::WebIdentity,
        subject: request.role.to_string(),
        presented: Presented::Oidc {
            secret: source.secret.expose_secret(),
            request_url: source.request_url.as_deref(),
        },
        inputs,
    };
    broker.cache().obtain(&key, Route::of(aws), || {
        let token = source.token(aws.http())?;
        let issued = in_enabled_region(aws, |sts| {
            sts.assume_role_with_web_identity(&token, request)
        })?;
        Ok(Entry::Issued(issued))
    })
}

/// Calls STS in the cluster's region. An account on the way there may not have enabled an opt-in
/// one, and then the call is made in a region that is always on.
fn in_enabled_region<T>(aws: &AwsClient, call: impl Fn(&Sts) -> Result<T>) -> Result<T> {
    match call(&Sts::new(aws)?) {
        Err(error)
            if is_opt_in(aws.signing_region())
                && matches!(
                    error.aws_code(),
                    Some("InvalidClientTokenId" | "RegionDisabledException")
                ) =>
        {
            call(&Sts::new(&aws.for_region(&Region::us_east_1()))?)
        }
        outcome => outcome,
    }
}

/// The options of a request that affect the session, each empty when it is not set.
fn session_inputs(request: &AssumeRoleRequest) -> Vec<String> {
    // Every field is named, so that a new one cannot be left out of the key unnoticed.
    let AssumeRoleRequest {
        role: _,
        external_id,
        session_name,
        duration,
        mfa_serial,
    } = request;
    vec![
        text_or_empty(external_id.as_ref()),
        text_or_empty(session_name.as_ref()),
        text_or_empty(duration.map(|duration| duration.seconds())),
        text_or_empty(mfa_serial.as_ref()),
    ]
}

/// Where an answer from STS is valid: at the endpoint override, or else in the whole partition.
/// The region is left out, because a session from one regional endpoint works in all of them.
fn sts_scope(aws: &AwsClient) -> Result<String> {
    match aws.endpoint_override(Service::Sts)? {
        Some(endpoint) => Ok(endpoint.as_str().to_owned()),
        None => Ok(aws.partition().to_owned()),
    }
}

/// An address changes only when the cluster is created again, and then the old one stops working.
const ADDRESS_LIFETIME: TimeDelta = TimeDelta::hours(12);

/// The cached addresses of clusters in the broker's region.
pub struct AddressCache<'a>(&'a Broker<'a>);

impl<'a> AddressCache<'a> {
    pub fn new(broker: &'a Broker<'a>) -> Self {
        Self(broker)
    }

    /// The address that is stored for this client's credentials, or else what `describe` gives.
    pub fn obtain(
        &self,
        eks: &Eks,
        name: &ClusterName,
        describe: impl FnOnce() -> Result<ClusterAddress>,
    ) -> Result<Cached<ClusterEntry>> {
        let aws = self.0.aws();
        let key = CacheKey {
            exchange: Exchange::DescribeCluster,
            subject: format!("{name} in {}", aws.signing_region()),
            presented: Presented::Credentials(eks.credentials()),
            inputs: vec![eks.endpoint().to_string()],
        };
        self.0.cache().obtain(&key, Route::of(aws), || {
            Ok(ClusterEntry {
                address: describe()?,
                expires: expiry_under(eks.credentials(), aws.now() + ADDRESS_LIFETIME),
            })
        })
    }

    pub fn evict(&self, id: &EntryId) {
        self.0.cache().evict(id);
    }
}
