//! An SSO sign-in, in the file where the AWS CLI keeps it, so that each tool finds the other's.

use std::path::{Path, PathBuf};

use chrono::{DateTime, TimeDelta, Utc};
use ekstoken_base::names::Region;
use ekstoken_base::os::env::Environment;
use ekstoken_base::time::{parse_time, timestamp};
use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use serde_json::{Map, Value};

use super::profile::Portal;
use crate::aws::sso::{OidcClient, Registration, Tokens};
use crate::sources::sign_in_file::{self, StoredSignIn};

/// A sign-in's tokens and client registration. It keeps the file's whole JSON object, so that
/// fields we do not know survive a refresh. It has no `Debug`, because it holds secrets.
#[derive(Clone, PartialEq)]
pub struct SignIn(Map<String, Value>);

/// What can be known of how long a sign-in lasts.
#[derive(Clone, Copy, Debug)]
pub enum Lifetime {
    /// It cannot be refreshed, so it ends with its access token.
    EndsAt(DateTime<Utc>),
    /// Its access token expires then, and can be refreshed for a time that AWS does not reveal.
    RefreshedAt(DateTime<Utc>),
}

impl SignIn {
    /// A sign-in that has a registered client, and no token yet.
    pub fn new(portal: &Portal, registration: &Registration) -> Self {
        let mut sign_in = Self(Map::new());
        sign_in.set("startUrl", &portal.start_url);
        sign_in.set("region", portal.region.as_str());
        sign_in.set("clientId", &registration.client_id);
        sign_in.set("clientSecret", &registration.client_secret);
        if let Some(expires) = DateTime::from_timestamp(registration.client_secret_expires_at, 0) {
            sign_in.set("registrationExpiresAt", &timestamp(expires));
        }
        sign_in
    }

    /// Whatever a file holds. Of one that is damaged, that is each `"name": "text"` that is whole.
    pub fn salvaged(text: &str) -> Self {
        if let Ok(json) = serde_json::from_str(text) {
            return Self(json);
        }
        let mut sign_in = Self(Map::new());
        let parts: Vec<&str> = text.split('"').collect();
        for window in parts.windows(4) {
            if window[1].trim() == ":" {
                sign_in.set(window[0], window[2]);
            }
        }
        sign_in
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

    pub fn start_url(&self) -> &str {
        self.get("startUrl").unwrap_or_default()
    }

    pub fn region(&self) -> Option<Region> {
        self.get("region")?.parse().ok()
    }

    /// When the access token expires.
    pub fn expires(&self) -> Option<DateTime<Utc>> {
        parse_time(self.get("expiresAt")?)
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

impl StoredSignIn for SignIn {
    fn json(&self) -> &Map<String, Value> {
        &self.0
    }
    fn read(path: &Path) -> Option<Self> {
        let sign_in = Self(sign_in_file::read_json(path));
        if sign_in.access_token().is_empty() {
            return None;
        }
        Some(sign_in)
    }

    fn is_valid_at(&self, time: DateTime<Utc>) -> bool {
        self.is_later("expiresAt", time)
    }
}

/// The file that holds the portal's sign-in.
pub fn path(portal: &Portal, env: &Environment) -> PathBuf {
    folder(env).join(format!("{}.json", stem(portal)))
}

/// That file's name, without its extension.
pub fn stem(portal: &Portal) -> String {
    let name = portal.session_name.as_ref().unwrap_or(&portal.start_url);
    hex::encode(digest(&SHA1_FOR_LEGACY_USE_ONLY, name.as_bytes()))
}

pub fn folder(env: &Environment) -> PathBuf {
    env.expand("~/.aws/sso/cache")
}
