//! The three STS calls.

use secrecy::{ExposeSecret, SecretString};

use crate::aws::call::Call;
use crate::aws::call::xml_text;
use crate::aws::credentials::Credentials;
use crate::aws::iam::{Identity, RoleArn};
use crate::aws::sigv4::Signing;
use crate::base::error::Result;
use crate::base::names::{Endpoint, ExternalId, Region, SessionDuration, SessionName};
use crate::base::text::parse_time;
use crate::broker::cache::Entry;
use crate::broker::sources::mfa::Mfa;
use crate::http;
use crate::http::Client;
use crate::http::Request;
use crate::os::host::Clock;

/// Everything that goes into assuming a role.
#[derive(Clone)]
pub struct AssumeRoleRequest {
    pub role: RoleArn,
    pub external_id: Option<ExternalId>,
    /// With none, the session is named after the time, which is no part of the cache key.
    pub session: Option<SessionName>,
    pub duration: Option<SessionDuration>,
    pub mfa: Option<Mfa>,
}

impl AssumeRoleRequest {
    /// What affects the result, beside the role. Both the request and the cache key are made from this.
    pub fn inputs(&self) -> [Option<String>; 4] {
        [
            self.external_id.as_ref().map(ExternalId::to_string),
            self.session.as_ref().map(SessionName::to_string),
            self.duration.map(|duration| duration.seconds().to_string()),
            self.mfa.as_ref().map(|mfa| mfa.serial.clone()),
        ]
    }
}

pub struct Sts<'a> {
    pub client: &'a Client,
    pub region: &'a Region,
    pub endpoint: Endpoint,
    pub clock: Clock,
}

impl Sts<'_> {
    pub fn caller_identity(&self, caller: &Credentials) -> Result<Identity> {
        let if_denied = "Check the credentials, and any policy on the VPC endpoint";
        let call = Call {
            action: "STS GetCallerIdentity",
            secrets: &caller.expose(),
            if_denied,
        };
        call.send(
            self.client,
            &self.request("GetCallerIdentity", &[], Some(caller))?,
            identity,
        )
    }

    pub fn assume_role(
        &self,
        caller: &Credentials,
        assumption: &AssumeRoleRequest,
        code: Option<&SecretString>,
    ) -> Result<Entry> {
        let (code, [secret, token]) = (code.map(ExposeSecret::expose_secret), caller.expose());
        let if_denied = match code {
            Some(_) => "Try the next MFA code, and check the role's trust policy",
            None => {
                "Check the role's trust policy, its external ID, and that the caller may call sts:AssumeRole"
            }
        };
        let action = format!("STS AssumeRole for {}", assumption.role);
        let request = self.request(
            "AssumeRole",
            &self.parameters(assumption, ("TokenCode", code)),
            Some(caller),
        )?;
        Call {
            action: &action,
            secrets: &[secret, token, code.unwrap_or_default()],
            if_denied,
        }
        .send(self.client, &request, entry)
    }

    pub fn assume_role_with_web_identity(
        &self,
        token: &SecretString,
        assumption: &AssumeRoleRequest,
    ) -> Result<Entry> {
        let token = token.expose_secret();
        let if_denied =
            "Check that the role's trust policy accepts this token's issuer, audience and subject";
        let action = format!("STS AssumeRoleWithWebIdentity for {}", assumption.role);
        let parameters = self.parameters(assumption, ("WebIdentityToken", Some(token)));
        let request = self.request("AssumeRoleWithWebIdentity", &parameters, None)?;
        Call {
            action: &action,
            secrets: &[token],
            if_denied,
        }
        .send(self.client, &request, entry)
    }

    fn parameters(
        &self,
        assumption: &AssumeRoleRequest,
        proof: (&'static str, Option<&str>),
    ) -> Vec<(&'static str, String)> {
        let generated = || format!("ekstoken-{}", self.clock.now().timestamp());
        let [external_id, session, duration, serial] = assumption.inputs();
        let all = [
            ("RoleArn", Some(assumption.role.to_string())),
            ("RoleSessionName", session.or_else(|| Some(generated()))),
            ("ExternalId", external_id),
            ("DurationSeconds", duration),
            ("SerialNumber", serial),
            (proof.0, proof.1.map(str::to_owned)),
        ];
        all.into_iter()
            .filter_map(|(name, value)| Some((name, value?)))
            .collect()
    }

    fn request(
        &self,
        action: &str,
        parameters: &[(&str, String)],
        caller: Option<&Credentials>,
    ) -> Result<Request> {
        let mut form = url::form_urlencoded::Serializer::new(String::new());
        let body = form
            .extend_pairs([("Action", action), ("Version", "2011-06-15")])
            .extend_pairs(parameters)
            .finish();
        let (url, headers) = (
            format!("{}/", self.endpoint),
            [("content-type", "application/x-www-form-urlencoded")],
        );
        match caller {
            Some(credentials) => Signing {
                credentials,
                service: "sts",
                region: self.region,
                now: self.clock.now(),
            }
            .request(&url, &headers, Some(body)),
            None => http::request(&url, &headers, Some(body)),
        }
    }
}

fn identity(reply: &str) -> Option<Identity> {
    xml_text(reply, "Arn")?.parse().ok()
}

fn entry(reply: &str) -> Option<Entry> {
    let [id, secret, token, expires] = [
        "AccessKeyId",
        "SecretAccessKey",
        "SessionToken",
        "Expiration",
    ]
    .map(|name| xml_text(reply, name));
    let expires = parse_time(&expires?)?;
    Some(Entry {
        credentials: Some(Credentials::new(
            &id?,
            &secret?,
            Some(&token?),
            Some(expires),
        )),
        identity: identity(reply),
        expires,
    })
}
