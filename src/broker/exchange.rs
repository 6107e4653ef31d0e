//! The STS exchanges, each through the cache.

use std::time::Duration;

use chrono::TimeDelta;
use secrecy::ExposeSecret;

use super::{AssumeRoleRequest, Broker, OidcSource, Step};
use crate::aws::credentials::{Credentials, ResolvedCredentials};
use crate::aws::iam::Identity;
use crate::aws::sts::Sts;
use crate::aws::{Origin, Service};
use crate::base::error::{Error, Result};
use crate::base::text::masked_key;
use crate::broker::cache::{CacheKey, DEFAULT_WAIT, Entry, Exchange, Outcome, RENEW_WITHIN};

/// A key never changes hands, but its user can be renamed.
const IDENTITY_KEPT: TimeDelta = TimeDelta::hours(12);
/// How long before a caller asks again for the role that it already is: a trust policy can change.
const SELF_KEPT: TimeDelta = TimeDelta::hours(1);

impl Broker<'_> {
    /// Learns whose credentials these are, unless STS has said already.
    pub fn identify(&self, signer: &mut ResolvedCredentials) -> Result<Identity> {
        if let Some(identity) = &signer.identity {
            return Ok(identity.clone());
        }
        let (entry, outcome) = self.identity_entry(&signer.credentials)?;
        self.trail.borrow_mut().lookups.push(outcome);
        Ok(signer
            .identity
            .insert(
                entry
                    .identity
                    .ok_or_else(|| Error::internal("an identity's entry has none"))?,
            )
            .clone())
    }

    fn identity_entry(&self, caller: &Credentials) -> Result<(Entry, Outcome)> {
        let [secret, token] = caller.expose();
        self.cached(
            Exchange::CallerIdentity,
            &masked_key(&caller.key_id),
            &[&caller.key_id, secret, token],
            &[],
            DEFAULT_WAIT,
            || {
                let longest = self.host.clock.now() + IDENTITY_KEPT;
                let expires = caller
                    .expires
                    .map_or(longest, |expires| longest.min(expires + RENEW_WITHIN));
                Ok(Entry {
                    credentials: None,
                    identity: Some(self.ask_identity(caller)?),
                    expires,
                })
            },
        )
    }

    /// Asks STS, whatever the cache holds.
    pub fn ask_identity(&self, caller: &Credentials) -> Result<Identity> {
        self.sts()?.caller_identity(caller)
    }

    /// With `or_stay`, a caller that is denied the role that it already is goes on signing as itself.
    pub fn assume(
        &self,
        caller: &ResolvedCredentials,
        assumption: &AssumeRoleRequest,
        origin: Origin,
        or_stay: bool,
    ) -> Result<ResolvedCredentials> {
        let fetch = || {
            let code = assumption
                .mfa
                .as_ref()
                .map(|mfa| {
                    mfa.code(
                        self.host.is_interactive(),
                        self.human_wait,
                        &self.login_command(),
                    )
                })
                .transpose()?;
            self.sts()?
                .assume_role(&caller.credentials, assumption, code.as_ref())
                .or_else(|error| {
                    let own = (or_stay && error.is_access_denied())
                        .then(|| self.identify(&mut caller.clone()).ok())
                        .flatten();
                    let identity = own
                        .filter(|own| own.is_same_principal(assumption.role.identity()))
                        .ok_or(error)?;
                    Ok(Entry {
                        credentials: None,
                        identity: Some(identity),
                        expires: self.host.clock.now() + SELF_KEPT,
                    })
                })
        };
        let (exchange, wait) = match assumption.mfa {
            Some(_) => (Exchange::MfaSession, self.human_wait + DEFAULT_WAIT),
            None => (Exchange::AssumeRole, DEFAULT_WAIT),
        };
        let [secret, token] = caller.credentials.expose();
        let inputs = [
            &assumption.inputs().map(Option::unwrap_or_default)[..],
            &[or_stay.to_string()],
        ]
        .concat();
        let (entry, outcome) = self.cached(
            exchange,
            assumption.role.as_str(),
            &[&caller.credentials.key_id, secret, token],
            &inputs,
            wait,
            fetch,
        )?;
        let what = match (&entry.credentials, &assumption.mfa) {
            (None, _) => format!("already {}, which may not assume itself", assumption.role),
            (Some(_), Some(_)) => format!("assumes {} with MFA", assumption.role),
            (Some(_), None) => format!("assumes {}", assumption.role),
        };
        let signer = ResolvedCredentials {
            credentials: entry
                .credentials
                .unwrap_or_else(|| caller.credentials.clone()),
            identity: entry.identity,
        };
        self.record(
            Step {
                what,
                origin,
                cache: Some(outcome),
            },
            signer,
        )
    }

    pub fn exchange_oidc(
        &self,
        source: &OidcSource,
        audience: Option<&str>,
        assumption: &AssumeRoleRequest,
        origin: Origin,
    ) -> Result<ResolvedCredentials> {
        let usual_audience = if self.endpoints.partition() == "aws-cn" {
            "sts.amazonaws.com.cn"
        } else {
            "sts.amazonaws.com"
        };
        let proof = source.proof(&self.host.env, audience.unwrap_or(usual_audience))?;
        let secrets = [
            proof.secret.expose_secret(),
            proof.request_url.as_deref().unwrap_or_default(),
        ];
        let (entry, outcome) = self.cached(
            Exchange::WebIdentity,
            assumption.role.as_str(),
            &secrets,
            &assumption.inputs().map(Option::unwrap_or_default),
            DEFAULT_WAIT,
            || {
                self.sts()?
                    .assume_role_with_web_identity(&proof.token(&self.client)?, assumption)
            },
        )?;
        self.record_issued(
            format!("web identity from {source} assumes {}", assumption.role),
            origin,
            (entry, outcome),
        )
    }

    /// The region is no part of the key: a session from one regional STS works throughout the partition.
    fn cached(
        &self,
        exchange: Exchange,
        subject: &str,
        secrets: &[&str],
        inputs: &[String],
        wait: Duration,
        fetch: impl FnOnce() -> Result<Entry>,
    ) -> Result<(Entry, Outcome)> {
        let overridden = Service::Sts.overridden(&self.settings)?;
        let place = overridden
            .as_ref()
            .map_or(self.endpoints.partition(), |endpoint| endpoint.as_str());
        let inputs: Vec<&str> = inputs.iter().map(String::as_str).chain([place]).collect();
        self.cache.obtain(
            &CacheKey {
                exchange,
                subject,
                secrets,
                inputs: &inputs,
                wait,
            },
            fetch,
        )
    }

    /// Always a regional endpoint: sessions from the global one do not work in the newer regions.
    fn sts(&self) -> Result<Sts<'_>> {
        Ok(Sts {
            client: &self.client,
            region: &self.endpoints.region,
            endpoint: self.endpoints.for_calls(Service::Sts, &self.settings)?,
            clock: self.host.clock,
        })
    }
}
