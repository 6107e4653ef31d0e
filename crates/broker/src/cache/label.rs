//! The first line of an entry's file, which is stored in the clear.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::key::{CacheKey, Exchange};
use super::keyring::Keyring;

/// The version of the label, the body and the derivation of names and keys.
pub const FORMAT_VERSION: u32 = 1;

/// What can be known of an entry without its secret. `cache list` shows it.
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
    pub(super) fn new(key: &CacheKey, keyring: Option<Keyring>, expires: DateTime<Utc>) -> Self {
        Self {
            version: FORMAT_VERSION,
            exchange: key.exchange,
            subject: key.subject.clone(),
            keyring,
            expires,
        }
    }
}
