//! Finding the token in what a user hands over: an ExecCredential, a header, a line of a log, or
//! the token alone.

use std::collections::BTreeSet;

use chrono::{DateTime, Utc};
use ekstoken_base::error::{Kind, Result};
use ekstoken_base::time::parse_time;
use ekstoken_base::token::{PREFIX, Token, URL_START};
use serde_json::Value;

/// A token from any tool, not yet checked.
pub struct ExtractedToken {
    pub token: Token,
    /// When its ExecCredential tells clients that it expires.
    pub reported_expiry: Option<DateTime<Utc>>,
}

impl ExtractedToken {
    pub fn read(text: &str) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}').trim();
        let json: Value = serde_json::from_str(text).unwrap_or_default();
        let token = match json["status"]["token"].as_str() {
            Some(token) if !token.is_empty() => token,
            _ if is_token_alone(text) => text,
            _ => only_token_in(text)?,
        };
        Ok(Self {
            token: Token::new(token.to_owned()),
            reported_expiry: reported_expiry(text),
        })
    }
}

/// Whether the text is a token and nothing else. One that has lost its prefix or is wrapped over
/// lines counts, so that those faults can be named.
fn is_token_alone(text: &str) -> bool {
    let encoded = text.strip_prefix(PREFIX).unwrap_or(text);
    encoded.starts_with(URL_START)
        && encoded
            .lines()
            .all(|line| line.trim().chars().all(is_base64))
}

/// Whether a character is padding or belongs to either base64 alphabet.
fn is_base64(c: char) -> bool {
    c.is_ascii_alphanumeric() || "-_+/=".contains(c)
}

/// The token in a text that must hold exactly one, though perhaps several times.
fn only_token_in(text: &str) -> Result<&str> {
    let tokens = tokens_in(text);
    if tokens.len() > 1 {
        return Err(Kind::Input.error(
            format!("the input holds {} different tokens", tokens.len()),
            "Give one of them; for a plan or a state, use `ekstoken scan`",
        ));
    }
    if let Some(token) = tokens.first() {
        return Ok(token);
    }
    let cause = if text.is_empty() {
        "the input is empty"
    } else {
        "the input holds no EKS token"
    };
    Err(Kind::Input.error(
        cause,
        format!(
            "Give an ExecCredential or a token that starts with `{PREFIX}`; \
             for a file, write `- < FILE`"
        ),
    ))
}

fn tokens_in(text: &str) -> BTreeSet<&str> {
    let mut tokens: BTreeSet<&str> = BTreeSet::new();
    for (start, _) in text.match_indices(PREFIX) {
        let rest = &text[start + PREFIX.len()..];
        let encoded_length = rest.find(|c| !is_base64(c)).unwrap_or(rest.len());
        if encoded_length > 0 {
            tokens.insert(&text[start..start + PREFIX.len() + encoded_length]);
        }
    }
    tokens
}

/// An ExecCredential's expiry. It is found by its key alone, which serves for JSON and YAML alike.
fn reported_expiry(text: &str) -> Option<DateTime<Utc>> {
    let (_, after_key) = text.split_once("expirationTimestamp")?;
    let from_value =
        after_key.trim_start_matches(|c: char| c.is_whitespace() || "\"':".contains(c));
    let value = from_value.split(['"', '\'', '\n']).next()?;
    parse_time(value)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use ekstoken_presigned::sample;

    proptest! {
        #![proptest_config(ekstoken_base::testing::seeded())]

        #[test]
        fn a_token_is_found_in_any_text(before in ".+", after in "([ \"',;}].*)?") {
            let text = format!("{before}{}{after}", sample::token());
            let extracted = ExtractedToken::read(&text).unwrap();
            prop_assert_eq!(extracted.token.expose(), sample::token());
        }

        #[test]
        fn other_text_is_refused_and_not_repeated(text in ".*") {
            let error = ExtractedToken::read(&format!("hush{text}")).err().unwrap();
            prop_assert_eq!(error.cause, "the input holds no EKS token");
        }
    }
}
