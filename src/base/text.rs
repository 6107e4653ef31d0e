//! Text on its way in from files and on its way out to people.

use std::borrow::Cow;

pub use super::time::{moment, parse_time, relative, span, timestamp};

/// Decodes a file as editors save it: UTF-8 with or without a BOM, UTF-16 with one, else Latin-1.
pub fn decode(mut bytes: Vec<u8>) -> String {
    let utf16 = |units: &[u8], unit: fn([u8; 2]) -> u16| -> String {
        String::from_utf16_lossy(
            &units
                .as_chunks()
                .0
                .iter()
                .copied()
                .map(unit)
                .collect::<Vec<u16>>(),
        )
    };
    match bytes.as_slice() {
        [0xff, 0xfe, units @ ..] => return utf16(units, u16::from_le_bytes),
        [0xfe, 0xff, units @ ..] => return utf16(units, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, ..] => drop(bytes.drain(..3)),
        _ => {}
    }
    String::from_utf8(bytes)
        .unwrap_or_else(|error| error.as_bytes().iter().copied().map(char::from).collect())
}

/// Escapes control characters, so that other people's text cannot add lines or drive the terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(char::is_control) {
        return Cow::Borrowed(text);
    }
    text.chars()
        .map(|c| {
            if c.is_control() {
                c.escape_default().to_string()
            } else {
                c.to_string()
            }
        })
        .collect()
}

pub fn shortened(text: &str, most: usize) -> Cow<'_, str> {
    match text.char_indices().nth(most) {
        Some((end, _)) => Cow::Owned(format!("{}...", &text[..end])),
        None => Cow::Borrowed(text),
    }
}

/// Enough of an access key ID to recognise it.
pub fn masked_key(id: &str) -> String {
    match (id.get(..4), id.get(id.len().saturating_sub(4)..)) {
        (Some(start), Some(end)) if id.len() >= 16 => format!("{start}...{end}"),
        _ => "...".to_owned(),
    }
}

/// One word of a command that the user is told to run.
pub fn shell_word(word: &str) -> Cow<'_, str> {
    shlex::try_quote(word).unwrap_or(Cow::Borrowed(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_reads_alike() {
        let forms: [&[u8]; 5] = [
            b"caf\xc3\xa9",
            b"\xef\xbb\xbfcaf\xc3\xa9",
            b"caf\xe9",
            b"\xff\xfec\0a\0f\0\xe9\0",
            b"\xfe\xff\0c\0a\0f\0\xe9",
        ];
        for form in forms {
            assert_eq!(decode(form.to_vec()), "café");
        }
    }

    #[test]
    fn a_short_key_is_hidden_whole() {
        assert_eq!(masked_key("AKIAIOSFODNN7EXAMPLE"), "AKIA...MPLE");
        assert_eq!(masked_key("short"), "...");
    }
}
