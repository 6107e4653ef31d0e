//! EKS tokens. A token is a presigned `GetCallerIdentity` URL, which the cluster replays to STS.

use secrecy::{ExposeSecret, SecretString};

pub const PREFIX: &str = "k8s-aws-v1.";
/// What follows the prefix: the start of `http` in base64.
pub const URL_START: &str = "aHR0c";
/// The signed header that ties a token to one cluster.
pub const CLUSTER_HEADER: &str = "x-k8s-aws-id";
/// The limit that the verifier has long put on a token's size, prefix included.
pub const SAFE_MAX_BYTES: usize = 4096;
/// The limit that the verifier is moving to, for STS's longer session tokens.
pub const MAX_BYTES: usize = 16 * 1024;

/// A bearer token. It has no `Display` or `Serialize`, so it reaches an output only on purpose.
#[derive(Clone, Debug)]
pub struct Token(SecretString);

impl Token {
    pub fn new(text: String) -> Self {
        Self(text.into())
    }

    pub fn expose(&self) -> &str {
        self.0.expose_secret()
    }

    /// What follows the prefix, or the whole token if it has lost its prefix.
    pub fn encoded_url(&self) -> &str {
        match self.expose().split_once('.') {
            Some((_prefix, encoded)) => encoded,
            None => self.expose(),
        }
    }
}
