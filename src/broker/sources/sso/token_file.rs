//! An SSO sign-in, in the file where the AWS CLI keeps it, so that each tool finds the other's.

use std::path::PathBuf;

use chrono::{DateTime, Utc};
use serde_json::{Map, Value};

use super::SsoRole;
use crate::base::error::{Kind, Result};
use crate::base::text::parse_time;
use crate::os::env::Environment;
use crate::os::files::{self, MIB};

/// The whole JSON object, so that fields we do not know survive a refresh. Has no `Debug`.
#[derive(Clone, Default)]
pub struct SignIn(Map<String, Value>);

impl SignIn {
    /// A file that is missing or damaged is no sign-in.
    pub fn read(role: &SsoRole, env: &Environment) -> Option<Self> {
        let sign_in =
            Self(serde_json::from_str(&files::read_text(&path(role, env), MIB).ok()??).ok()?);
        (!sign_in.access_token().is_empty()).then_some(sign_in)
    }

    pub fn save(&self, role: &SsoRole, env: &Environment) -> Result<()> {
        let path = path(role, env);
        files::replace_private(
            &path,
            Value::Object(self.0.clone()).to_string().as_bytes(),
            std::fs::File::sync_all,
        )
        .map_err(|error| {
            Kind::Input.error(
                format!("cannot save the sign-in to {}: {error}", path.display()),
                "Check the folder's permissions and free space",
            )
        })
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key)?.as_str()
    }

    /// `None` leaves the field as it is.
    pub fn set(&mut self, key: &str, value: Option<&str>) {
        self.0
            .extend(value.map(|value| (key.to_owned(), value.into())));
    }

    pub fn access_token(&self) -> &str {
        self.get("accessToken").unwrap_or_default()
    }

    pub fn expires(&self) -> Option<DateTime<Utc>> {
        parse_time(self.get("expiresAt")?)
    }
}

fn path(role: &SsoRole, env: &Environment) -> PathBuf {
    let name = role.session.as_ref().unwrap_or(&role.start_url);
    let digest = ring::digest::digest(&ring::digest::SHA1_FOR_LEGACY_USE_ONLY, name.as_bytes());
    env.expand("~/.aws/sso/cache")
        .join(format!("{}.json", hex::encode(digest)))
}
