//! What an entry holds: a label in the clear, and a sealed body. Both belong to format version 1.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::{CacheKey, Keyring};
use crate::aws::credentials::Credentials;
use crate::aws::iam::Identity;

pub(super) const FORMAT_VERSION: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Exchange {
    AssumeRole,
    MfaSession,
    WebIdentity,
    Sso,
    CallerIdentity,
}

impl Exchange {
    pub fn name(self) -> &'static str {
        match self {
            Self::AssumeRole => "assume-role",
            Self::MfaSession => "mfa-session",
            Self::WebIdentity => "web-identity",
            Self::Sso => "sso",
            Self::CallerIdentity => "caller-identity",
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Label {
    pub version: u32,
    pub exchange: Exchange,
    pub subject: String,
    /// The keyring that holds part of the entry's key, if one does.
    pub keyring: Option<Keyring>,
    pub expires: DateTime<Utc>,
}

impl Label {
    pub(super) fn new(slot: &CacheKey, keyring: Option<Keyring>, expires: DateTime<Utc>) -> Self {
        Self {
            version: FORMAT_VERSION,
            exchange: slot.exchange,
            subject: slot.subject.to_owned(),
            keyring,
            expires,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Entry {
    /// What AWS issued. `None` means that the credentials that were presented go on signing.
    pub credentials: Option<Credentials>,
    pub identity: Option<Identity>,
    pub expires: DateTime<Utc>,
}

#[derive(Serialize, Deserialize)]
struct Body {
    /// Key ID, secret key and session token.
    keys: Option<[String; 3]>,
    identity: Option<Identity>,
    expires: DateTime<Utc>,
}

impl Entry {
    pub(super) fn to_bytes(&self) -> serde_json::Result<Vec<u8>> {
        let keys = self.credentials.as_ref().map(|credentials| {
            let [secret, token] = credentials.expose();
            [&credentials.key_id, secret, token].map(str::to_owned)
        });
        serde_json::to_vec(&Body {
            keys,
            identity: self.identity.clone(),
            expires: self.expires,
        })
    }

    pub(super) fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let Body {
            keys,
            identity,
            expires,
        } = serde_json::from_slice(bytes).ok()?;
        let credentials = keys
            .map(|[id, secret, token]| Credentials::new(&id, &secret, Some(&token), Some(expires)));
        Some(Self {
            credentials,
            identity,
            expires,
        })
    }
}
