//! What entries hold, and the JSON that is encrypted to store each kind.

use chrono::{DateTime, Utc};
use ekstoken_base::iam::Identity;
use serde::{Deserialize, Serialize};

use super::key::Presented;
use crate::aws::credentials::{Credentials, IssuedCredentials, ResolvedCredentials};
use crate::aws::eks::ClusterAddress;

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

/// An answer from AWS that can be the body of an entry.
pub trait Sealable: Sized {
    fn expires(&self) -> DateTime<Utc>;

    /// The body to encrypt. Its bytes belong to the stored format.
    fn to_bytes(&self) -> serde_json::Result<Vec<u8>>;

    /// Reads a body that was decrypted with a key derived from `presented`.
    fn from_bytes(bytes: &[u8], presented: Presented) -> Option<Self>;
}

/// The part of DescribeCluster's reply that is cached. It decides where a token is sent, so it is
/// sealed like a secret.
pub struct ClusterEntry {
    pub address: ClusterAddress,
    pub expires: DateTime<Utc>,
}

#[derive(Serialize, Deserialize)]
struct ClusterBody {
    endpoint: String,
    ca_data: String,
    expires: DateTime<Utc>,
}

impl Sealable for ClusterEntry {
    fn expires(&self) -> DateTime<Utc> {
        self.expires
    }

    fn to_bytes(&self) -> serde_json::Result<Vec<u8>> {
        serde_json::to_vec(&ClusterBody {
            endpoint: self.address.endpoint.to_string(),
            ca_data: self.address.ca_data.clone(),
            expires: self.expires,
        })
    }

    fn from_bytes(bytes: &[u8], _: Presented) -> Option<Self> {
        let Ok(ClusterBody {
            endpoint,
            ca_data,
            expires,
        }) = serde_json::from_slice(bytes)
        else {
            return None;
        };
        let Ok(endpoint) = endpoint.parse() else {
            return None;
        };
        Some(Self {
            address: ClusterAddress { endpoint, ca_data },
            expires,
        })
    }
}

/// It is stored like any other issued credentials.
pub struct HelperEntry(pub Credentials);

impl Sealable for HelperEntry {
    /// Keys that never expire count as expired, so that they are never stored.
    fn expires(&self) -> DateTime<Utc> {
        self.0.expires.unwrap_or(DateTime::UNIX_EPOCH)
    }

    fn to_bytes(&self) -> serde_json::Result<Vec<u8>> {
        let issued = IssuedCredentials {
            resolved: self.0.clone().into(),
            expires: self.expires(),
        };
        Entry::Issued(issued).to_bytes()
    }

    fn from_bytes(bytes: &[u8], presented: Presented) -> Option<Self> {
        let entry = Entry::from_bytes(bytes, presented)?;
        Some(Self(entry.into_credentials().into_credentials()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cache::key::Label;
    use crate::cache::seal::{EntryCipher, label_of};
    use crate::cache::{CacheKey, Exchange};

    /// The sample is opened here, since a real key depends on the environment and on a keyring.
    #[test]
    fn a_stored_entry_of_version_1_opens() {
        let key = CacheKey {
            exchange: Exchange::CredentialProcess,
            subject: "helper".to_owned(),
            presented: Presented::Nothing,
            inputs: vec!["default".to_owned()],
        };
        let cipher = EntryCipher::derive(&key, Some(b"made-up")).unwrap();
        let mut file = include_bytes!("../../../../tests/stored/process-entry-v1").to_vec();

        let label: Label = serde_json::from_slice(label_of(&file)).unwrap();
        assert_eq!(label.exchange, Exchange::CredentialProcess);
        let body = cipher.open(&mut file).unwrap();
        let entry = HelperEntry::from_bytes(body, key.presented).unwrap();
        assert_eq!(entry.0.key_id, "ASIASTOREDBYVERSION1");
        assert_eq!(entry.expires(), label.expires);
    }
}
