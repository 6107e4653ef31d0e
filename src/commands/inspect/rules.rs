//! Checking a token against what the cluster's verifier, and STS behind it, require.

use std::collections::HashSet;

use chrono::{DateTime, Utc};
use ekstoken_base::time::{relative, span};
use ekstoken_base::token::{CLUSTER_HEADER, PREFIX, SAFE_MAX_BYTES, Token};
use ekstoken_presigned::{CredentialPart, LIFETIME, Presigned};
use serde::Serialize;

const ALLOWED_PARAMETERS: [&str; 9] = [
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

/// The headers that the cluster sends to STS, and that a token may therefore sign.
const SENT_HEADERS: [&str; 3] = ["accept", "host", CLUSTER_HEADER];

/// The hexadecimal digits of a whole signature.
const SIGNATURE_LENGTH: usize = 64;

/// Every rule that can be checked offline and that the token breaks.
pub fn problems(token: &Token, now: DateTime<Utc>) -> Vec<Problem> {
    let mut problems: Vec<Problem> = Vec::new();
    let size = token.expose().len();
    if size > SAFE_MAX_BYTES {
        let detail = format!("it has {size} bytes, and the limit is {SAFE_MAX_BYTES}");
        problems.push(TokenRule::Size.broken(detail));
    }
    if !token.expose().starts_with(PREFIX) {
        problems.push(TokenRule::Prefix.broken(format!("it does not start with `{PREFIX}`")));
    }
    let Some(url) = Presigned::decode(token.encoded_url()) else {
        problems.push(TokenRule::Encoding.broken("it does not hold a URL in base64"));
        return problems;
    };
    problems.extend(check_base64(token.encoded_url()));
    problems.extend(check_destination(&url));
    problems.extend(check_parameters(&url));
    problems.extend(check_action(&url));
    problems.extend(check_signed_headers(&url));
    problems.extend(check_lifetime(&url));
    problems.extend(check_signature(&url));
    problems.extend(check_scope(&url));
    problems.extend(check_date(&url, now));
    problems
}

/// Whether the URL is a `GetCallerIdentity` call with no parameters but its signature's.
pub fn is_plain_identity_call(url: &Presigned) -> bool {
    check_parameters(url).is_none() && check_action(url).is_none()
}

fn check_base64(encoded: &str) -> Option<Problem> {
    let detail = if encoded.contains('=') {
        "its base64 is padded with `=`"
    } else if encoded.contains(['+', '/']) {
        "its base64 has `+` or `/` in place of `-` and `_`"
    } else if encoded.contains(char::is_whitespace) {
        "it holds a line break or a space"
    } else if encoded.len() % 4 == 1 {
        "its base64 is cut short"
    } else {
        return None;
    };
    Some(TokenRule::Encoding.broken(detail))
}

fn check_destination(url: &Presigned) -> Vec<Problem> {
    let mut problems: Vec<Problem> = Vec::new();
    if url.scheme != "https" {
        problems.push(TokenRule::Scheme.broken("its URL is not https"));
    }
    if url.authority.contains('@') {
        problems.push(TokenRule::Host.broken("its URL has a user name before the host"));
    } else if url.sts_host().is_none() {
        problems.push(TokenRule::Host.broken(format!(
            "`{}` is not a public STS host; a port or a VPC endpoint is not taken",
            url.host()
        )));
    }
    if url.path != "/" {
        problems.push(TokenRule::Path.broken("its URL's path is not `/`"));
    }
    problems
}

/// Reports the first parameter that is repeated or not allowed.
fn check_parameters(url: &Presigned) -> Option<Problem> {
    let mut seen: HashSet<&str> = HashSet::new();
    for (name, _) in url.parameters() {
        let allowed = ALLOWED_PARAMETERS
            .into_iter()
            .find(|allowed| allowed.eq_ignore_ascii_case(&name));
        let Some(allowed) = allowed else {
            return Some(parameter_not_allowed(&name));
        };
        if !seen.insert(allowed) {
            return Some(
                TokenRule::Parameters.broken(format!("the parameter {allowed} is repeated")),
            );
        }
    }
    None
}

/// Shows the name only if it looks like one. Other text may be a piece of a secret.
fn parameter_not_allowed(name: &str) -> Problem {
    let is_word = name.chars().all(|c| c.is_ascii_alphabetic() || c == '-');
    if is_word && name.len() <= 32 {
        TokenRule::Parameters.broken(format!("the parameter {name} is not allowed"))
    } else {
        TokenRule::Parameters.broken("it has a parameter that is not allowed")
    }
}

fn check_action(url: &Presigned) -> Option<Problem> {
    if url.parameter("Action").as_deref() == Some("GetCallerIdentity") {
        return None;
    }
    Some(TokenRule::Action.broken("its action is not GetCallerIdentity"))
}

fn check_signed_headers(url: &Presigned) -> Vec<Problem> {
    let list = url.parameter("X-Amz-SignedHeaders").unwrap_or_default();
    let list = list.to_ascii_lowercase();
    let headers: Vec<&str> = list.split(';').filter(|name| !name.is_empty()).collect();

    let mut problems: Vec<Problem> = Vec::new();
    if !headers.contains(&CLUSTER_HEADER) {
        let detail = format!("the header {CLUSTER_HEADER}, which names the cluster, is not signed");
        problems.push(TokenRule::SignedHeaders.broken(detail));
    }
    if headers.iter().any(|name| !SENT_HEADERS.contains(name)) {
        let detail = "it signs a header that the cluster does not send to STS";
        problems.push(TokenRule::SignedHeaders.broken(detail));
    }
    problems
}

fn check_lifetime(url: &Presigned) -> Option<Problem> {
    let expires = url.parameter("X-Amz-Expires").unwrap_or_default();
    match expires.parse::<i64>() {
        Ok(seconds) if (0..=LIFETIME.num_seconds()).contains(&seconds) => None,
        _ => Some(TokenRule::Lifetime.broken("X-Amz-Expires is not from 0 to 900")),
    }
}

fn check_signature(url: &Presigned) -> Option<Problem> {
    let algorithm = url.parameter("X-Amz-Algorithm").unwrap_or_default();
    let signature = url.parameter("X-Amz-Signature").unwrap_or_default();
    let key = url.credential_part(CredentialPart::AccessKey);
    if key.is_some_and(|key| key.trim().is_empty()) {
        return Some(TokenRule::Signature.broken("its access key is empty"));
    }
    let has_whole_credential = url.credential_part(CredentialPart::Terminator).is_some();
    if has_whole_credential && !algorithm.is_empty() && signature.len() >= SIGNATURE_LENGTH {
        return None;
    }
    Some(
        TokenRule::Signature
            .broken("its algorithm, credential or signature is missing or cut short"),
    )
}

/// Checks the service and region that it is signed for. Other rules report a part that is missing.
fn check_scope(url: &Presigned) -> Option<Problem> {
    let service = url.credential_part(CredentialPart::Service)?;
    if service != "sts" {
        return Some(TokenRule::Scope.broken("it is signed for a service other than STS"));
    }
    let signed_for = url.region()?;
    let host_region = url.sts_host()?.region;
    if signed_for == host_region {
        return None;
    }
    let detail = format!("it is signed for {signed_for}, and its host is in {host_region}");
    Some(TokenRule::Scope.broken(detail))
}

fn check_date(url: &Presigned, now: DateTime<Utc>) -> Option<Problem> {
    let (Some(signed_at), Some(expires)) = (url.signed_at(), url.expires()) else {
        return Some(TokenRule::Date.broken("X-Amz-Date is missing or is not a time"));
    };
    let ahead = signed_at - now;
    if ahead > LIFETIME {
        return Some(TokenRule::Date.broken(format!("it is dated {} in the future", span(ahead))));
    }
    if now > expires {
        return Some(TokenRule::Expired.broken(format!("it expired {}", relative(expires, now))));
    }
    None
}

/// A requirement of the cluster's verifier or of STS. The names in JSON are a public contract.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum TokenRule {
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

/// A broken rule.
#[derive(Debug, Serialize)]
pub struct Problem {
    pub rule: TokenRule,
    pub detail: String,
    pub remedy: &'static str,
}

impl TokenRule {
    fn broken(self, detail: impl Into<String>) -> Problem {
        Problem {
            rule: self,
            detail: detail.into(),
            remedy: self.remedy(),
        }
    }

    fn remedy(self) -> &'static str {
        match self {
            Self::Size => {
                "Use credentials with a shorter session token: \
                 session tags and policies lengthen it"
            }
            Self::Prefix | Self::Encoding | Self::Signature => {
                "Check that the token was copied whole and unchanged, \
                 or make one with `ekstoken token`"
            }
            Self::Scheme | Self::Host | Self::Path => {
                "Unset the STS endpoint override for the tool that made it, \
                 or make it with `ekstoken token`"
            }
            Self::Date => "Check the clock of the machine that made it, and of this one",
            Self::Expired => {
                "Get a new token; if a saved plan supplied this one, `ekstoken scan` shows where"
            }
            _ => "Correct the tool that made it, or make it with `ekstoken token`",
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use ekstoken_presigned::sample;

    fn found(token: &str, time: &str) -> Vec<Problem> {
        problems(
            &Token::new(token.to_owned()),
            format!("2030-01-02T{time}Z").parse().unwrap(),
        )
    }

    fn rules(token: &str, time: &str) -> Vec<TokenRule> {
        found(token, time)
            .iter()
            .map(|problem| problem.rule)
            .collect()
    }

    #[test]
    fn a_token_lasts_fifteen_minutes_from_its_date() {
        for (time, broken) in [
            ("02:44:59", &[TokenRule::Date][..]),
            ("02:45:00", &[]),
            ("03:15:00", &[]),
            ("03:15:01", &[TokenRule::Expired]),
        ] {
            assert_eq!(rules(&sample::token(), time), broken, "{time}");
        }
    }

    proptest! {
        #![proptest_config(ekstoken_base::testing::seeded())]

        #[test]
        fn a_token_cut_anywhere_breaks_a_rule(end in 0..sample::token().len()) {
            prop_assert_ne!(rules(&sample::token()[..end], "03:01:00"), []);
        }

        #[test]
        fn no_change_to_the_url_brings_a_secret_out(
            at in 0..sample::URL.len(),
            removed in 0..3_usize,
            added in "[ -~é\n]{0,3}",
        ) {
            let rest = sample::URL.get(at + removed..).unwrap_or_default();
            let token = sample::of(&format!("{}{added}{rest}", &sample::URL[..at]));
            let host = Presigned::decode(Token::new(token.as_str().into()).encoded_url()).map(|url| url.host());
            let shown = format!("{:?} {host:?}", found(&token, "03:01:00"));
            for secret in ["hush/hush", "hush%2Fhush", "IOSFODNN7", "0123456789"] {
                prop_assert!(!shown.contains(secret), "{shown}");
            }
        }

        #[test]
        fn any_other_text_breaks_a_rule(
            text in "(k8s-aws-v1\\.)?(aHR0cHM6Ly9z)?([A-Za-z0-9_=-]*|.*)",
        ) {
            prop_assert_ne!(rules(&text, "03:01:00"), []);
        }
    }
}
