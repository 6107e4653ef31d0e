//! Writing values as YAML, laid out as kubectl does it. Flow style is always JSON, so a JSON file stays one.

use serde_json::Value;

/// YAML 1.1, which Kubernetes clients read, takes these for other types in some letter case.
const KEYWORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];

/// An entry of a map, or with no key an item of a list.
pub type Member<'a> = (Option<&'a str>, &'a Value);

pub fn members(value: &Value) -> Vec<Member<'_>> {
    match value {
        Value::Object(map) => map
            .iter()
            .map(|(key, value)| (Some(key.as_str()), value))
            .collect(),
        Value::Array(items) => items.iter().map(|item| (None, item)).collect(),
        _ => Vec::new(),
    }
}

/// On one line.
pub fn inline(value: &Value, in_flow: bool) -> String {
    match value {
        Value::String(text) if !in_flow && is_plain(text) => text.clone(),
        _ => escaped(&value.to_string()),
    }
}

/// Lines in block style, which end in `\n`.
pub fn block(members: &[Member], column: usize) -> String {
    let margin = " ".repeat(column);
    let member = |&(key, value): &Member| {
        let (key, inner) = (
            key.map(|key| inline(&key.into(), false)),
            self::members(value),
        );
        match key {
            Some(key) if inner.is_empty() => format!("{margin}{key}: {}\n", inline(value, false)),
            Some(key) => format!(
                "{margin}{key}:\n{}",
                block(&inner, column + if value.is_array() { 0 } else { 2 })
            ),
            None if inner.is_empty() => format!("{margin}- {}\n", inline(value, false)),
            None => format!("{margin}- {}", block(&inner, column + 2).trim_start()),
        }
    };
    members.iter().map(member).collect()
}

/// Indented JSON that starts on a line with this margin.
pub fn indented(value: &Value, margin: &str, step: &str) -> String {
    let json = format!("{value:#}");
    let lines = json.lines().map(|line| {
        let content = line.trim_start_matches(' ');
        step.repeat((line.len() - content.len()) / 2) + &escaped(content)
    });
    lines.collect::<Vec<String>>().join(&format!("\n{margin}"))
}

fn is_plain(text: &str) -> bool {
    text.strip_prefix("--")
        .unwrap_or(text)
        .starts_with(|c: char| c.is_ascii_alphabetic() || c == '/')
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "_./:@+=,-".contains(c))
        && !text.ends_with(':')
        && !KEYWORDS
            .iter()
            .any(|keyword| keyword.eq_ignore_ascii_case(text))
}

/// JSON leaves these characters as they are, but YAML forbids them or takes them for line ends.
fn escaped(json: &str) -> String {
    let mut text = String::with_capacity(json.len());
    for c in json.chars() {
        match c {
            '\u{7f}'..='\u{9f}'
            | '\u{2028}'
            | '\u{2029}'
            | '\u{feff}'
            | '\u{fffe}'
            | '\u{ffff}' => {
                text.push_str(&format!("\\u{:04x}", u32::from(c)));
            }
            _ => text.push(c),
        }
    }
    text
}
