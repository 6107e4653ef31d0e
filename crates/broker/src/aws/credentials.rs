//! AWS credentials, wrapped on arrival so that `Debug` cannot show them.

use chrono::{DateTime, Utc};
use ekstoken_base::iam::Identity;
use secrecy::{ExposeSecret, SecretString};

#[derive(Clone, Debug)]
pub struct Credentials {
    pub(crate) key_id: String,
    secret_key: SecretString,
    session_token: Option<SecretString>,
    pub expires: Option<DateTime<Utc>>,
}

impl Credentials {
    /// Trims each part, and takes an empty session token as none.
    pub(crate) fn new(
        key_id: &str,
        secret_key: &str,
        session_token: Option<&str>,
        expires: Option<DateTime<Utc>>,
    ) -> Self {
        let session_token = session_token
            .map(str::trim)
            .filter(|token| !token.is_empty());
        Self {
            key_id: key_id.trim().to_owned(),
            secret_key: secret_key.trim().into(),
            session_token: session_token.map(SecretString::from),
            expires,
        }
    }

    /// Whether the key ID or the secret key is empty, so that nothing they sign can be accepted.
    pub(crate) fn is_blank(&self) -> bool {
        self.key_id.is_empty() || self.expose_secret_key().is_empty()
    }

    pub fn is_same_session(&self, other: &Self) -> bool {
        self.key_id == other.key_id && self.expose_session_token() == other.expose_session_token()
    }

    pub(crate) fn expose_secret_key(&self) -> &str {
        self.secret_key.expose_secret()
    }

    /// The session token, which is empty for long-lived keys.
    pub(crate) fn expose_session_token(&self) -> &str {
        self.session_token
            .as_ref()
            .map_or("", ExposeSecret::expose_secret)
    }

    /// The texts to hide in any reply to a request that these credentials signed.
    pub(super) fn secrets_to_hide(&self) -> Vec<&str> {
        vec![self.expose_secret_key(), self.expose_session_token()]
    }

    pub(crate) fn from_sdk(credentials: &aws_credential_types::Credentials) -> Self {
        Self::new(
            credentials.access_key_id(),
            credentials.secret_access_key(),
            credentials.session_token(),
            credentials.expiry().map(DateTime::from),
        )
    }

    pub(super) fn for_sdk(&self) -> aws_credential_types::Credentials {
        let token = self.session_token.as_ref().map(ExposeSecret::expose_secret);
        aws_credential_types::Credentials::new(
            &self.key_id,
            self.expose_secret_key(),
            token.map(str::to_owned),
            None,
            "ekstoken",
        )
    }
}

/// Credentials, with the principal that they belong to once STS has named it.
///
/// The guard judges that identity, so only two things can attach one: a reply from STS, and a
/// sealed cache entry that holds such a reply. Any other code can make only unidentified ones.
#[derive(Clone, Debug)]
pub struct ResolvedCredentials {
    credentials: Credentials,
    identity: Option<Identity>,
}

impl ResolvedCredentials {
    /// Pairs credentials with the identity that STS gave for them.
    pub(super) fn from_sts(credentials: Credentials, identity: Option<Identity>) -> Self {
        Self {
            credentials,
            identity,
        }
    }

    /// Restores a pair that the cache has just decrypted. No other code may call this.
    pub(crate) fn from_sealed_entry(credentials: Credentials, identity: Option<Identity>) -> Self {
        Self {
            credentials,
            identity,
        }
    }

    #[cfg(test)]
    pub fn for_test(credentials: Credentials, identity: Option<Identity>) -> Self {
        Self {
            credentials,
            identity,
        }
    }

    pub fn credentials(&self) -> &Credentials {
        &self.credentials
    }

    pub(crate) fn into_credentials(self) -> Credentials {
        self.credentials
    }

    pub fn identity(&self) -> Option<&Identity> {
        self.identity.as_ref()
    }
}

impl From<Credentials> for ResolvedCredentials {
    fn from(credentials: Credentials) -> Self {
        Self {
            credentials,
            identity: None,
        }
    }
}

/// Temporary credentials that STS or IAM Identity Center issued. They always have an expiry.
#[derive(Clone, Debug)]
pub struct IssuedCredentials {
    pub resolved: ResolvedCredentials,
    pub expires: DateTime<Utc>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn debug_shows_no_secret() {
        let credentials = Credentials::new("AKIA", "hush-key", Some("hush-token"), None);
        let shown = format!("{:?}", ResolvedCredentials::from(credentials));
        assert!(shown.contains("AKIA") && !shown.contains("hush"), "{shown}");
    }
}
