//! The type of a scalar, and its exact place in the text.

use std::borrow::Cow;
use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine};
use granit_parser::{ScalarStyle, Tag};
use serde_json::Number;

use crate::tree::Shape;

/// The prefix that `!!` stands for.
const STANDARD_TAGS: &str = "tag:yaml.org,2002:";

/// A scalar as the parser reports it.
pub struct Scalar<'a> {
    value: Cow<'a, str>,
    style: ScalarStyle,
    /// Whether quotes or a tag make it a string, whatever it looks like.
    is_always_string: bool,
}

impl<'a> Scalar<'a> {
    pub fn new(mut value: Cow<'a, str>, style: ScalarStyle, tag: Option<&Tag>) -> Self {
        let is_always_string = match tag.map(standard_name) {
            None => !style.is_plain(),
            Some(Some("null" | "bool" | "int" | "float")) => false,
            Some(Some("binary")) => {
                if let Some(text) = decode_binary(&value) {
                    value = Cow::Owned(text);
                }
                true
            }
            Some(_) => true,
        };
        Self {
            value,
            style,
            is_always_string,
        }
    }

    pub fn value(&self) -> &str {
        &self.value
    }

    /// The shape of its node, or `None` if its value cannot be read off `source`, its text.
    pub fn shape_in_place(&self, source: &str) -> Option<Shape> {
        let value = self.value();
        if !self.is_always_string {
            match value {
                "" | "~" | "null" | "Null" | "NULL" => return Some(Shape::Null),
                "true" | "True" | "TRUE" => return Some(Shape::Bool(true)),
                "false" | "False" | "FALSE" => return Some(Shape::Bool(false)),
                _ if value == source && is_json_number(value) => return Some(Shape::Number),
                _ if value == source => return Some(Shape::Plain),
                _ => {}
            }
        }
        let is_quoted = source.len() >= 2 && source.starts_with(['"', '\'']);
        if is_quoted && source.get(1..source.len() - 1) == Some(value) {
            return Some(Shape::Quoted);
        }
        None
    }

    /// Its place in `text`, given the one that the parser reported and where the node before ends.
    ///
    /// The parser puts a missing value before its colon, and leaves out a block scalar's header.
    pub fn span(&self, text: &str, previous_end: usize, reported: Range<usize>) -> Range<usize> {
        if self.style.is_omitted() && text[reported.start..].starts_with(':') {
            let after_colon = reported.start + 1;
            return after_colon..after_colon;
        }
        if !self.style.is_literal() && !self.style.is_folded() {
            return reported;
        }
        let start = match find_block_header(&text[previous_end..reported.end]) {
            Some(offset) => previous_end + offset,
            None => reported.start,
        };
        let block = trim_block(&text[start..reported.end]);
        start..start + block.len()
    }
}

/// The name of one of YAML's own tags, such as `str` for `!!str`.
fn standard_name(tag: &Tag) -> Option<&str> {
    if tag.handle() == STANDARD_TAGS {
        Some(tag.suffix())
    } else {
        None
    }
}

/// The text that a `!!binary` scalar encodes, if it is text.
fn decode_binary(value: &str) -> Option<String> {
    let encoded: String = value.split_whitespace().collect();
    let bytes = BASE64_STANDARD.decode(encoded).ok()?;
    String::from_utf8(bytes).ok()
}

fn is_json_number(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_digit() || c == '-') && text.parse::<Number>().is_ok()
}

/// The offset of the first `|` or `>` that is not in a comment.
fn find_block_header(text: &str) -> Option<usize> {
    let mut is_in_comment = false;
    for (offset, character) in text.char_indices() {
        match character {
            '#' => is_in_comment = true,
            '\n' | '\r' => is_in_comment = false,
            '|' | '>' if !is_in_comment => return Some(offset),
            _ => {}
        }
    }
    None
}

/// A block scalar without its last line end. Blank lines belong to it only if its header has `+`.
fn trim_block(block: &str) -> &str {
    let header = block.split_whitespace().next().unwrap_or_default();
    if !header.contains('+') {
        return block.trim_end_matches([' ', '\n', '\r']);
    }
    let block = block.trim_end_matches(' ');
    let block = block.strip_suffix('\n').unwrap_or(block);
    block.strip_suffix('\r').unwrap_or(block)
}

/// The boolean that a word stands for.
pub fn yaml_1_1_boolean(word: &str) -> Option<bool> {
    match word {
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => Some(true),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => Some(false),
        _ => None,
    }
}

/// Whether a word is a number. One that is too large to hold is a string.
pub fn is_yaml_1_1_number(word: &str) -> bool {
    if !word.starts_with(|c: char| c.is_ascii_digit() || matches!(c, '+' | '-' | '.')) {
        return false;
    }
    let word = word.replace('_', "").to_ascii_lowercase();
    let unsigned = word.strip_prefix(['+', '-']).unwrap_or(&word);
    for (prefix, radix) in [("0x", 16), ("0o", 8), ("0b", 2)] {
        if let Some(digits) = unsigned.strip_prefix(prefix) {
            return u64::from_str_radix(digits, radix).is_ok();
        }
    }
    matches!(unsigned, ".inf" | ".nan") || word.parse::<f64>().is_ok_and(f64::is_finite)
}
