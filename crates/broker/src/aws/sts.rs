//! The calls to STS.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::http::{self, Request, Response};
use ekstoken_base::iam::{Identity, RoleArn};
use ekstoken_base::names::{Endpoint, ExternalId, SessionDuration, SessionName};
use ekstoken_base::text::shortened;
use ekstoken_base::time::parse_time;
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

use super::call::{self, Call, Rejection, xml_text};
use super::client::AwsClient;
use super::credentials::{Credentials, IssuedCredentials, ResolvedCredentials};
use super::endpoints::Service;
use super::sigv4;

const FORM_HEADERS: &[(&str, &str)] = &[("content-type", "application/x-www-form-urlencoded")];
/// How often a token that STS calls invalid is sent again, as in the Go SDK.
const INVALID_TOKEN_RETRIES: u32 = 2;

/// The longest session that STS gives a role that is assumed with temporary credentials.
pub const MAX_CHAINED_SECONDS: i32 = 3_600;

/// A role to assume, and the options for its session.
#[derive(Clone)]
pub struct AssumeRoleRequest {
    pub role: RoleArn,
    pub external_id: Option<ExternalId>,
    /// Without a name, the session is named after the current time.
    pub session_name: Option<SessionName>,
    pub duration: Option<SessionDuration>,
    pub mfa_serial: Option<String>,
}

impl AssumeRoleRequest {
    /// A request with no external ID, no MFA and STS's default duration.
    pub fn new(role: RoleArn, session_name: Option<SessionName>) -> Self {
        Self {
            role,
            external_id: None,
            session_name,
            duration: None,
            mfa_serial: None,
        }
    }
}

/// A client for STS. It always calls a regional endpoint, because sessions from the global one do
/// not work in the newer regions.
pub struct Sts<'a> {
    aws: &'a AwsClient<'a>,
    endpoint: Endpoint,
}

impl<'a> Sts<'a> {
    pub fn new(aws: &'a AwsClient<'a>) -> Result<Self> {
        let endpoint = aws.endpoint(Service::Sts)?;
        Ok(Self { aws, endpoint })
    }

    /// Asks which principal the credentials belong to.
    pub fn caller_identity(&self, caller: &Credentials) -> Result<Identity> {
        let call = Call {
            action: "STS GetCallerIdentity",
            secrets: &caller.secrets_to_hide(),
            if_denied: "Check the credentials, and any policy on the VPC endpoint",
        };
        let request = self.signed_request(caller, QueryForm::new("GetCallerIdentity"))?;
        let reply = call.send(self.aws.http(), &request)?;
        call.identity_in(&reply)
    }

    /// Returns the credentials with [`Self::caller_identity`]'s answer attached.
    pub fn identify(&self, caller: &Credentials) -> Result<ResolvedCredentials> {
        let identity = self.caller_identity(caller)?;
        Ok(ResolvedCredentials::from_sts(
            caller.clone(),
            Some(identity),
        ))
    }

    pub fn assume_role(
        &self,
        caller: &Credentials,
        request: &AssumeRoleRequest,
        mfa_code: Option<&SecretString>,
    ) -> Result<IssuedCredentials> {
        let mut form = self.role_form("AssumeRole", request);
        let mut secrets = caller.secrets_to_hide();
        let mut if_denied = "Check the role's trust policy, its external ID, \
                             and that the caller may call sts:AssumeRole";
        if let Some(code) = mfa_code {
            form.add("TokenCode", code.expose_secret());
            secrets.push(code.expose_secret());
            if_denied = "Try the next MFA code, and check the role's trust policy";
        }
        let call = Call {
            action: &format!("STS AssumeRole for {}", request.role),
            secrets: &secrets,
            if_denied,
        };
        let reply = call
            .send(self.aws.http(), &self.signed_request(caller, form)?)
            .map_err(with_denied_action)?;
        read_session(&reply).ok_or_else(|| call.unreadable())
    }

    /// A session that has passed MFA. It lasts for STS's default of 12 hours.
    pub fn session_token(
        &self,
        caller: &Credentials,
        serial: &str,
        code: &SecretString,
    ) -> Result<IssuedCredentials> {
        let mut form = QueryForm::new("GetSessionToken");
        form.add("SerialNumber", serial);
        form.add("TokenCode", code.expose_secret());
        let mut secrets = caller.secrets_to_hide();
        secrets.push(code.expose_secret());
        let call = Call {
            action: "STS GetSessionToken",
            secrets: &secrets,
            if_denied: "Try the next MFA code, and check mfa_serial",
        };
        let reply = call.send(self.aws.http(), &self.signed_request(caller, form)?)?;
        read_session(&reply).ok_or_else(|| call.unreadable())
    }

    pub fn assume_role_with_web_identity(
        &self,
        token: &SecretString,
        request: &AssumeRoleRequest,
    ) -> Result<IssuedCredentials> {
        let mut form = self.role_form("AssumeRoleWithWebIdentity", request);
        form.add("WebIdentityToken", token.expose_secret());
        let call = Call {
            action: &format!("STS AssumeRoleWithWebIdentity for {}", request.role),
            secrets: &[token.expose_secret()],
            if_denied: "Check that the role's trust policy accepts this token's issuer, \
                        audience and subject",
        };
        let unsigned = http::request(&self.url(), FORM_HEADERS, Some(form.finish()))?;
        let reply = call.send_retrying(self.aws.http(), &unsigned, web_identity_retries());
        let reply = reply.map_err(|error| with_claims(with_denied_action(error), token))?;
        read_session(&reply).ok_or_else(|| call.unreadable())
    }

    /// The parameters that both ways of assuming a role share.
    fn role_form(&self, action: &str, request: &AssumeRoleRequest) -> QueryForm {
        let session_name = match &request.session_name {
            Some(name) => name.to_string(),
            None => format!("ekstoken-{}", self.aws.now().timestamp()),
        };
        let mut form = QueryForm::new(action);
        form.add("RoleArn", request.role.as_str());
        form.add("RoleSessionName", &session_name);
        if let Some(id) = &request.external_id {
            form.add("ExternalId", &id.to_string());
        }
        if let Some(duration) = request.duration {
            form.add("DurationSeconds", &duration.seconds().to_string());
        }
        if let Some(serial) = &request.mfa_serial {
            form.add("SerialNumber", serial);
        }
        form
    }

    fn signed_request(&self, caller: &Credentials, form: QueryForm) -> Result<Request> {
        let signing = self.aws.signing("sts", caller);
        sigv4::signed_request(&signing, &self.url(), FORM_HEADERS, Some(form.finish()))
    }

    fn url(&self) -> String {
        format!("{}/", self.endpoint)
    }
}

/// A caller's session may carry tags, as Pod Identity's do, or a source identity. Passing either on
/// is an action of its own.
fn with_denied_action(mut error: Error) -> Error {
    for action in ["sts:TagSession", "sts:SetSourceIdentity"] {
        if error.is_access_denied() && error.cause.contains(action) {
            error.remedy = format!(
                "Allow {action} too, in the role's trust policy and in the caller's own policy"
            );
        }
    }
    error
}

/// Adds to a rejection the claims that a trust policy is matched against, which are not secret.
fn with_claims(mut error: Error, token: &SecretString) -> Error {
    let payload = token.expose_secret().split('.').nth(1).unwrap_or_default();
    let json = URL_SAFE_NO_PAD
        .decode(payload.trim_end_matches('='))
        .unwrap_or_default();
    let claims: Value = serde_json::from_slice(&json).unwrap_or_default();
    if error.aws.is_some() && error.kind != Kind::Unreachable && claims["sub"].is_string() {
        let [sub, aud, iss] = ["sub", "aud", "iss"]
            .map(|name| shortened(&claims[name].to_string(), 300).into_owned());
        error.cause += &format!("; the token has sub {sub}, aud {aud} and iss {iss}");
    }
    error
}

/// Which replies to AssumeRoleWithWebIdentity get another attempt. STS also calls a token invalid
/// when it has failed to fetch the issuer's keys, which passes.
fn web_identity_retries() -> impl FnMut(&Response) -> bool {
    let mut invalid_replies = 0;
    move |reply| {
        if reply.status().is_success() {
            return false;
        }
        if Rejection::read(reply).error.code.as_deref() != Some("InvalidIdentityToken") {
            return call::is_retryable(reply);
        }
        invalid_replies += 1;
        invalid_replies <= INVALID_TOKEN_RETRIES
    }
}

/// The URL-encoded body of a request.
struct QueryForm(url::form_urlencoded::Serializer<'static, String>);

impl QueryForm {
    fn new(action: &str) -> Self {
        let mut form = Self(url::form_urlencoded::Serializer::new(String::new()));
        form.add("Action", action);
        form.add("Version", "2011-06-15");
        form
    }

    fn add(&mut self, name: &str, value: &str) {
        self.0.append_pair(name, value);
    }

    fn finish(mut self) -> String {
        self.0.finish()
    }
}

fn read_identity(reply: &str) -> Option<Identity> {
    xml_text(reply, "Arn")?.parse().ok()
}

fn read_session(reply: &str) -> Option<IssuedCredentials> {
    let key_id = xml_text(reply, "AccessKeyId")?;
    let secret_key = xml_text(reply, "SecretAccessKey")?;
    let session_token = xml_text(reply, "SessionToken")?;
    let expires = parse_time(&xml_text(reply, "Expiration")?)?;
    let credentials = Credentials::new(&key_id, &secret_key, Some(&session_token), Some(expires));
    Some(IssuedCredentials {
        resolved: ResolvedCredentials::from_sts(credentials, read_identity(reply)),
        expires,
    })
}
