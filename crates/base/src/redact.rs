//! Hiding secrets in text that is about to be shown or saved.
//!
//! Our own secrets are typed, and never reach a message. But a user can put one where a name or a
//! path belongs, and messages quote those. So every message and report passes through here.

use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;

use serde::Serialize;
use serde_json::Value;

pub const HIDDEN: &str = "[hidden]";
/// How JWTs, EKS tokens, and GitHub's and GitLab's tokens start.
const TOKEN_PREFIXES: &[&str] = &[
    "eyJ",
    "k8s-aws-v1.",
    "ghp_",
    "gho_",
    "ghu_",
    "ghs_",
    "ghr_",
    "github_pat_",
    "glpat-",
];
/// The three ways in which base64 spells the start of an EKS token.
const ENCODED_TOKEN_STARTS: [&str; 3] =
    ["azhzLWF3cy12MS5h", "OHMtYXdzLXYxLmFI", "cy1hd3MtdjEuYUhS"];

/// How much must follow such a prefix. Messages name the bare prefixes too.
const MIN_TOKEN_BODY: usize = 16;
/// The ends of the names that secrets have in AWS's files and variables, in lower case.
const SECRET_NAMES: &[&str] = &[
    "secret_access_key",
    "session_token",
    "security_token",
    "secretaccesskey",
    "sessiontoken",
];
/// The length of an AWS secret key. Session tokens and private keys are longer.
const KEY_LENGTH: usize = 40;

/// What to hide in other people's text, beyond what looks like a secret.
#[derive(Clone, Copy, Default)]
pub struct Filter<'a> {
    /// The secrets of a request, which its reply may quote.
    pub secrets: &'a [&'a str],
    /// The longest word to show. Of a longer URL, the host and the path's plain words are kept.
    pub longest_word: Option<usize>,
}

impl Filter<'_> {
    pub fn apply(self, text: &str) -> String {
        let mut text = text.to_owned();
        for secret in self.secrets {
            if !secret.is_empty() {
                text = text.replace(secret, HIDDEN);
            }
        }
        if let Some(limit) = self.longest_word {
            let words = text.split_whitespace().map(|word| unless_long(word, limit));
            text = words.collect::<Vec<String>>().join(" ");
        }
        redacted(&text)
    }
}

fn unless_long(word: &str, limit: usize) -> String {
    if word.len() <= limit || word.trim_start_matches(['\'', '"']).starts_with("arn:") {
        return word.to_owned();
    }
    bare_url(word, limit).unwrap_or_else(|| HIDDEN.to_owned())
}

pub fn url_start(text: &str) -> Option<usize> {
    text.find("https://").or(text.find("http://"))
}

/// The URL in a word, without its user, query and fragment, or any long part of its path that is
/// not made of words.
fn bare_url(word: &str, limit: usize) -> Option<String> {
    let mut pieces = word[url_start(word)?..].split(['"', '\'', '>', ')', ',', ';', '&']);
    let url = url::Url::parse(pieces.next()?).ok()?;
    let mut bare = url.origin().ascii_serialization();
    for segment in url.path_segments()? {
        let is_words = segment
            .chars()
            .all(|c| c.is_ascii_lowercase() || "-_.".contains(c));
        bare.push('/');
        bare.push_str(if segment.len() <= limit || is_words {
            segment
        } else {
            HIDDEN
        });
    }
    Some(bare)
}

/// As [`redact`], for a text that is kept.
pub fn redacted(text: &str) -> String {
    redact(text).into_owned()
}

/// The text, with everything that looks like a secret replaced by `[hidden]`.
pub fn redact(text: &str) -> Cow<'_, str> {
    let mut secrets = named_values(text);
    for (start, word) in runs(text, |c| !c.is_whitespace()) {
        let in_word = secrets_in_word(word).into_iter();
        secrets.extend(in_word.map(|range| start + range.start..start + range.end));
        let random = random_runs(word).into_iter();
        let random = random.map(|range| start + range.start..start + range.end);
        secrets.extend(random.filter(|range| !is_in_existing_path(text, range)));
    }
    if secrets.is_empty() {
        return Cow::Borrowed(text);
    }

    secrets.sort_by_key(|range| range.start);
    let mut redacted = String::new();
    let mut copied_to = 0;
    for range in secrets {
        // Ranges may overlap.
        if range.start >= copied_to {
            redacted.extend([&text[copied_to..range.start], HIDDEN]);
        }
        copied_to = copied_to.max(range.end);
    }
    Cow::Owned(redacted + &text[copied_to..])
}

pub fn holds_secret(text: &str) -> bool {
    matches!(redact(text), Cow::Owned(_))
}

/// The values in `aws_secret_access_key = VALUE` and `"SessionToken": "VALUE"`.
fn named_values(text: &str) -> Vec<Range<usize>> {
    let mut values: Vec<Range<usize>> = Vec::new();
    let lower_case = text.to_ascii_lowercase();
    for name in SECRET_NAMES {
        for (at, _) in lower_case.match_indices(name) {
            let after_name = text[at + name.len()..].trim_start_matches(' ');
            let assigned = after_name.strip_prefix('=');
            let Some(rest) = assigned.or(after_name.strip_prefix("\":")) else {
                continue;
            };
            let value = rest.trim_start_matches([' ', '"']);
            let length = value.find(|c: char| c.is_whitespace() || c == '"');
            let start = text.len() - value.len();
            values.push(start..start + length.unwrap_or(value.len()));
        }
    }
    values.retain(|value| !value.is_empty());
    values
}

fn secrets_in_word(word: &str) -> Vec<Range<usize>> {
    let mut secrets: Vec<Range<usize>> = Vec::new();
    secrets.extend(url_password(word));
    if is_sign_in_page(word) {
        return secrets;
    }
    for (start, run) in runs(word, |c| is_base64(c) || c == '.') {
        if let Some(at) = token_start(run) {
            secrets.push(start + at..start + run.trim_end_matches('.').len());
        }
    }
    secrets
}

/// The random parts of such an address are public, and it is useless without them.
fn is_sign_in_page(word: &str) -> bool {
    word.starts_with("http") && word.contains("/authorize?response_type=code&")
}

fn random_runs(word: &str) -> Vec<Range<usize>> {
    // Generated names, such as those of SSO roles, can look random.
    if word.contains("arn:") || is_sign_in_page(word) {
        return Vec::new();
    }
    let mut found = runs(word, is_base64);
    found.retain(|(_, run)| run.as_bytes().windows(KEY_LENGTH).any(looks_random));
    let ranges = found
        .into_iter()
        .map(|(start, run)| start..start + run.len());
    ranges.collect()
}

/// Whether a part of a text is in the name of a file or folder that exists. A path may hold spaces
/// and dots, so the nearest few places at which it could start and end are tried.
fn is_in_existing_path(text: &str, part: &Range<usize>) -> bool {
    const PLACES: usize = 8;
    let is_boundary = |c: char| c.is_ascii() && !c.is_ascii_alphanumeric() && !"/\\-_".contains(c);
    // A run may start with `NAME=`, which is then too short to hold a key.
    let name_length = text[part.clone()]
        .find('=')
        .filter(|&at| at < KEY_LENGTH / 2);
    let first = part.start + name_length.map_or(0, |length| length + 1);
    let starts = text[..first]
        .rmatch_indices(is_boundary)
        .map(|(at, _)| at + 1);
    let ends = text[part.end..]
        .match_indices(is_boundary)
        .map(|(at, _)| part.end + at);
    let ends: Vec<usize> = ends.take(PLACES).chain([text.len()]).collect();
    let mut starts = starts.take(PLACES).chain([0]);
    starts.any(|start| {
        ends.iter()
            .any(|&end| Path::new(&text[start..end]).exists())
    })
}

/// The user name and password of a URL. A token is often given as the user name.
fn url_password(word: &str) -> Option<Range<usize>> {
    let start = word.find("://")? + "://".len();
    let end = start + word[start..].rfind('@')?;
    let before_path = word[start..end].split('/').next().unwrap_or_default();
    // An `@` further on belongs to the path, unless a password holds a slash.
    let is_in_authority = before_path.len() == end - start || before_path.contains(':');
    is_in_authority.then_some(start..end)
}

fn token_start(run: &str) -> Option<usize> {
    let body_end = run.trim_end_matches('.').len();
    let mut starts: Vec<usize> = Vec::new();
    starts.extend(
        ENCODED_TOKEN_STARTS
            .iter()
            .filter_map(|start| run.find(start)),
    );
    for prefix in TOKEN_PREFIXES {
        for (at, _) in run.match_indices(prefix) {
            // `eyJ` is also the middle of `KeyJob`.
            let starts_word = *prefix == "k8s-aws-v1."
                || !run[..at].ends_with(|c: char| c.is_ascii_alphanumeric());
            if starts_word && at + prefix.len() + MIN_TOKEN_BODY <= body_end {
                starts.push(at);
            }
        }
    }
    starts.into_iter().min()
}

/// Random base64 has plenty of both cases and few separators. Names and paths are mostly made of
/// lower-case words and hexadecimal numbers.
fn looks_random(window: &[u8]) -> bool {
    let upper = window.iter().filter(|c| c.is_ascii_uppercase()).count();
    let lower = window.iter().filter(|c| c.is_ascii_lowercase()).count();
    let separators = window.iter().filter(|c| !c.is_ascii_alphanumeric()).count();
    let in_words = bytes_in_runs(window, 3, |c| c.is_ascii_lowercase());
    let in_numbers = bytes_in_runs(window, 8, |c| matches!(c, b'0'..=b'9' | b'a'..=b'f'));
    upper >= 6 && lower >= 7 && separators <= 5 && in_words + in_numbers <= window.len() / 2
}

/// How many bytes stand in runs of at least `min_length` that all pass `is_member`.
fn bytes_in_runs(bytes: &[u8], min_length: usize, is_member: fn(u8) -> bool) -> usize {
    let lengths = bytes.split(|&byte| !is_member(byte)).map(<[u8]>::len);
    lengths.filter(|&length| length >= min_length).sum()
}

/// Covers both alphabets, and the padding.
fn is_base64(c: char) -> bool {
    c.is_ascii_alphanumeric() || "+/-_=".contains(c)
}

/// Each longest stretch of characters that pass `is_member`, with its offset.
fn runs(text: &str, is_member: fn(char) -> bool) -> Vec<(usize, &str)> {
    let mut found: Vec<(usize, &str)> = Vec::new();
    let mut start = 0;
    for piece in text.split_inclusive(|c| !is_member(c)) {
        found.push((start, piece.trim_end_matches(|c| !is_member(c))));
        start += piece.len();
    }
    found
}

/// The value as JSON, with anything in its strings that looks like a secret hidden.
pub fn redacted_json(value: &impl Serialize) -> serde_json::Result<Value> {
    let mut json = serde_json::to_value(value)?;
    redact_strings(&mut json);
    Ok(json)
}

fn redact_strings(json: &mut Value) {
    match json {
        Value::String(text) => *text = redact(text).into_owned(),
        Value::Array(items) => items.iter_mut().for_each(redact_strings),
        Value::Object(fields) => fields.values_mut().for_each(redact_strings),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

#[cfg(test)]
mod tests {
    use base64::Engine;
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn secrets_are_hidden_and_their_surroundings_kept() {
        for (text, shown) in [
            ("file:eyJhbGciOiJSUzI1NiJ9.e30.c2ln.", "file:[hidden]."),
            (
                "in /tmp/k8s-aws-v1.aHR0cHM6Ly9zdHMuYW1h, x",
                "in /tmp/[hidden], x",
            ),
            ("'wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY'", "'[hidden]'"),
            (
                "é aws_secret_access_key = hush\nb",
                "é aws_secret_access_key = [hidden]\nb",
            ),
            (
                r#"{"SessionToken": "hush"}"#,
                r#"{"SessionToken": "[hidden]"}"#,
            ),
            ("http://me:hu/sh@proxy:8080", "http://[hidden]@proxy:8080"),
            ("ghs_aaaaaaaaaaaaaaaaaaaa", "[hidden]"),
        ] {
            assert_eq!(redact(text), shown);
        }
    }

    #[test]
    fn names_and_paths_are_left_alone() {
        for text in [
            "AWSReservedSSO_ViewOnly_4f09a1c37be25d68",
            "MyCompanyEksProductionPlanRoleForTeamAlpha",
            "PROD-AWSAdministratorAccess-123456789012",
            "arn:aws:iam::111122223333:role/eksctl-a-ServiceRole-1XzQ9kLmN2PwR7bVcT4yHs8DgF3jK5",
            "/Users/JD/Dev/EKS/PROD/K8s/Infra/US-East/A1/main.tf",
            "https://0A1B2C3D4E5F60718293A4B5C6D7E8F9.gr7.eu-west-1.eks.amazonaws.com",
            "https://example.com/people/@someone",
            "https://a.example/authorize?response_type=code&\
             code_challenge=E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM",
            "RotateKeyJobForTheProductionCluster",
            "it does not start with `k8s-aws-v1.`",
            "line 3: aws_secret_access_key: it is empty",
        ] {
            assert_eq!(redact(text), text);
        }
    }

    /// Telling a key by its look cannot be exact, and docs/security.md quotes this rate.
    #[test]
    fn over_99_in_100_random_keys_are_recognised() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut missed = 0;
        for _ in 0..5_000 {
            let bytes = [(); 30].map(|()| random.u8(..));
            let key = base64::engine::general_purpose::STANDARD.encode(bytes);
            missed += usize::from(!holds_secret(&key));
        }
        assert!(missed < 50, "{missed}");
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn a_token_is_hidden_in_any_text(
            before in "(é|://|@|\"|=| |session_token|arn:|[a-z]){0,9}[ :/'=]",
            token in "eyJ[A-Za-z0-9_-]{20}\\.[A-Za-z0-9_-]{20}",
            after in "(é|://|@|\"|=| |\n|[a-z]){0,9}",
        ) {
            let text = format!("{before}{token}{after}");
            prop_assert!(!redact(&text).contains(&token[10..]));
        }
    }
}
