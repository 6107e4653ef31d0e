//! Checked names and values that users give, on the command line or in AWS's files.

use std::fmt;
use std::str::FromStr;

use crate::redact::holds_secret;
use crate::time::parse_seconds;

/// Defines a text type whose values are not empty and have all passed `$check`. That function
/// returns the text to keep, or the rule that the text breaks.
macro_rules! checked_text {
    ($(#[$doc:meta])* $name:ident, $check:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
        pub struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                if text.is_empty() {
                    return Err("it is empty".to_owned());
                }
                Ok(Self($check(text)?))
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(self.as_str())
            }
        }
    };
}

/// Whether `text` is made of the characters that IAM allows in names, and of those in `also`.
pub fn is_iam_text(text: &str, also: &str) -> bool {
    text.chars()
        .all(|c| c.is_ascii_alphanumeric() || "_+=,.@-".contains(c) || also.contains(c))
}

checked_text!(
    /// A cluster's name or ID. It need only be fit for a header, because self-hosted authenticators
    /// allow more than EKS does.
    ClusterName,
    check_cluster_name
);

fn check_cluster_name(text: &str) -> Result<String, &'static str> {
    if text.len() > 255 || text.trim() != text || text.contains(char::is_control) {
        return Err(
            "a cluster name has at most 255 bytes, no control character and no space at either end",
        );
    }
    Ok(text.to_owned())
}

checked_text!(
    /// An AWS region, in lower case. It becomes part of a host name, so it must be a DNS label.
    Region,
    check_region
);

fn check_region(text: &str) -> Result<String, &'static str> {
    // In lower case, a misplaced secret could no longer be recognised.
    if text.len() > 63 || holds_secret(text) || !text.split('-').all(is_alphanumeric_word) {
        return Err("a region looks like eu-west-1");
    }
    Ok(text.to_ascii_lowercase())
}

fn is_alphanumeric_word(word: &str) -> bool {
    !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric())
}

impl Region {
    /// The region that requests to the global STS endpoint are signed for.
    pub fn us_east_1() -> Self {
        Self("us-east-1".to_owned())
    }
}

checked_text!(
    /// The name of a profile in AWS's files.
    ProfileName,
    accept_any_text
);

fn accept_any_text(text: &str) -> Result<String, &'static str> {
    Ok(text.to_owned())
}

checked_text!(
    /// The name of an `[sso-session]` section in the AWS config.
    SsoSessionName,
    check_sso_session_name
);

fn check_sso_session_name(text: &str) -> Result<String, &'static str> {
    if text.contains(char::is_control) {
        return Err("an SSO session's name has no control character");
    }
    Ok(text.to_owned())
}

checked_text!(
    /// The name of a permission set, as the SSO portal lists it.
    SsoRoleName,
    check_sso_role_name
);

fn check_sso_role_name(text: &str) -> Result<String, &'static str> {
    if text.len() > 64 || !is_iam_text(text, "") {
        return Err("an SSO role is a permission set's name, such as AdministratorAccess");
    }
    Ok(text.to_owned())
}

checked_text!(
    /// The name of a role session, which ends the session's ARN.
    SessionName,
    check_session_name
);

fn check_session_name(text: &str) -> Result<String, &'static str> {
    if !(2..=64).contains(&text.len()) || !is_iam_text(text, "") {
        return Err("a session name has 2 to 64 letters, digits or characters of _+=,.@-");
    }
    Ok(text.to_owned())
}

checked_text!(
    /// The external ID that a role's trust policy may ask for.
    ExternalId,
    check_external_id
);

fn check_external_id(text: &str) -> Result<String, &'static str> {
    if !(2..=1224).contains(&text.len()) || !is_iam_text(text, ":/") {
        return Err("an external ID has 2 to 1224 letters, digits or characters of _+=,.@:/-");
    }
    Ok(text.to_owned())
}

checked_text!(
    /// The base URL of a service, without a final slash.
    Endpoint,
    check_endpoint
);

fn check_endpoint(text: &str) -> Result<String, &'static str> {
    const RULE: &str =
        "an endpoint is an http:// or https:// URL with no user name, query or fragment";
    let Ok(url) = url::Url::parse(text) else {
        return Err(RULE);
    };
    let is_http = matches!(url.scheme(), "http" | "https");
    let has_user = !url.username().is_empty() || url.password().is_some();
    if !is_http || has_user || url.query().is_some() || url.fragment().is_some() {
        return Err(RULE);
    }
    Ok(url.as_str().trim_end_matches('/').to_owned())
}

impl Endpoint {
    pub fn https(host: &str) -> Self {
        Self(format!("https://{host}"))
    }
}

/// How long a role session lasts, within STS's bounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SessionDuration(u16);

impl SessionDuration {
    pub fn seconds(self) -> i32 {
        self.0.into()
    }
}

impl FromStr for SessionDuration {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match parse_seconds(text) {
            Some(seconds @ 900..=43_200) => Ok(Self(seconds as u16)),
            _ => Err(
                "a session lasts from 900 to 43200 seconds, which may be written 15m or 1h30m"
                    .to_owned(),
            ),
        }
    }
}

impl fmt::Display for SessionDuration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

checked_text!(
    /// The name of a Kubernetes namespace.
    Namespace,
    check_namespace
);

fn check_namespace(text: &str) -> Result<String, &'static str> {
    let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    if text.len() > 63 || !text.chars().all(is_allowed) {
        return Err("a namespace has 1 to 63 lower-case letters, digits or dashes");
    }
    Ok(text.to_owned())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Switch {
    On,
    Off,
}

impl From<bool> for Switch {
    fn from(is_on: bool) -> Self {
        if is_on { Self::On } else { Self::Off }
    }
}

impl FromStr for Switch {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.to_ascii_lowercase().as_str() {
            "true" | "1" | "yes" | "on" => Ok(Self::On),
            "false" | "0" | "no" | "off" => Ok(Self::Off),
            _ => Err("it is true or false".to_owned()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_take_units_and_keep_to_the_bounds() {
        for (text, expected) in [
            ("900", Some(900)),
            ("15m", Some(900)),
            ("1h30m", Some(5400)),
            ("12h", Some(43200)),
        ] {
            assert_eq!(
                text.parse::<SessionDuration>()
                    .ok()
                    .map(SessionDuration::seconds),
                expected,
                "{text}"
            );
        }
        for text in ["", "899", "13h", "h", "-900", "1d", "99999999999h"] {
            assert!(text.parse::<SessionDuration>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_name_cannot_reach_into_a_host_or_a_header() {
        for text in ["evil.example/", "a b", "-a", "a@b", "é"] {
            assert!(text.parse::<Region>().is_err(), "{text}");
        }
        assert!("a\r\nx-other: b".parse::<ClusterName>().is_err());
        assert_eq!("EU-West-1".parse::<Region>().unwrap().as_str(), "eu-west-1");
    }
}
