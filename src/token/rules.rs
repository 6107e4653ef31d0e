//! What the cluster's verifier, and STS behind it, require of a token.

use std::collections::HashSet;

use chrono::{DateTime, Utc};
use serde::Serialize;

use super::presigned::LIFE;
use super::{CLUSTER_HEADER, MAX_BYTES, PREFIX, Presigned, Token};
use crate::base::text::{relative, span};

const PARAMETERS: [&str; 9] = [
    "Action",
    "Version",
    "X-Amz-Algorithm",
    "X-Amz-Credential",
    "X-Amz-Date",
    "X-Amz-Expires",
    "X-Amz-Security-Token",
    "X-Amz-Signature",
    "X-Amz-SignedHeaders",
];

/// The names in JSON are a public contract.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    Size,
    Prefix,
    Encoding,
    Scheme,
    Host,
    Path,
    Parameters,
    Action,
    SignedHeaders,
    Lifetime,
    Signature,
    Scope,
    Date,
    Expired,
    Sts,
}

#[derive(Debug, Serialize)]
pub struct Problem {
    pub rule: Rule,
    pub detail: String,
    pub remedy: &'static str,
}

impl Rule {
    pub(super) fn broken(self, detail: impl Into<String>) -> Problem {
        let remedy = match self {
            Self::Size => {
                "Use credentials with a shorter session token: session tags and policies lengthen it"
            }
            Self::Prefix | Self::Encoding | Self::Signature => {
                "Check that the token was copied whole and unchanged, or make one with `ekstoken token`"
            }
            Self::Scheme | Self::Host | Self::Path => {
                "Unset the STS endpoint override for the tool that made it, or make it with `ekstoken token`"
            }
            Self::Date => "Check the clock of the machine that made it, and of this one",
            Self::Expired => {
                "Get a new token; if a saved plan supplied this one, `ekstoken scan` shows where"
            }
            _ => "Correct the tool that made it, or make it with `ekstoken token`",
        };
        Problem {
            rule: self,
            detail: detail.into(),
            remedy,
        }
    }

    fn unless(self, holds: bool, detail: impl Into<String>) -> Option<Problem> {
        (!holds).then(|| self.broken(detail))
    }
}

/// Every rule that can be checked offline and that the token breaks.
pub fn problems(token: &Token, now: DateTime<Utc>) -> Vec<Problem> {
    let (text, url) = (token.expose(), token.presigned());
    let wrapping = [
        Rule::Size.unless(
            text.len() <= MAX_BYTES,
            format!("it has {} bytes, and the limit is {MAX_BYTES}", text.len()),
        ),
        Rule::Prefix.unless(
            text.starts_with(PREFIX),
            format!("it does not start with `{PREFIX}`"),
        ),
        encoding_fault(token.encoded_url(), url.is_some())
            .map(|detail| Rule::Encoding.broken(detail)),
    ];
    let inside = url.iter().flat_map(|url| {
        place(url)
            .into_iter()
            .chain(call(url))
            .chain(signing(url, now))
    });
    wrapping.into_iter().chain(inside).flatten().collect()
}

fn encoding_fault(encoded: &str, holds_url: bool) -> Option<&'static str> {
    [
        (!holds_url, "it does not hold a URL in base64"),
        (encoded.contains('='), "its base64 is padded with `=`"),
        (
            encoded.contains(['+', '/']),
            "its base64 has `+` or `/` in place of `-` and `_`",
        ),
        (
            encoded.contains(char::is_whitespace),
            "it holds a line break or a space",
        ),
        (encoded.len() % 4 == 1, "its base64 is cut short"),
    ]
    .into_iter()
    .find_map(|(is_so, detail)| is_so.then_some(detail))
}

fn place(url: &Presigned) -> [Option<Problem>; 3] {
    let host = match url.authority.contains('@') {
        true => "its URL has a user name before the host".to_owned(),
        false => format!(
            "`{}` is not a public STS host; a port or a VPC endpoint is not taken",
            url.host()
        ),
    };
    [
        Rule::Scheme.unless(url.scheme == "https", "its URL is not https"),
        Rule::Host.unless(url.sts_host().is_some(), host),
        Rule::Path.unless(url.path == "/", "its URL's path is not `/`"),
    ]
}

/// The rules that make the URL a plain `GetCallerIdentity` call.
pub(super) fn call(url: &Presigned) -> [Option<Problem>; 2] {
    let mut seen: HashSet<&str> = HashSet::new();
    let parameter = url.parameters().find_map(|(name, _)| {
        // A name of another shape may be a piece of a secret.
        let is_showable = name.len() <= 32
            && name
                .bytes()
                .all(|byte| byte.is_ascii_alphabetic() || byte == b'-');
        match PARAMETERS
            .iter()
            .find(|known| known.eq_ignore_ascii_case(&name))
        {
            Some(known) => {
                (!seen.insert(known)).then(|| format!("the parameter {known} is repeated"))
            }
            None if is_showable => Some(format!("the parameter {name} is not allowed")),
            None => Some("it has a parameter that is not allowed".to_owned()),
        }
    });
    let is_identity_call = url
        .parameter("Action")
        .is_some_and(|action| action == "GetCallerIdentity");
    [
        parameter.map(|detail| Rule::Parameters.broken(detail)),
        Rule::Action.unless(is_identity_call, "its action is not GetCallerIdentity"),
    ]
}

fn signing(url: &Presigned, now: DateTime<Utc>) -> [Option<Problem>; 6] {
    let value = |name: &str| url.parameter(name).unwrap_or_default();
    let headers = value("X-Amz-SignedHeaders").to_ascii_lowercase();
    let is_signed = url.credential_part(4).is_some()
        && !value("X-Amz-Algorithm").is_empty()
        && value("X-Amz-Signature").len() >= 64;
    [
        Rule::SignedHeaders.unless(
            headers.split(';').any(|header| header == CLUSTER_HEADER),
            format!("the header {CLUSTER_HEADER}, which names the cluster, is not signed"),
        ),
        Rule::SignedHeaders.unless(
            headers
                .split(';')
                .all(|header| ["", "accept", "host", CLUSTER_HEADER].contains(&header)),
            "it signs a header that the cluster does not send to STS",
        ),
        Rule::Lifetime.unless(
            value("X-Amz-Expires")
                .parse()
                .is_ok_and(|seconds: i64| (0..=LIFE.num_seconds()).contains(&seconds)),
            "X-Amz-Expires is not from 0 to 900",
        ),
        Rule::Signature.unless(
            is_signed,
            "its algorithm, credential or signature is missing or cut short",
        ),
        scope(url),
        age(url, now),
    ]
}

fn scope(url: &Presigned) -> Option<Problem> {
    let service = Rule::Scope.unless(
        url.credential_part(3)? == "sts",
        "it is signed for a service other than STS",
    );
    service.or_else(|| {
        let (signed, served) = (url.region()?, url.sts_host()?.region);
        Rule::Scope.unless(
            signed == served,
            format!("it is signed for {signed}, and its host is in {served}"),
        )
    })
}

fn age(url: &Presigned, now: DateTime<Utc>) -> Option<Problem> {
    let Some((signed, expires)) = url.signed_at().zip(url.expires()) else {
        return Some(Rule::Date.broken("X-Amz-Date is missing or is not a time"));
    };
    (Rule::Date.unless(
        signed - now <= LIFE,
        format!("it is dated {} in the future", span(signed - now)),
    ))
    .or_else(|| {
        Rule::Expired.unless(
            now <= expires,
            format!("it expired {}", relative(expires, now)),
        )
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::token::sample;

    fn found(token: &str, time: &str) -> Vec<Problem> {
        problems(
            &Token(token.into()),
            format!("2030-01-02T{time}Z").parse().unwrap(),
        )
    }

    fn rules(token: &str, time: &str) -> Vec<Rule> {
        found(token, time)
            .iter()
            .map(|problem| problem.rule)
            .collect()
    }

    #[test]
    fn a_token_lasts_fifteen_minutes_from_its_date() {
        for (time, broken) in [
            ("02:44:59", &[Rule::Date][..]),
            ("02:45:00", &[]),
            ("03:15:00", &[]),
            ("03:15:01", &[Rule::Expired]),
        ] {
            assert_eq!(rules(&sample::token(), time), broken, "{time}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_token_cut_anywhere_breaks_a_rule(end in 0..sample::token().len()) {
            prop_assert_ne!(rules(&sample::token()[..end], "03:01:00"), []);
        }

        #[test]
        fn no_change_to_the_url_brings_a_secret_out(at in 0..sample::URL.len(), removed in 0..3_usize, added in "[ -~é\n]{0,3}") {
            let rest = sample::URL.get(at + removed..).unwrap_or_default();
            let token = sample::of(&format!("{}{added}{rest}", &sample::URL[..at]));
            let host = Token(token.as_str().into()).presigned().map(|url| url.host());
            let shown = format!("{:?} {host:?}", found(&token, "03:01:00"));
            prop_assert!(!["hush/hush", "hush%2Fhush", "IOSFODNN7", "0123456789"].iter().any(|secret| shown.contains(secret)), "{shown}");
        }

        #[test]
        fn any_other_text_breaks_a_rule(text in "(k8s-aws-v1\\.)?(aHR0cHM6Ly9z)?([A-Za-z0-9_=-]*|.*)") {
            prop_assert_ne!(rules(&text, "03:01:00"), []);
        }
    }
}
