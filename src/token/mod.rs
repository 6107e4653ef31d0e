//! EKS tokens. A token is a presigned `GetCallerIdentity` URL, which the cluster replays to STS.

mod extract;
mod mint;
mod presigned;
mod replay;
mod rules;
#[cfg(test)]
pub mod sample;

use secrecy::{ExposeSecret, SecretString};

pub use extract::ExtractedToken;
pub use mint::{SignedToken, mint};
pub use presigned::Presigned;
pub use replay::{Answer, replay};
pub use rules::{Problem, problems};

pub const PREFIX: &str = "k8s-aws-v1.";
/// What follows the prefix: the start of `http` in base64.
pub const URL_START: &str = "aHR0c";
pub const CLUSTER_HEADER: &str = "x-k8s-aws-id";
/// The verifier's limit, prefix included.
pub const MAX_BYTES: usize = 4096;

/// Has no `Display` or `Serialize`, so it reaches an output only on purpose.
#[derive(Clone, Debug)]
pub struct Token(SecretString);

impl Token {
    pub fn expose(&self) -> &str {
        self.0.expose_secret()
    }

    /// The URL inside, if there is one.
    pub fn presigned(&self) -> Option<Presigned> {
        Presigned::decode(self.encoded_url())
    }

    fn encoded_url(&self) -> &str {
        self.expose()
            .split_once('.')
            .map_or(self.expose(), |(_, encoded)| encoded)
    }
}
