//! Stand-ins for what differs from run to run.
//!
//! Times and key IDs keep their width. The others vary in width, so a transcript has them only in a
//! table's last column, where they move nothing. Padding is never touched.

use crate::rig::Rig;

/// Each pattern, in which `#` is a number, and what is shown for it. Earlier ones win.
const PATTERNS: [(&str, &str); 9] = [
    ("#-#-#T#:#:#Z", "YYYY-MM-DDThh:mm:ssZ"),
    ("127.0.0.1:#", "127.0.0.1:[PORT]"),
    ("localhost:#", "localhost:[PORT]"),
    ("(process #)", "(process [PID])"),
    ("\"seconds_left\": #", "\"seconds_left\": [SECONDS]"),
    ("in # h # min", "in [SPAN]"),
    ("in # min # s", "in [SPAN]"),
    ("# min # s ago", "[SPAN] ago"),
    ("# s ago", "[SPAN] ago"),
];

pub fn insert(text: &str, rig: &Rig) -> String {
    let home = rig.path("");
    let home = home.trim_end_matches('/');
    // On macOS the temporary folder is reached through a link.
    let real_home = std::fs::canonicalize(home).unwrap();
    let mut text = text
        .replace(real_home.to_str().unwrap(), "[HOME]")
        .replace(home, "[HOME]");
    // Only the shortened form, so that a whole key ID would show as a difference.
    for id in rig.aws.world().keys.keys() {
        let (kind, end) = (&id[..4], &id[id.len() - 4..]);
        text = text.replace(&format!("{kind}...{end}"), &format!("{kind}...XXXX"));
    }
    for (pattern, placeholder) in PATTERNS {
        text = replace(&text, pattern, placeholder);
    }
    text
}

fn replace(text: &str, pattern: &str, placeholder: &str) -> String {
    let mut replaced = String::new();
    let mut rest = text;
    while let Some(next) = rest.chars().next() {
        let starts_a_word = !replaced.ends_with(char::is_alphanumeric);
        match strip_pattern(rest, pattern) {
            Some(after) if starts_a_word && !after.starts_with(char::is_alphanumeric) => {
                replaced += placeholder;
                rest = after;
            }
            _ => {
                replaced.push(next);
                rest = &rest[next.len_utf8()..];
            }
        }
    }
    replaced
}

/// What follows the pattern, if the text starts with it.
fn strip_pattern<'a>(text: &'a str, pattern: &str) -> Option<&'a str> {
    let mut rest = text;
    for expected in pattern.chars() {
        if expected == '#' {
            rest = rest.strip_prefix(|c: char| c.is_ascii_digit())?;
            rest = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        } else {
            rest = rest.strip_prefix(expected)?;
        }
    }
    Some(rest)
}

#[test]
fn only_what_varies_is_replaced() {
    let rig = Rig::new();
    assert_eq!(
        insert("Expires   in 13 min 59 s, at 2030-01-02T03:04:05Z", &rig),
        "Expires   in [SPAN], at YYYY-MM-DDThh:mm:ssZ"
    );
    for text in ["within 5 min", "in 15 minutes", "(process x)", "2030-01-02"] {
        assert_eq!(insert(text, &rig), text);
    }
}
