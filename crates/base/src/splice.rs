//! Replacing several parts of a text at once.

use std::ops::Range;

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
