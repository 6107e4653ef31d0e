//! The error of a text that cannot be read.

/// What is wrong with a text, and where. It never quotes the text, which may hold secrets.
#[derive(Debug, PartialEq, Eq)]
pub struct ParseError {
    pub line: usize,
    pub problem: &'static str,
}
