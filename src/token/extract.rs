//! Finding the token in what a user hands over: an ExecCredential, a header, a line of a log, or the token alone.

use std::collections::BTreeSet;

use chrono::{DateTime, Utc};
use serde_json::Value;

use super::{PREFIX, Token, URL_START};
use crate::base::error::{Kind, Result};
use crate::base::text::parse_time;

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
            _ if is_bare(text) => text,
            _ => only_token(text)?,
        };
        Ok(Self {
            token: Token(token.into()),
            reported_expiry: reported_expiry(text),
        })
    }
}

/// Takes in a token that has lost its prefix or is wrapped over lines, so that those faults can be named.
fn is_bare(text: &str) -> bool {
    let encoded = text.strip_prefix(PREFIX).unwrap_or(text);
    encoded.starts_with(URL_START)
        && encoded
            .lines()
            .all(|line| line.trim().chars().all(is_symbol))
}

fn is_symbol(c: char) -> bool {
    c.is_ascii_alphanumeric() || "-_+/=".contains(c)
}

fn only_token(text: &str) -> Result<&str> {
    let token_at = |(start, _): (usize, &str)| {
        let encoded = text[start + PREFIX.len()..]
            .split(|c| !is_symbol(c))
            .next()
            .unwrap_or_default();
        (!encoded.is_empty()).then(|| &text[start..start + PREFIX.len() + encoded.len()])
    };
    let tokens: BTreeSet<&str> = text.match_indices(PREFIX).filter_map(token_at).collect();
    match (tokens.first(), tokens.len()) {
        (Some(token), 1) => Ok(token),
        (Some(_), count) => Err(Kind::Input.error(
            format!("the input holds {count} different tokens"),
            "Give one of them; for a plan or a state, use `ekstoken scan`",
        )),
        (None, _) => Err(Kind::Input.error(
            if text.is_empty() { "the input is empty" } else { "the input holds no EKS token" },
            format!("Give an ExecCredential or a token that starts with `{PREFIX}`; for a file, write `- < FILE`"),
        )),
    }
}

/// By its key alone, which serves for JSON and YAML alike.
fn reported_expiry(text: &str) -> Option<DateTime<Utc>> {
    let (_, rest) = text.split_once("expirationTimestamp")?;
    parse_time(
        rest.trim_start_matches(|c: char| c.is_whitespace() || "\"':".contains(c))
            .split(['"', '\'', '\n'])
            .next()?,
    )
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::token::sample;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_token_is_found_in_any_text(before in ".+", after in "([ \"',;}].*)?") {
            let given = ExtractedToken::read(&format!("{before}{}{after}", sample::token())).unwrap();
            prop_assert_eq!(given.token.expose(), sample::token());
        }

        #[test]
        fn other_text_is_refused_and_not_repeated(text in ".*") {
            let error = ExtractedToken::read(&format!("hush{text}")).err().unwrap();
            prop_assert_eq!(error.cause, "the input holds no EKS token");
        }
    }
}
