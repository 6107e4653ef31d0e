//! An entry that holds what a `credential_process` printed.

use chrono::{DateTime, Utc};

use super::entry::Entry;
use super::key::Presented;
use super::sealable::Sealable;
use crate::aws::credentials::{Credentials, IssuedCredentials};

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
    use crate::cache::label::Label;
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
