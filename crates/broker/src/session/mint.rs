//! Signing a token.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use chrono::{DateTime, SubsecRound, TimeDelta, Utc};
use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::names::{ClusterName, Endpoint, Region};
use ekstoken_base::token::{CLUSTER_HEADER, MAX_BYTES, PREFIX, Token};
use percent_encoding::utf8_percent_encode;

use crate::aws::credentials::Credentials;
use crate::aws::sigv4::{self, RESERVED, Signing};

/// The cluster takes a token for 15 minutes. Clients use one to its last second, so they are told
/// a minute less.
const REPORTED_LIFE: TimeDelta = TimeDelta::minutes(14);
const MARGIN: TimeDelta = TimeDelta::minutes(1);
/// The verifier only checks that this is at most 900 s.
const URL_EXPIRES_IN: Duration = Duration::from_secs(60);

/// The AWS CLI's order, which makes the two tools' tokens equal byte for byte.
const PARAMETERS: [&str; 7] = [
    "X-Amz-Algorithm",
    "X-Amz-Credential",
    "X-Amz-Date",
    "X-Amz-Expires",
    "X-Amz-SignedHeaders",
    "X-Amz-Security-Token",
    "X-Amz-Signature",
];

#[derive(Debug)]
pub struct SignedToken {
    pub token: Token,
    pub expires: DateTime<Utc>,
}

/// Signs a token. Only a [`Permit`](super::Permit) calls this.
pub(super) fn mint(
    credentials: &Credentials,
    cluster: &ClusterName,
    sts: &Endpoint,
    region: &Region,
    now: DateTime<Utc>,
) -> Result<SignedToken> {
    let expires = reported_expiry(now, credentials.expires).ok_or_else(|| {
        Kind::SignIn.error(
            "the credentials are about to expire",
            "Sign in again, or get new credentials",
        )
    })?;

    // The signer panics on a URL that is far too long, so that case is caught first.
    if credentials.expose_session_token().len() + credentials.key_id.len() > MAX_BYTES {
        return Err(too_long());
    }
    let signing = Signing {
        credentials,
        service: "sts",
        region,
        now,
    };
    let url = presigned_url(&signing, sts, cluster)?;
    let token = format!("{PREFIX}{}", URL_SAFE_NO_PAD.encode(url));
    if token.len() > MAX_BYTES {
        return Err(too_long());
    }
    Ok(SignedToken {
        token: Token::new(token),
        expires,
    })
}

fn too_long() -> Error {
    Kind::Input.error(
        format!("the token would be over {MAX_BYTES} bytes, which no cluster takes"),
        "Use credentials with a shorter session token: session tags and policies lengthen it",
    )
}

fn presigned_url(signing: &Signing, sts: &Endpoint, cluster: &ClusterName) -> Result<String> {
    let mut url = format!("{sts}/?Action=GetCallerIdentity&Version=2011-06-15");
    let headers = [(CLUSTER_HEADER, cluster.as_str())];
    let signed = sigv4::presign(signing, &url, &headers, URL_EXPIRES_IN)?;
    for wanted in PARAMETERS {
        if let Some((name, value)) = signed.iter().find(|(name, _)| *name == wanted) {
            url += &format!("&{name}={}", utf8_percent_encode(value, RESERVED));
        }
    }
    Ok(url)
}

/// The expiry that the client is told. There is none if it would be in the past, which would make
/// the client run us for every request.
fn reported_expiry(
    now: DateTime<Utc>,
    credentials_expire: Option<DateTime<Utc>>,
) -> Option<DateTime<Utc>> {
    let mut life = REPORTED_LIFE;
    if let Some(end) = credentials_expire {
        let left = end - now;
        // Credentials that are too short-lived for the margin get half their time.
        let usable = (left - MARGIN).max(left / 2);
        life = life.min(usable);
    }
    let expires = (now + life).trunc_subsecs(0);
    (expires > now).then_some(expires)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn minted(session_token: &str) -> Result<SignedToken> {
        let credentials = Credentials::new(
            "AKIAIOSFODNN7EXAMPLE",
            "made-up/secret",
            Some(session_token),
            None,
        );
        let sts = Endpoint::https("sts.eu-west-1.amazonaws.com");
        mint(
            &credentials,
            &"prod".parse().unwrap(),
            &sts,
            &"eu-west-1".parse().unwrap(),
            "2026-12-25T11:36:41Z".parse().unwrap(),
        )
    }

    /// The URL inside the token that AWS CLI 2.36.47 printed for these keys in that second.
    #[test]
    fn equals_the_aws_clis_token() {
        let url = "https://sts.eu-west-1.amazonaws.com/?Action=GetCallerIdentity&Version=2011-06-15\
            &X-Amz-Algorithm=AWS4-HMAC-SHA256\
            &X-Amz-Credential=AKIAIOSFODNN7EXAMPLE%2F20261225%2Feu-west-1%2Fsts%2Faws4_request\
            &X-Amz-Date=20261225T113641Z\
            &X-Amz-Expires=60&X-Amz-SignedHeaders=host%3Bx-k8s-aws-id\
            &X-Amz-Security-Token=a%2Fb%2Bc%3D\
            &X-Amz-Signature=5f7ea5d68fbe389966e957a369af3860494fbbfdffca43bd1b77702b22067ccb";
        assert_eq!(
            minted("a/b+c=").unwrap().token.expose(),
            format!("k8s-aws-v1.{}", URL_SAFE_NO_PAD.encode(url))
        );
    }

    #[test]
    fn a_token_past_the_verifiers_limit_is_not_issued() {
        assert!(
            minted(&"a".repeat(13_000))
                .unwrap_err()
                .cause
                .contains("16384")
        );
    }

    #[test]
    fn debug_shows_no_token() {
        assert!(!format!("{:?}", minted("").unwrap()).contains(PREFIX));
    }

    #[test]
    fn expiry_is_capped_by_the_credentials_and_never_past() {
        let now = DateTime::UNIX_EPOCH;
        for (left, reported) in [
            (None, Some(840)),
            (Some(3600), Some(840)),
            (Some(300), Some(240)),
            (Some(40), Some(20)),
            (Some(1), None),
            (Some(-5), None),
        ] {
            let expiry = reported_expiry(now, left.map(|left| now + TimeDelta::seconds(left)));
            assert_eq!(
                expiry.map(|expiry| expiry.timestamp()),
                reported,
                "{left:?}"
            );
        }
    }
}
