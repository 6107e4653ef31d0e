//! Wrapping reports to the terminal's width.
//!
//! No word is split, and neither is a command in backticks. One that is too long runs over, and the
//! terminal folds it without a line break, so it can still be copied.

use std::borrow::Cow;
use std::io::{self, Write};
use std::sync::OnceLock;

use textwrap::core::Word;
use textwrap::{Options, WordSeparator, WordSplitter};

/// The terminal's columns. It stays unset when stdout is no terminal.
static WIDTH: OnceLock<usize> = OnceLock::new();

/// Makes every report of this run wrap. Only the first call counts.
pub fn wrap_reports_at(width: usize) {
    WIDTH.get_or_init(|| width);
}

/// Writes prose that starts at the column `indent`, and ends the line.
pub fn write_paragraph(text: &str, indent: usize, out: &mut dyn Write) -> io::Result<()> {
    for line in lines(text, indent) {
        writeln!(out, "{:indent$}{line}", "")?;
    }
    Ok(())
}

/// The columns that are left to the right of `indent`.
pub fn room_after(indent: usize) -> usize {
    match WIDTH.get() {
        Some(width) => width.saturating_sub(indent),
        None => usize::MAX,
    }
}

/// The lines of a text that starts at the column `indent`.
pub fn lines(text: &str, indent: usize) -> Vec<Cow<'_, str>> {
    if WIDTH.get().is_none() {
        return vec![Cow::Borrowed(text)];
    }
    let options = Options::new(room_after(indent))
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
