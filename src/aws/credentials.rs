//! AWS credentials, wrapped on arrival so that `Debug` cannot show them.

use chrono::{DateTime, Utc};
use secrecy::{ExposeSecret, SecretString};

use crate::aws::iam::Identity;

#[derive(Clone, Debug)]
pub struct Credentials {
    pub key_id: String,
    secret: SecretString,
    session_token: Option<SecretString>,
    pub expires: Option<DateTime<Utc>>,
}

impl Credentials {
    pub fn new(
        key_id: &str,
        secret: &str,
        session_token: Option<&str>,
        expires: Option<DateTime<Utc>>,
    ) -> Self {
        Self {
            key_id: key_id.trim().to_owned(),
            secret: secret.trim().into(),
            session_token: session_token
                .map(str::trim)
                .filter(|token| !token.is_empty())
                .map(SecretString::from),
            expires,
        }
    }

    /// The secret key and the session token, which is empty for long-lived keys.
    pub fn expose(&self) -> [&str; 2] {
        [
            self.secret.expose_secret(),
            self.session_token
                .as_ref()
                .map_or("", ExposeSecret::expose_secret),
        ]
    }

    pub fn for_sdk(&self) -> aws_credential_types::Credentials {
        let token = self
            .session_token
            .as_ref()
            .map(|token| token.expose_secret().to_owned());
        aws_credential_types::Credentials::new(
            &self.key_id,
            self.secret.expose_secret(),
            token,
            None,
            "ekstoken",
        )
    }
}

impl From<aws_credential_types::Credentials> for Credentials {
    fn from(sdk: aws_credential_types::Credentials) -> Self {
        Self::new(
            sdk.access_key_id(),
            sdk.secret_access_key(),
            sdk.session_token(),
            sdk.expiry().map(DateTime::from),
        )
    }
}

/// Credentials, and whose they are if STS has said.
#[derive(Clone, Debug)]
pub struct ResolvedCredentials {
    pub credentials: Credentials,
    pub identity: Option<Identity>,
}

impl From<Credentials> for ResolvedCredentials {
    fn from(credentials: Credentials) -> Self {
        Self {
            credentials,
            identity: None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn debug_shows_no_secret() {
        let shown = format!(
            "{:?}",
            ResolvedCredentials::from(Credentials::new(
                "AKIA",
                "hush-key",
                Some("hush-token"),
                None
            ))
        );
        assert!(shown.contains("AKIA") && !shown.contains("hush"), "{shown}");
    }
}
