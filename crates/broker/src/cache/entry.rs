//! An entry that holds credentials or an identity, and the JSON that is encrypted to store it.

use chrono::{DateTime, Utc};
use ekstoken_base::iam::Identity;
use serde::{Deserialize, Serialize};

use super::key::Presented;
use super::sealable::Sealable;
use crate::aws::credentials::{Credentials, IssuedCredentials, ResolvedCredentials};

/// AWS's answer to one exchange.
#[derive(Clone, Debug)]
pub enum Entry {
    /// New credentials.
    Issued(IssuedCredentials),
    /// The credentials that were presented, with their identity. Only the identity is stored.
    Caller {
        caller: ResolvedCredentials,
        expires: DateTime<Utc>,
    },
}

/// The stored form of an entry.
#[derive(Serialize, Deserialize)]
struct Body {
    /// The key ID, secret key and session token of issued credentials.
    keys: Option<[String; 3]>,
    identity: Option<Identity>,
    expires: DateTime<Utc>,
}

impl Entry {
    /// The credentials to go on with.
    pub fn into_credentials(self) -> ResolvedCredentials {
        match self {
            Self::Issued(issued) => issued.resolved,
            Self::Caller { caller, .. } => caller,
        }
    }
}

impl Sealable for Entry {
    fn expires(&self) -> DateTime<Utc> {
        match self {
            Self::Issued(issued) => issued.expires,
            Self::Caller { expires, .. } => *expires,
        }
    }

    fn to_bytes(&self) -> serde_json::Result<Vec<u8>> {
        let (keys, identity) = match self {
            Self::Issued(IssuedCredentials { resolved, .. }) => {
                let credentials = resolved.credentials();
                let keys = [
                    credentials.key_id.clone(),
                    credentials.expose_secret_key().to_owned(),
                    credentials.expose_session_token().to_owned(),
                ];
                (Some(keys), resolved.identity())
            }
            Self::Caller { caller, .. } => (None, caller.identity()),
        };
        serde_json::to_vec(&Body {
            keys,
            identity: identity.cloned(),
            expires: self.expires(),
        })
    }

    /// Reads a body that was decrypted with a key derived from `presented`. That derivation is
    /// what proves that a stored identity belongs to the presented credentials.
    fn from_bytes(bytes: &[u8], presented: Presented) -> Option<Self> {
        let Ok(Body {
            keys,
            identity,
            expires,
        }) = serde_json::from_slice(bytes)
        else {
            return None;
        };
        match (keys, presented) {
            (Some([key_id, secret_key, token]), _) => {
                let credentials =
                    Credentials::new(&key_id, &secret_key, Some(&token), Some(expires));
                let resolved = ResolvedCredentials::from_sealed_entry(credentials, identity);
                Some(Self::Issued(IssuedCredentials { resolved, expires }))
            }
            (None, Presented::Credentials(credentials)) => {
                let caller = ResolvedCredentials::from_sealed_entry(credentials.clone(), identity);
                Some(Self::Caller { caller, expires })
            }
            (None, _) => None,
        }
    }
}
