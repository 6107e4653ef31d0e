//! The OIDC side of SSO: signing in with a device code, and refreshing a sign-in.

use std::time::{Duration, Instant};

use chrono::{DateTime, TimeDelta};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{SignIn, SsoRole};
use crate::aws::Service;
use crate::aws::call::Call;
use crate::base::error::{Kind, Result};
use crate::base::text::{parse_time, timestamp};
use crate::broker::Broker;
use crate::http;

/// What the person needs in order to approve a sign-in.
pub struct DeviceCode<'a> {
    pub url: &'a str,
    pub user_code: &'a str,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Registration {
    client_id: String,
    client_secret: String,
    client_secret_expires_at: i64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Authorization {
    device_code: String,
    user_code: String,
    verification_uri: Option<String>,
    verification_uri_complete: Option<String>,
    expires_in: Option<u16>,
    interval: Option<u16>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Tokens {
    access_token: String,
    expires_in: i32,
    refresh_token: Option<String>,
}

impl Broker<'_> {
    /// Signs in, and saves the result. `show` is called once, and the wait for approval follows.
    pub fn sso_sign_in(&self, role: &SsoRole, show: impl FnOnce(DeviceCode)) -> Result<()> {
        let client = self.register(role)?;
        let input = as_client(&client, json!({ "startUrl": role.start_url }));
        let device: Authorization = self.call_oidc(
            role,
            "StartDeviceAuthorization",
            "device_authorization",
            &input,
        )?;
        let url = device
            .verification_uri_complete
            .as_ref()
            .or(device.verification_uri.as_ref());
        show(DeviceCode {
            url: url.unwrap_or(&role.start_url),
            user_code: &device.user_code,
        });

        let seconds = |given: Option<u16>, usual: u16| {
            Duration::from_secs(given.unwrap_or(usual).max(1).into())
        };
        let (end, mut pause) = (
            Instant::now() + seconds(device.expires_in, 600),
            seconds(device.interval, 5),
        );
        let grant = json!({ "grantType": "urn:ietf:params:oauth:grant-type:device_code", "deviceCode": device.device_code });
        let again = |problem: &str| {
            Kind::SignIn.error(
                format!("the SSO sign-in was {problem}"),
                format!("Run `{}` again", self.login_command()),
            )
        };
        loop {
            let error = match self.create_token(role, &client, grant.clone()) {
                Ok(approved) => return approved.save(role, &self.host.env),
                Err(error) => error,
            };
            match error.aws_code.as_deref() {
                Some("AuthorizationPendingException") if Instant::now() < end => {}
                Some("SlowDownException") if Instant::now() < end => {
                    pause += Duration::from_secs(5)
                }
                Some(
                    "AuthorizationPendingException" | "SlowDownException" | "ExpiredTokenException",
                ) => {
                    return Err(again("not approved in time"));
                }
                Some("AccessDeniedException") => return Err(again("declined")),
                _ => return Err(error),
            }
            std::thread::sleep(pause);
        }
    }

    /// `None` when this sign-in cannot be refreshed.
    pub(super) fn refresh(&self, role: &SsoRole, sign_in: &SignIn) -> Result<Option<SignIn>> {
        let is_registered =
            sign_in.get("registrationExpiresAt").and_then(parse_time) > Some(self.host.clock.now());
        let Some(token) = sign_in
            .get("refreshToken")
            .filter(|_| role.session.is_some() && is_registered)
        else {
            return Ok(None);
        };
        let refreshed = self.create_token(
            role,
            sign_in,
            json!({ "grantType": "refresh_token", "refreshToken": token }),
        )?;
        // A read-only home costs the next run its sign-in, not this one its token.
        drop(refreshed.save(role, &self.host.env));
        Ok(Some(refreshed))
    }

    /// A sign-in that has its client, and no token yet.
    fn register(&self, role: &SsoRole) -> Result<SignIn> {
        let mut input = json!({ "clientName": "ekstoken", "clientType": "public" });
        if role.session.is_some() {
            // Only a client that registers with a scope gets a refresh token.
            input["scopes"] = if role.scopes.is_empty() {
                json!(["sso:account:access"])
            } else {
                json!(role.scopes)
            };
        }
        let client: Registration =
            self.call_oidc(role, "RegisterClient", "client/register", &input)?;
        let mut sign_in = SignIn::default();
        sign_in.set("startUrl", Some(&role.start_url));
        sign_in.set("region", Some(role.region.as_str()));
        sign_in.set("clientId", Some(&client.client_id));
        sign_in.set("clientSecret", Some(&client.client_secret));
        sign_in.set(
            "registrationExpiresAt",
            DateTime::from_timestamp(client.client_secret_expires_at, 0)
                .map(timestamp)
                .as_deref(),
        );
        Ok(sign_in)
    }

    fn create_token(&self, role: &SsoRole, before: &SignIn, grant: Value) -> Result<SignIn> {
        let tokens: Tokens =
            self.call_oidc(role, "CreateToken", "token", &as_client(before, grant))?;
        let mut after = before.clone();
        after.set("accessToken", Some(&tokens.access_token));
        after.set(
            "expiresAt",
            Some(&timestamp(
                self.host.clock.now() + TimeDelta::seconds(tokens.expires_in.into()),
            )),
        );
        after.set("refreshToken", tokens.refresh_token.as_deref());
        Ok(after)
    }

    fn call_oidc<T: DeserializeOwned>(
        &self,
        role: &SsoRole,
        operation: &str,
        path: &str,
        input: &Value,
    ) -> Result<T> {
        let url = format!("{}/{path}", self.sso_endpoint(role, Service::SsoOidc)?);
        let request = http::request(
            &url,
            &[("content-type", "application/json")],
            Some(input.to_string()),
        )?;
        let secrets = ["clientSecret", "refreshToken", "deviceCode"]
            .map(|key| input[key].as_str().unwrap_or_default());
        let call = Call {
            action: &format!("SSO {operation}"),
            secrets: &secrets,
            if_denied: "Check sso_start_url and sso_region",
        };
        call.json(&self.client, &request, |reply| {
            serde_json::from_value(reply).ok()
        })
    }
}

fn as_client(sign_in: &SignIn, mut input: Value) -> Value {
    for key in ["clientId", "clientSecret"] {
        input[key] = sign_in.get(key).into();
    }
    input
}
