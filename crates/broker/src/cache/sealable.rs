//! What the cache needs of anything that it stores.

use chrono::{DateTime, Utc};

use super::key::Presented;

/// An answer from AWS that can be the body of an entry.
pub trait Sealable: Sized {
    fn expires(&self) -> DateTime<Utc>;

    /// The body to encrypt. Its bytes belong to the stored format.
    fn to_bytes(&self) -> serde_json::Result<Vec<u8>>;

    /// Reads a body that was decrypted with a key derived from `presented`.
    fn from_bytes(bytes: &[u8], presented: Presented) -> Option<Self>;
}
