//! Writing values as YAML, laid out as kubectl lays them out.

use serde_json::Value;

/// Words that YAML 1.1, which Kubernetes clients read, does not take for strings.
const KEYWORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
/// The spaces in one level of indentation, in our YAML and in serde_json's JSON.
const INDENT: usize = 2;

/// YAML's two ways to write a collection.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// With indentation.
    Block,
    /// With brackets and braces. We always write it as JSON, so that a JSON file stays one.
    Flow,
}

/// An entry of a map, or an item of a list.
pub struct Member<'a> {
    /// `None` for an item.
    pub key: Option<&'a str>,
    pub value: &'a Value,
}

impl<'a> Member<'a> {
    pub fn entry(key: &'a str, value: &'a Value) -> Self {
        Self {
            key: Some(key),
            value,
        }
    }

    pub fn item(value: &'a Value) -> Self {
        Self { key: None, value }
    }
}

/// The entries of a map, or the items of a list. A scalar has none.
pub fn members(value: &Value) -> Vec<Member<'_>> {
    match value {
        Value::Object(map) => map
            .iter()
            .map(|(key, value)| Member::entry(key, value))
            .collect(),
        Value::Array(items) => items.iter().map(Member::item).collect(),
        _ => Vec::new(),
    }
}

/// A value on one line, for use inside a collection of this style.
pub fn inline(value: &Value, surrounding: Style) -> String {
    match value {
        Value::String(text) if surrounding == Style::Block && can_be_plain(text) => text.clone(),
        _ => escape_for_yaml(&value.to_string()),
    }
}

/// Members in block style, starting at this column. Every line ends in `\n`.
pub fn block(members: &[Member], column: usize) -> String {
    let mut text = String::new();
    for member in members {
        let lines = match member.key {
            Some(key) => block_entry(key, member.value, column),
            None => block_item(member.value, column),
        };
        text.push_str(&" ".repeat(column));
        text.push_str(&lines);
    }
    text
}

fn block_entry(key: &str, value: &Value, column: usize) -> String {
    let key = inline(&Value::from(key), Style::Block);
    let children = members(value);
    if children.is_empty() {
        return format!("{key}: {}\n", inline(value, Style::Block));
    }
    let lines = block(&children, column_below_key(column, value));
    format!("{key}:\n{lines}")
}

fn block_item(value: &Value, column: usize) -> String {
    let children = members(value);
    if children.is_empty() {
        return format!("- {}\n", inline(value, Style::Block));
    }
    let lines = block(&children, column + INDENT);
    format!("- {}", lines.trim_start())
}

/// The column of a collection below its key. kubectl indents a map, but not a list.
pub fn column_below_key(key_column: usize, collection: &Value) -> usize {
    if collection.is_array() {
        key_column
    } else {
        key_column + INDENT
    }
}

/// JSON on several lines, for a value that starts on a line with this margin.
///
/// `indent` is the text of one level of indentation.
pub fn indented_json(value: &Value, margin: &str, indent: &str) -> String {
    let json = format!("{value:#}");
    let mut lines = Vec::new();
    for line in json.lines() {
        let content = line.trim_start_matches(' ');
        let level = (line.len() - content.len()) / INDENT;
        lines.push(indent.repeat(level) + &escape_for_yaml(content));
    }
    lines.join(&format!("\n{margin}"))
}

/// Whether a string is sure to read back as itself without quotes.
fn can_be_plain(text: &str) -> bool {
    let word = text.strip_prefix("--").unwrap_or(text);
    let starts_safely = word.starts_with(|c: char| c.is_ascii_alphabetic() || c == '/');
    let is_keyword = KEYWORDS.iter().any(|word| word.eq_ignore_ascii_case(text));
    starts_safely && text.chars().all(is_safe_unquoted) && !text.ends_with(':') && !is_keyword
}

fn is_safe_unquoted(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_./:@+=,-".contains(character)
}

/// Escapes the characters that JSON allows, but YAML forbids or takes for line ends.
fn escape_for_yaml(json: &str) -> String {
    let mut text = String::with_capacity(json.len());
    for character in json.chars() {
        match u32::from(character) {
            code @ (0x7f..=0x9f | 0x2028 | 0x2029 | 0xfeff | 0xfffe | 0xffff) => {
                text.push_str(&format!("\\u{code:04x}"));
            }
            _ => text.push(character),
        }
    }
    text
}
