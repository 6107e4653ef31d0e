//! AWS Sign-In, the service that refreshes the sessions of `aws login`.
//!
//! The types that hold secrets have no `Debug`.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use chrono::{DateTime, Utc};
use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::http::{self, Response};
use ekstoken_base::text::shortened;
use ring::rand::SystemRandom;
use ring::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, KeyPair};
use serde::Deserialize;
use serde_json::json;

use super::call::{self, Call, Rejection};
use super::client::AwsClient;
use super::endpoints::Service;

/// What a session presents in order to be refreshed.
pub struct RefreshGrant<'a> {
    pub client_id: &'a str,
    pub refresh_token: &'a str,
    pub key: DpopKey,
}

/// The reply to CreateOAuth2Token.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SessionTokens {
    pub access_token: AccessToken,
    /// The seconds for which the access token is valid.
    pub expires_in: i32,
    pub refresh_token: String,
}

/// This service's name for temporary credentials.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AccessToken {
    pub access_key_id: String,
    pub secret_access_key: String,
    pub session_token: String,
}

/// Refreshes a session in the client's region. An error of the kind `SignIn` means that the
/// session has ended.
pub fn refresh(aws: &AwsClient, grant: &RefreshGrant) -> Result<SessionTokens> {
    let url = format!("{}/v1/token", aws.endpoint(Service::Signin)?);
    let proof = grant.key.proof(&url, aws.now())?;
    let input = json!({
        "clientId": grant.client_id,
        "grantType": "refresh_token",
        "refreshToken": grant.refresh_token,
    });
    let headers = [("content-type", "application/json"), ("dpop", &proof)];
    let request = http::request(&url, &headers, Some(input.to_string()))?;
    let call = Call {
        action: "refreshing the `aws login` session",
        secrets: &[grant.refresh_token],
        if_denied: "Sign in again",
    };
    let reply = aws
        .http()
        .send(&request, call::is_retryable)
        .map_err(|error| call.unanswered(error))?;
    if !reply.status().is_success() {
        return Err(explain(&call, &reply, aws));
    }
    serde_json::from_slice(reply.body()).map_err(|_| call.unreadable())
}

fn explain(call: &Call, reply: &Response, aws: &AwsClient) -> Error {
    #[derive(Deserialize)]
    struct Denial {
        error: String,
    }

    let mut error = call.rejected(&Rejection::read(reply), aws.skew());
    let denial = serde_json::from_slice::<Denial>(reply.body());
    let reason = denial.map(|denial| denial.error).unwrap_or_default();
    if !reason.is_empty()
        && reason
            .bytes()
            .all(|byte| byte.is_ascii_uppercase() || byte == b'_')
    {
        error.cause += &format!(", for the reason {}", shortened(&reason, 60));
    }
    if reason == "INSUFFICIENT_PERMISSIONS" {
        error.remedy = "Ask for the permission signin:CreateOAuth2Token".to_owned();
    } else if error.kind == Kind::Rejected {
        error.kind = Kind::SignIn;
    }
    error
}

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
