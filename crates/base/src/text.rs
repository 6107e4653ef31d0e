//! Text on its way out to people.

use std::borrow::Cow;
use std::io;

use ring::digest::{Context, SHA256};

use textwrap::core::Word;
use textwrap::{Options, WordSeparator, WordSplitter};

use crate::redact::redact;

/// Makes text fit to show: without secrets, and on one line. Every message and table cell passes
/// through here.
pub fn displayable(text: &str) -> String {
    printable(&redact(text)).into_owned()
}

/// Escapes control characters, so that other people's text cannot add lines or drive the terminal.
/// It also escapes what GitHub Actions would take for a command in a job's log.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_command = text.trim_start().starts_with("::") || text.contains("##[");
    if !is_command && !text.contains(char::is_control) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::new();
    for character in text.chars() {
        if character.is_control() {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    if text.trim_start().starts_with("::") {
        escaped = escaped.replacen("::", "\\::", 1);
    }
    Cow::Owned(escaped.replace("##[", "##\\["))
}

/// The text, cut after `max_chars` characters and marked with `...` if it is longer.
pub fn shortened(text: &str, max_chars: usize) -> Cow<'_, str> {
    match text.char_indices().nth(max_chars) {
        Some((end, _)) => Cow::Owned(format!("{}...", &text[..end])),
        None => Cow::Borrowed(text),
    }
}

/// Enough of an access key ID to recognise it. A short ID is hidden whole.
pub fn masked_key(id: &str) -> String {
    if id.len() >= 16
        && let Some(start) = id.get(..4)
        && let Some(end) = id.get(id.len() - 4..)
    {
        return format!("{start}...{end}");
    }
    "...".to_owned()
}

/// The value's text, which is empty when there is no value.
pub fn text_or_empty(value: Option<impl ToString>) -> String {
    value.as_ref().map(ToString::to_string).unwrap_or_default()
}

/// A count with its noun: "1 file" or "2 files".
pub fn counted(count: usize, noun: &str) -> String {
    match count {
        1 => format!("1 {noun}"),
        _ => format!("{count} {noun}s"),
    }
}

/// A digest of some texts. None may hold a zero byte, which keeps them apart.
pub fn digest_of(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    let mut digest = Context::new(&SHA256);
    for part in parts {
        digest.update(part.as_ref());
        digest.update(&[0]);
    }
    hex::encode(digest.finish())
}

/// Quotes one word of a command that the user is told to run.
pub fn shell_word(word: &str) -> Cow<'_, str> {
    shlex::try_quote(word).unwrap_or(Cow::Borrowed(word))
}

/// Writes lines that end in LF, with every control character but the tab escaped.
pub fn write_printable(text: &str, out: &mut dyn io::Write) -> io::Result<()> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let mut escaped = String::with_capacity(text.len());
    for line in text.lines() {
        let between_tabs: Vec<_> = line.split('\t').map(printable).collect();
        escaped.push_str(&between_tabs.join("\t"));
        escaped.push('\n');
    }
    out.write_all(escaped.as_bytes())
}

/// The lines of a text, broken between words. A command in backticks counts as one word.
pub fn wrapped(text: &str, columns: usize) -> Vec<Cow<'_, str>> {
    let options = Options::new(columns)
        .break_words(false)
        .word_separator(WordSeparator::Custom(words))
        .word_splitter(WordSplitter::NoHyphenation);
    textwrap::wrap(text, options)
}

fn words(line: &str) -> Box<dyn Iterator<Item = Word<'_>> + '_> {
    let mut is_in_command = false;
    let pieces = line.split_inclusive(move |character| {
        is_in_command ^= character == '`';
        character == ' ' && !is_in_command
    });
    Box::new(pieces.map(Word::from))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_key_is_hidden_whole() {
        assert_eq!(masked_key("AKIAIOSFODNN7EXAMPLE"), "AKIA...MPLE");
        assert_eq!(masked_key("short"), "...");
    }
}
