//! DPoP (RFC 9449): the proof that a request comes from the holder of a session's private key.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use chrono::{DateTime, Utc};
use ekstoken_base::error::{Error, Result};
use ring::rand::SystemRandom;
use ring::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, KeyPair};
use serde_json::json;

/// The bytes in a P-256 private key, and in each coordinate of a public one.
const SCALAR_LENGTH: usize = 32;
/// A public key is one byte that names its form, and then both coordinates.
const PUBLIC_KEY_LENGTH: usize = 1 + 2 * SCALAR_LENGTH;

/// A session's P-256 key.
pub struct DpopKey(EcdsaKeyPair);

impl DpopKey {
    /// Reads an `EC PRIVATE KEY`, as the AWS CLI writes it. `None` if it is damaged.
    pub fn from_pem(pem: &str) -> Option<Self> {
        // Some writers escape the line breaks twice.
        let pem = pem.replace("\\n", "\n");
        let lines = pem.lines().map(str::trim);
        let encoded: String = lines.filter(|line| !line.starts_with("-----")).collect();
        let der = STANDARD.decode(encoded).unwrap_or_default();
        let (private, public) = split_sec1(&der)?;
        let pair = EcdsaKeyPair::from_private_key_and_public_key(
            &ECDSA_P256_SHA256_FIXED_SIGNING,
            &private,
            public,
            &SystemRandom::new(),
        );
        pair.ok().map(Self)
    }

    /// The `DPoP` header for a POST to `url`.
    pub(super) fn proof(&self, url: &str, now: DateTime<Utc>) -> Result<String> {
        let (x, y) = self.0.public_key().as_ref()[1..].split_at(SCALAR_LENGTH);
        let header = json!({
            "typ": "dpop+jwt",
            "alg": "ES256",
            "jwk": { "kty": "EC", "x": encode(x), "y": encode(y), "crv": "P-256" },
        });
        let claims = json!({
            "htm": "POST", "htu": url, "iat": now.timestamp(), "jti": random_uuid()?,
        });
        let message = [header, claims]
            .map(|part| encode(part.to_string()))
            .join(".");
        let signature = self.0.sign(&SystemRandom::new(), message.as_bytes());
        let signature = signature.map_err(Error::internal)?;
        Ok(format!("{message}.{}", encode(signature)))
    }
}

/// The private and public keys in SEC 1's DER, which ring does not read. The private key follows
/// the version, and the public key comes last. ring checks that the two belong together.
fn split_sec1(der: &[u8]) -> Option<([u8; SCALAR_LENGTH], &[u8])> {
    let [0x30, _, 0x02, 0x01, 0x01, 0x04, length, rest @ ..] = der else {
        return None;
    };
    let (written, rest) = rest.split_at_checked(usize::from(*length))?;
    // The AWS CLI leaves out leading zeros.
    let mut private = [0; SCALAR_LENGTH];
    private[SCALAR_LENGTH.checked_sub(written.len())?..].copy_from_slice(written);
    Some((private, rest.last_chunk::<PUBLIC_KEY_LENGTH>()?))
}

fn encode(bytes: impl AsRef<[u8]>) -> String {
    URL_SAFE_NO_PAD.encode(bytes)
}

/// A version 4 UUID, which is what the AWS CLI identifies a proof with.
fn random_uuid() -> Result<String> {
    let random = ring::rand::generate(&SystemRandom::new()).map_err(Error::internal)?;
    let mut bytes: [u8; 16] = random.expose();
    bytes[6] = 0x40 | (bytes[6] & 0x0f);
    bytes[8] = 0x80 | (bytes[8] & 0x3f);
    let groups = [0..4, 4..6, 6..8, 8..10, 10..16].map(|range| hex::encode(&bytes[range]));
    Ok(groups.join("-"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_private_key_gets_its_leading_zero_back() {
        let der = [b"\x30\x76\x02\x01\x01\x04\x1f", &[7; 31][..], &[9; 82]].concat();
        let (private, public) = split_sec1(&der).unwrap();
        assert_eq!((private[0], &private[1..]), (0, &[7; 31][..]));
        assert_eq!(public, [9; 65]);
        assert!(split_sec1(&der[..60]).is_none());
    }
}
