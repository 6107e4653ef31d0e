//! An SSO sign-in, in the file where the AWS CLI keeps it, so that each tool finds the other's.

use std::fs::File;
use std::path::PathBuf;

use chrono::{DateTime, TimeDelta, Utc};
use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use serde_json::{Map, Value};

use super::profile::SsoProfile;
use crate::aws::sso::{OidcClient, Registration, Tokens};
use crate::base::error::{Kind, Result};
use crate::base::time::{parse_time, timestamp};
use crate::os::env::Environment;
use crate::os::files::{self, MIB};

/// A sign-in's tokens and client registration. It keeps the file's whole JSON object, so that
/// fields we do not know survive a refresh. It has no `Debug`, because it holds secrets.
#[derive(Clone)]
pub struct SignIn(Map<String, Value>);

impl SignIn {
    /// A sign-in that has a registered client, and no token yet.
    pub fn new(profile: &SsoProfile, registration: &Registration) -> Self {
        let mut sign_in = Self(Map::new());
        sign_in.set("startUrl", &profile.start_url);
        sign_in.set("region", profile.region.as_str());
        sign_in.set("clientId", &registration.client_id);
        sign_in.set("clientSecret", &registration.client_secret);
        if let Some(expires) = DateTime::from_timestamp(registration.client_secret_expires_at, 0) {
            sign_in.set("registrationExpiresAt", &timestamp(expires));
        }
        sign_in
    }

    /// Reads the profile's sign-in. `None` if the file is missing, damaged or without a token.
    pub fn read(profile: &SsoProfile, env: &Environment) -> Option<Self> {
        let Ok(Some(text)) = files::read_text(&path(profile, env), MIB) else {
            return None;
        };
        let sign_in = Self(serde_json::from_str(&text).unwrap_or_default());
        if sign_in.access_token().is_empty() {
            return None;
        }
        Some(sign_in)
    }

    pub fn save(&self, profile: &SsoProfile, env: &Environment) -> Result<()> {
        let path = path(profile, env);
        let json = Value::Object(self.0.clone()).to_string();
        files::replace_private(&path, json.as_bytes(), File::sync_all).map_err(|error| {
            Kind::Input.error(
                format!("cannot save the sign-in to {}: {error}", path.display()),
                "Check the folder's permissions and free space",
            )
        })
    }

    /// Takes tokens that were issued at `now`. If they include no refresh token, the old one stays.
    pub fn set_tokens(&mut self, tokens: &Tokens, now: DateTime<Utc>) {
        let expires = now + TimeDelta::seconds(tokens.expires_in.into());
        self.set("accessToken", &tokens.access_token);
        self.set("expiresAt", &timestamp(expires));
        if let Some(token) = &tokens.refresh_token {
            self.set("refreshToken", token);
        }
    }

    pub fn client(&self) -> OidcClient<'_> {
        OidcClient {
            id: self.get("clientId"),
            secret: self.get("clientSecret"),
        }
    }

    pub fn access_token(&self) -> &str {
        self.get("accessToken").unwrap_or_default()
    }

    /// Whether the access token is still valid at that time.
    pub fn is_valid_at(&self, time: DateTime<Utc>) -> bool {
        self.is_later("expiresAt", time)
    }

    /// The refresh token, unless the client's registration has expired.
    pub fn refresh_token(&self, now: DateTime<Utc>) -> Option<&str> {
        if !self.is_later("registrationExpiresAt", now) {
            return None;
        }
        self.get("refreshToken")
    }

    /// Whether a field holds a time after `time`.
    fn is_later(&self, key: &str, time: DateTime<Utc>) -> bool {
        let stored = self.get(key).and_then(parse_time);
        stored.is_some_and(|stored| stored > time)
    }

    fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key)?.as_str()
    }

    fn set(&mut self, key: &str, value: &str) {
        self.0.insert(key.to_owned(), value.into());
    }
}

fn path(profile: &SsoProfile, env: &Environment) -> PathBuf {
    let name = profile.session_name.as_ref().unwrap_or(&profile.start_url);
    let hash = hex::encode(digest(&SHA1_FOR_LEGACY_USE_ONLY, name.as_bytes()));
    env.expand("~/.aws/sso/cache").join(format!("{hash}.json"))
}
