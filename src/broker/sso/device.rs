//! The OIDC side of SSO: signing in with a device code, and refreshing a sign-in.

use std::time::{Duration, Instant};

use aws_sdk_ssooidc::operation::create_token::builders::CreateTokenFluentBuilder;
use chrono::{DateTime, TimeDelta};

use super::{SignIn, SsoRole};
use crate::aws::Service;
use crate::broker::Broker;
use crate::error::{Kind, Result};
use crate::net::Sdk;
use crate::text::{parse_time, timestamp};

const CHECK_SETTINGS: &str = "Check sso_start_url and sso_region";

/// What the person needs in order to approve a sign-in.
pub struct DeviceCode<'a> {
    pub url: &'a str,
    pub user_code: &'a str,
}

impl Broker<'_> {
    /// Signs in, and saves the result. `show` is called once, and the wait for approval follows.
    pub fn sso_sign_in(&self, role: &SsoRole, show: impl FnOnce(DeviceCode)) -> Result<()> {
        let (sdk, oidc) = self.oidc_client(role)?;
        // Only a client that registers with a scope gets a refresh token.
        let scopes = role
            .session
            .as_ref()
            .map(|_| if role.scopes.is_empty() { vec!["sso:account:access".to_owned()] } else { role.scopes.clone() });
        let call = oidc.register_client().client_name("ekstoken").client_type("public").set_scopes(scopes).send();
        let client = sdk.run(call, "SSO RegisterClient", &[], CHECK_SETTINGS)?;
        let (id, secret) =
            client.client_id().zip(client.client_secret()).ok_or_else(|| Sdk::unreadable("SSO RegisterClient"))?;

        let action = "SSO StartDeviceAuthorization";
        let call =
            oidc.start_device_authorization().client_id(id).client_secret(secret).start_url(&role.start_url).send();
        let device = sdk.run(call, action, &[secret], CHECK_SETTINGS)?;
        let url = device.verification_uri_complete().or(device.verification_uri());
        let (url, user_code) = url.zip(device.user_code()).ok_or_else(|| Sdk::unreadable(action))?;
        show(DeviceCode { url, user_code });

        let mut sign_in = SignIn::default();
        let registration_ends = DateTime::from_timestamp(client.client_secret_expires_at(), 0).map(timestamp);
        sign_in.set("startUrl", Some(&role.start_url));
        sign_in.set("region", Some(role.region.as_str()));
        sign_in.set("clientId", Some(id));
        sign_in.set("clientSecret", Some(secret));
        sign_in.set("registrationExpiresAt", registration_ends.as_deref());

        let seconds = |given: i32, usual: u64| {
            Duration::from_secs(given.try_into().ok().filter(|&given| given > 0).unwrap_or(usual))
        };
        let (end, mut pause) = (Instant::now() + seconds(device.expires_in(), 600), seconds(device.interval(), 5));
        let call = oidc
            .create_token()
            .grant_type("urn:ietf:params:oauth:grant-type:device_code")
            .set_device_code(device.device_code.clone());
        loop {
            let error = match self.create_token(&sdk, call.clone(), &sign_in) {
                Ok(approved) => return approved.save(role, &self.host.env),
                Err(error) => error,
            };
            let again = |problem: &str| {
                Kind::SignIn
                    .error(format!("the SSO sign-in was {problem}"), format!("Run `{}` again", self.login_command()))
            };
            match error.aws_code.as_deref() {
                Some("AuthorizationPendingException") if Instant::now() < end => {}
                Some("SlowDownException") if Instant::now() < end => pause += Duration::from_secs(5),
                Some("AuthorizationPendingException" | "SlowDownException" | "ExpiredTokenException") => {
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
        let is_registered = sign_in.get("registrationExpiresAt").and_then(parse_time) > Some(self.host.clock.now());
        let Some(token) = sign_in.get("refreshToken").filter(|_| role.session.is_some() && is_registered) else {
            return Ok(None);
        };
        let (sdk, oidc) = self.oidc_client(role)?;
        let refreshed =
            self.create_token(&sdk, oidc.create_token().grant_type("refresh_token").refresh_token(token), sign_in)?;
        // A read-only home costs the next run its sign-in, not this one its token.
        drop(refreshed.save(role, &self.host.env));
        Ok(Some(refreshed))
    }

    fn create_token(&self, sdk: &Sdk, call: CreateTokenFluentBuilder, before: &SignIn) -> Result<SignIn> {
        let [id, secret, refresh_token] =
            ["clientId", "clientSecret", "refreshToken"].map(|key| before.get(key).unwrap_or_default());
        let reply = sdk.run(
            call.client_id(id).client_secret(secret).send(),
            "SSO CreateToken",
            &[secret, refresh_token],
            CHECK_SETTINGS,
        )?;
        let mut after = before.clone();
        after.set("accessToken", Some(reply.access_token().ok_or_else(|| Sdk::unreadable("SSO CreateToken"))?));
        after.set("expiresAt", Some(&timestamp(self.host.clock.now() + TimeDelta::seconds(reply.expires_in().into()))));
        after.set("refreshToken", reply.refresh_token());
        Ok(after)
    }

    fn oidc_client(&self, role: &SsoRole) -> Result<(Sdk, aws_sdk_ssooidc::Client)> {
        let sdk = Sdk::over(self.client.clone());
        let oidc =
            aws_sdk_ssooidc::Client::new(&sdk.config(&role.region, &self.sso_endpoint(role, Service::SsoOidc)?, None));
        Ok((sdk, oidc))
    }
}
