//! The URL inside a token that any tool made.

#[cfg(any(test, feature = "testing"))]
pub mod sample;

use base64::engine::{GeneralPurpose, general_purpose};
use base64::{Engine, alphabet};
use chrono::{DateTime, NaiveDateTime, TimeDelta, Utc};
use secrecy::{ExposeSecret, SecretString};

use ekstoken_base::names::Region;
use ekstoken_base::partition::StsHost;
use ekstoken_base::text::{masked_key, shortened};

/// How long a cluster accepts a token after its `X-Amz-Date`, whatever `X-Amz-Expires` says.
pub const LIFETIME: TimeDelta = TimeDelta::minutes(15);

const MAX_SHOWN_HOST: usize = 100;

/// base64url that also accepts the last symbol of a text that was cut short.
const LENIENT_BASE64: GeneralPurpose = GeneralPurpose::new(
    &alphabet::URL_SAFE,
    general_purpose::NO_PAD.with_decode_allow_trailing_bits(true),
);

/// The parts of `X-Amz-Credential`, which is `KEY/DAY/REGION/SERVICE/aws4_request`.
#[derive(Clone, Copy)]
pub enum CredentialPart {
    AccessKey = 0,
    Region = 2,
    Service = 3,
    Terminator = 4,
}

/// A presigned URL, in its parts as they were written: a URL parser would tidy away faults that
/// the verifier rejects. Has no `Debug`, since any part of a mangled URL may hold a secret.
pub struct Presigned {
    pub scheme: String,
    pub authority: String,
    pub path: String,
    pub query: SecretString,
}

impl Presigned {
    /// Reads what follows a token's prefix, even if it is padded, wrapped, cut short or in the
    /// other base64 alphabet.
    pub fn decode(encoded: &str) -> Option<Self> {
        let Ok(bytes) = LENIENT_BASE64.decode(as_base64url(encoded)) else {
            return None;
        };
        let url = String::from_utf8_lossy(&bytes);
        let without_fragment = url.split('#').next()?;
        let (scheme, rest) = without_fragment.split_once("://")?;
        let (location, query) = rest.split_once('?').unwrap_or((rest, ""));
        let path_start = location.find('/').unwrap_or(location.len());
        let (authority, path) = location.split_at(path_start);
        Some(Self {
            scheme: scheme.into(),
            authority: authority.into(),
            path: path.into(),
            query: query.into(),
        })
    }

    /// The host and port, without a password or a piece of the query, and so fit to be shown.
    pub fn host(&self) -> String {
        let after_user = self.authority.rsplit('@').next().unwrap_or_default();
        let host = after_user.split(['&', '=', '%']).next().unwrap_or_default();
        shortened(host, MAX_SHOWN_HOST).into_owned()
    }

    /// The region that it is signed for.
    pub fn region(&self) -> Option<Region> {
        let region = self.credential_part(CredentialPart::Region)?;
        region.parse().ok()
    }

    pub fn masked_key(&self) -> Option<String> {
        let id = self.credential_part(CredentialPart::AccessKey)?;
        Some(masked_key(&id))
    }

    pub fn has_session_token(&self) -> bool {
        self.parameter("X-Amz-Security-Token").is_some()
    }

    pub fn signed_at(&self) -> Option<DateTime<Utc>> {
        let date = self.parameter("X-Amz-Date")?;
        // chrono accepts fields with fewer digits, and the verifier does not.
        if date.len() != "20060102T150405Z".len() {
            return None;
        }
        match NaiveDateTime::parse_from_str(&date, "%Y%m%dT%H%M%SZ") {
            Ok(time) => Some(time.and_utc()),
            Err(_) => None,
        }
    }

    /// The latest time at which a cluster accepts it. It ends sooner if its credentials do.
    pub fn expires(&self) -> Option<DateTime<Utc>> {
        self.signed_at()?.checked_add_signed(LIFETIME)
    }

    /// The start of the signature, which tells tokens apart without keeping one. It is 0 when there
    /// is no signature.
    pub fn fingerprint(&self) -> u32 {
        let signature = self.parameter("X-Amz-Signature").unwrap_or_default();
        let start = signature.get(..8).unwrap_or_default();
        u32::from_str_radix(start, 16).unwrap_or_default()
    }

    pub fn sts_host(&self) -> Option<StsHost> {
        StsHost::parse(&self.authority)
    }

    pub fn parameters(&self) -> url::form_urlencoded::Parse<'_> {
        url::form_urlencoded::parse(self.query.expose_secret().as_bytes())
    }

    /// The first value of a parameter. The verifier ignores the letter case of names.
    pub fn parameter(&self, wanted: &str) -> Option<String> {
        for (name, value) in self.parameters() {
            if name.eq_ignore_ascii_case(wanted) {
                return Some(value.into_owned());
            }
        }
        None
    }

    pub fn credential_part(&self, part: CredentialPart) -> Option<String> {
        let credential = self.parameter("X-Amz-Credential")?;
        credential.split('/').nth(part as usize).map(str::to_owned)
    }
}

/// Turns base64 of either alphabet into unpadded base64url on one line.
fn as_base64url(encoded: &str) -> Vec<u8> {
    let mut symbols: Vec<u8> = Vec::with_capacity(encoded.len());
    for byte in encoded.bytes() {
        match byte {
            b'+' => symbols.push(b'-'),
            b'/' => symbols.push(b'_'),
            _ if byte == b'=' || byte.is_ascii_whitespace() => {}
            _ => symbols.push(byte),
        }
    }
    // A lone symbol at the end holds less than a byte.
    if symbols.len() % 4 == 1 {
        symbols.pop();
    }
    symbols
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use ekstoken_base::token::PREFIX;

    fn decoded(url: &str) -> Presigned {
        Presigned::decode(&sample::of(url)[PREFIX.len()..]).unwrap()
    }

    #[test]
    fn the_host_is_shown_without_a_password_or_a_stray_query() {
        assert_eq!(
            decoded("https://me:hush@example:8443/").host(),
            "example:8443"
        );
        assert_eq!(
            decoded("https://example&X-Amz-Security-Token=hush").host(),
            "example"
        );
    }

    proptest! {
        #![proptest_config(ekstoken_base::testing::seeded())]

        #[test]
        fn what_was_signed_is_read_back(
            seconds in 0..4_000_000_000_i64,
            region in "[a-z]{2}-[a-z]{4,9}-[1-9]",
            key in "A[KS]IA[A-Z2-7]{16}",
            order in Just((0..4).collect::<Vec<usize>>()).prop_shuffle(),
        ) {
            let time = DateTime::from_timestamp(seconds, 0).unwrap();
            let parameters = [
                format!("X-Amz-Date={}", time.format("%Y%m%dT%H%M%SZ")),
                format!("x-amz-credential={key}%2F20300102%2F{region}%2Fsts%2Faws4_request"),
                "X-Amz-Expires=0".to_owned(),
                "Action=GetCallerIdentity".to_owned(),
            ];
            let query: Vec<&str> = order.iter().map(|&index| parameters[index].as_str()).collect();
            let url = decoded(&format!("https://sts.{region}.amazonaws.com/?{}", query.join("&")));
            prop_assert_eq!(url.expires(), Some(time + TimeDelta::seconds(900)));
            prop_assert_eq!(url.region().unwrap().to_string(), region);
            prop_assert_eq!(url.masked_key(), Some(format!("{}...{}", &key[..4], &key[16..])));
        }
    }
}
