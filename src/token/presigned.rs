//! The URL inside a token that any tool made.

use base64::engine::{GeneralPurpose, general_purpose};
use base64::{Engine, alphabet};
use chrono::{DateTime, NaiveDateTime, TimeDelta, Utc};
use secrecy::{ExposeSecret, SecretString};

use crate::aws::partition::StsHost;
use crate::base::names::Region;
use crate::base::text::{masked_key, shortened};

/// From `X-Amz-Date`, whatever `X-Amz-Expires` says.
pub(super) const LIFE: TimeDelta = TimeDelta::minutes(15);

const LENIENT: GeneralPurpose = GeneralPurpose::new(
    &alphabet::URL_SAFE,
    general_purpose::NO_PAD.with_decode_allow_trailing_bits(true),
);

/// The parts are as written: a URL parser would tidy away faults that the verifier rejects.
/// Has no `Debug`, since any part of a mangled URL may hold a secret.
pub struct Presigned {
    pub(super) scheme: String,
    pub(super) authority: String,
    pub(super) path: String,
    pub(super) query: SecretString,
}

impl Presigned {
    /// Reads what follows a token's prefix, even if it is padded, wrapped, cut short or in the other base64 alphabet.
    pub fn decode(encoded: &str) -> Option<Self> {
        let symbol = |byte: u8| match byte {
            b'+' => Some(b'-'),
            b'/' => Some(b'_'),
            other => (other != b'=' && !other.is_ascii_whitespace()).then_some(other),
        };
        let mut symbols: Vec<u8> = encoded.bytes().filter_map(symbol).collect();
        if symbols.len() % 4 == 1 {
            symbols.pop();
        }
        let url = LENIENT.decode(symbols).ok()?;
        let url = String::from_utf8_lossy(&url);
        let (scheme, rest) = url.split('#').next()?.split_once("://")?;
        let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (authority, path) = place.split_at(place.find('/').unwrap_or(place.len()));
        Some(Self {
            scheme: scheme.into(),
            authority: authority.into(),
            path: path.into(),
            query: query.into(),
        })
    }

    /// The host and port, fit to be shown.
    pub fn host(&self) -> String {
        let host = self.authority.rsplit('@').next().unwrap_or_default();
        shortened(host.split(['&', '=', '%']).next().unwrap_or_default(), 100).into_owned()
    }

    /// The region that it is signed for.
    pub fn region(&self) -> Option<Region> {
        self.credential_part(2)?.parse().ok()
    }

    pub fn masked_key(&self) -> Option<String> {
        self.credential_part(0).map(|id| masked_key(&id))
    }

    pub fn has_session_token(&self) -> bool {
        self.parameter("X-Amz-Security-Token").is_some()
    }

    pub fn signed_at(&self) -> Option<DateTime<Utc>> {
        let date = self
            .parameter("X-Amz-Date")
            .filter(|date| date.len() == "20060102T150405Z".len())?;
        Some(
            NaiveDateTime::parse_from_str(&date, "%Y%m%dT%H%M%SZ")
                .ok()?
                .and_utc(),
        )
    }

    /// The latest that a cluster takes it. It ends sooner if its credentials do.
    pub fn expires(&self) -> Option<DateTime<Utc>> {
        self.signed_at()?.checked_add_signed(LIFE)
    }

    /// Tells tokens apart without keeping one.
    pub fn fingerprint(&self) -> u32 {
        self.parameter("X-Amz-Signature")
            .and_then(|signature| u32::from_str_radix(signature.get(..8)?, 16).ok())
            .unwrap_or_default()
    }

    pub(super) fn sts_host(&self) -> Option<StsHost> {
        StsHost::parse(&self.authority)
    }

    pub(super) fn parameters(&self) -> url::form_urlencoded::Parse<'_> {
        url::form_urlencoded::parse(self.query.expose_secret().as_bytes())
    }

    /// The verifier ignores the letter case of names.
    pub(super) fn parameter(&self, wanted: &str) -> Option<String> {
        self.parameters()
            .find(|(name, _)| name.eq_ignore_ascii_case(wanted))
            .map(|(_, value)| value.into_owned())
    }

    /// One part of `KEY/DAY/REGION/SERVICE/aws4_request`.
    pub(super) fn credential_part(&self, index: usize) -> Option<String> {
        self.parameter("X-Amz-Credential")?
            .split('/')
            .nth(index)
            .map(str::to_owned)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::token::{PREFIX, sample};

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
        #![proptest_config(crate::seeded())]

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
