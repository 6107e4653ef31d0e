//! The lines of a text, which end in LF, CRLF or a lone CR, and replacing parts of it.

use std::ops::Range;

/// An index between byte offsets and line numbers. Lines are counted from 1.
pub struct Lines {
    starts: Vec<usize>,
    text_length: usize,
}

impl Lines {
    pub fn of(text: &str) -> Self {
        let mut starts = vec![0];
        for offset in memchr::memchr2_iter(b'\n', b'\r', text.as_bytes()) {
            if !text[offset..].starts_with("\r\n") {
                starts.push(offset + 1);
            }
        }
        Self {
            starts,
            text_length: text.len(),
        }
    }

    /// The number of the line that holds this offset.
    pub fn number_at(&self, offset: usize) -> usize {
        self.starts.partition_point(|&start| start <= offset)
    }

    /// The offsets of a line, with its line end.
    pub fn span(&self, number: usize) -> Range<usize> {
        let start = self.starts[number - 1];
        let end = self.starts.get(number).unwrap_or(&self.text_length);
        start..*end
    }
}

/// The line end of a text's first line, which is the one to give to new lines.
pub fn line_end(text: &str) -> &'static str {
    let Some(offset) = text.find(['\r', '\n']) else {
        return "\n";
    };
    match &text.as_bytes()[offset..] {
        [b'\r', b'\n', ..] => "\r\n",
        [b'\r', ..] => "\r",
        _ => "\n",
    }
}

/// A range of a text, and what takes its place.
pub struct Splice {
    pub range: Range<usize>,
    pub replacement: String,
}

impl Splice {
    pub fn new(range: Range<usize>, replacement: impl Into<String>) -> Self {
        Self {
            range,
            replacement: replacement.into(),
        }
    }
}

/// The text with every splice made, or `None` if two of them overlap.
///
/// Insertions at one place keep their order.
pub fn apply_splices(text: &str, mut splices: Vec<Splice>) -> Option<String> {
    splices.sort_by_key(|splice| (splice.range.start, splice.range.end));
    let mut result = String::with_capacity(text.len());
    let mut copied_to = 0;
    for splice in &splices {
        result.push_str(text.get(copied_to..splice.range.start)?);
        result.push_str(&splice.replacement);
        copied_to = splice.range.end;
    }
    result.push_str(text.get(copied_to..)?);
    Some(result)
}
