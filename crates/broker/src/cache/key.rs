//! What identifies a cache entry. The bytes of a key and of a label belong to the stored format.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::keyring::Keyring;
use crate::aws::credentials::Credentials;

/// The kinds of request whose answers are cached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Exchange {
    AssumeRole,
    /// A role that was assumed with MFA.
    MfaSession,
    SessionToken,
    WebIdentity,
    Sso,
    CallerIdentity,
    DescribeCluster,
    CredentialProcess,
}

impl Exchange {
    pub fn name(self) -> &'static str {
        match self {
            Self::AssumeRole => "assume-role",
            Self::MfaSession => "mfa-session",
            Self::SessionToken => "session-token",
            Self::WebIdentity => "web-identity",
            Self::Sso => "sso",
            Self::CallerIdentity => "caller-identity",
            Self::DescribeCluster => "describe-cluster",
            Self::CredentialProcess => "credential-process",
        }
    }
}

/// The secret that an exchange presents. Only someone who holds it can find or open the entry.
#[derive(Clone, Copy)]
pub enum Presented<'a> {
    Credentials(&'a Credentials),
    /// An OIDC token, or the bearer token and URL with which a job requests one.
    Oidc {
        secret: &'a str,
        request_url: Option<&'a str>,
    },
    SsoAccessToken(&'a str),
    /// A helper program is given no secret, so the keyring's key alone protects its entry.
    Nothing,
}

/// One exchange, with everything that decides its result.
pub struct CacheKey<'a> {
    pub exchange: Exchange,
    /// The role, key or cluster that `cache list` shows. It is stored in the clear.
    pub subject: String,
    pub presented: Presented<'a>,
    /// Whatever else affects the answer.
    pub inputs: Vec<String>,
}

impl CacheKey<'_> {
    /// The key as JSON, which keeps its parts apart: ("ab", "c") and ("a", "bc") must differ.
    pub(super) fn to_bytes(&self) -> serde_json::Result<Vec<u8>> {
        let secrets: &[&str] = match self.presented {
            Presented::Credentials(credentials) => &[
                &credentials.key_id,
                credentials.expose_secret_key(),
                credentials.expose_session_token(),
            ],
            Presented::Oidc {
                secret,
                request_url,
            } => &[secret, request_url.unwrap_or_default()],
            Presented::SsoAccessToken(token) => &[token],
            Presented::Nothing => &[],
        };
        serde_json::to_vec(&(self.exchange, &self.subject, secrets, &self.inputs))
    }
}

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
