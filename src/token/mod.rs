//! EKS tokens. A token is a presigned `GetCallerIdentity` URL, which the cluster replays to STS.

mod mint;

use secrecy::{ExposeSecret, SecretString};

pub use mint::{Minted, mint};

pub const PREFIX: &str = "k8s-aws-v1.";
pub const CLUSTER_HEADER: &str = "x-k8s-aws-id";
/// The verifier's limit, prefix included.
pub const MOST_BYTES: usize = 4096;

/// Has no `Display` or `Serialize`, so it reaches an output only on purpose.
#[derive(Clone, Debug)]
pub struct Token(SecretString);

impl Token {
    pub fn expose(&self) -> &str {
        self.0.expose_secret()
    }
}
