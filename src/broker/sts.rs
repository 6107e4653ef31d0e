//! The three STS calls.

use aws_sdk_sts::types::{AssumedRoleUser, Credentials as Issued};
use chrono::DateTime;
use secrecy::{ExposeSecret, SecretString};

use super::mfa::Mfa;
use crate::cache::Entry;
use crate::credentials::Credentials;
use crate::error::Result;
use crate::iam::{Identity, RoleArn};
use crate::names::{Endpoint, ExternalId, Region, SessionDuration, SessionName};
use crate::net::Sdk;

#[derive(Clone, Debug)]
pub enum SessionNaming {
    Given(SessionName),
    /// Named after the time, and so left out of the cache key.
    Generated,
}

/// Everything that goes into assuming a role.
#[derive(Clone)]
pub struct Assumption {
    pub role: RoleArn,
    pub external_id: Option<ExternalId>,
    pub session: SessionNaming,
    pub duration: Option<SessionDuration>,
    pub mfa: Option<Mfa>,
}

impl Assumption {
    /// The inputs, beside the role, that affect the result.
    pub fn key_parts(&self) -> [String; 4] {
        [
            self.external_id.as_ref().map(ExternalId::to_string),
            if let SessionNaming::Given(name) = &self.session { Some(name.to_string()) } else { None },
            self.duration.map(|duration| duration.seconds().to_string()),
            self.mfa.as_ref().map(|mfa| mfa.serial.clone()),
        ]
        .map(Option::unwrap_or_default)
    }
}

pub struct Sts<'a> {
    pub sdk: Sdk,
    pub region: &'a Region,
    pub endpoint: Endpoint,
    pub generated_session: String,
}

impl Sts<'_> {
    pub fn caller_identity(&self, caller: &Credentials) -> Result<Identity> {
        let action = "STS GetCallerIdentity";
        let call = self.client(Some(caller)).get_caller_identity().send();
        let reply = self.sdk.run(
            call,
            action,
            &caller.expose(),
            "Check the credentials, and any policy on the VPC endpoint",
        )?;
        reply.arn().and_then(|arn| arn.parse().ok()).ok_or_else(|| Sdk::unreadable(action))
    }

    pub fn assume_role(
        &self,
        caller: &Credentials,
        assumption: &Assumption,
        code: Option<&SecretString>,
    ) -> Result<Entry> {
        let action = format!("STS AssumeRole for {}", assumption.role);
        let code = code.map(ExposeSecret::expose_secret);
        let call = (self.client(Some(caller)).assume_role().role_arn(assumption.role.as_str()))
            .role_session_name(self.session_name(assumption))
            .set_external_id(assumption.external_id.as_ref().map(ExternalId::to_string))
            .set_duration_seconds(assumption.duration.map(SessionDuration::seconds))
            .set_serial_number(assumption.mfa.as_ref().map(|mfa| mfa.serial.clone()))
            .set_token_code(code.map(str::to_owned));
        let [secret, token] = caller.expose();
        let if_denied = match code {
            Some(_) => "Try the next MFA code, and check the role's trust policy",
            None => "Check the role's trust policy, its external ID, and that the caller may call sts:AssumeRole",
        };
        let reply = self.sdk.run(call.send(), &action, &[secret, token, code.unwrap_or_default()], if_denied)?;
        entry(reply.credentials(), reply.assumed_role_user()).ok_or_else(|| Sdk::unreadable(&action))
    }

    pub fn assume_role_with_web_identity(&self, token: &SecretString, assumption: &Assumption) -> Result<Entry> {
        let action = format!("STS AssumeRoleWithWebIdentity for {}", assumption.role);
        let call = (self.client(None).assume_role_with_web_identity().role_arn(assumption.role.as_str()))
            .role_session_name(self.session_name(assumption))
            .set_duration_seconds(assumption.duration.map(SessionDuration::seconds))
            .web_identity_token(token.expose_secret());
        let if_denied = "Check that the role's trust policy accepts this token's issuer, audience and subject";
        let reply = self.sdk.run(call.send(), &action, &[token.expose_secret()], if_denied)?;
        entry(reply.credentials(), reply.assumed_role_user()).ok_or_else(|| Sdk::unreadable(&action))
    }

    fn client(&self, caller: Option<&Credentials>) -> aws_sdk_sts::Client {
        aws_sdk_sts::Client::new(&self.sdk.config(self.region, &self.endpoint, caller))
    }

    fn session_name<'a>(&'a self, assumption: &'a Assumption) -> &'a str {
        match &assumption.session {
            SessionNaming::Given(name) => name.as_str(),
            SessionNaming::Generated => &self.generated_session,
        }
    }
}

fn entry(issued: Option<&Issued>, user: Option<&AssumedRoleUser>) -> Option<Entry> {
    let issued =
        issued.filter(|issued| !issued.access_key_id().is_empty() && !issued.secret_access_key().is_empty())?;
    let expires = DateTime::from_timestamp(issued.expiration().secs(), 0)?;
    let credentials = Credentials::new(
        issued.access_key_id(),
        issued.secret_access_key(),
        Some(issued.session_token()),
        Some(expires),
    );
    Some(Entry { credentials: Some(credentials), identity: user.and_then(|user| user.arn().parse().ok()), expires })
}
