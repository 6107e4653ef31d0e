//! The line syntax of Python's `configparser`: which lines are headers, settings and continuations.

/// Keys whose value the AWS CLI cannot use once an indented line is added to it. After one of
/// these, an indented `key = value` is read as a setting of its own. The CLI cannot sign with such
/// a profile at all, so this changes no identity.
const SINGLE_LINE_KEYS: [&str; 5] = [
    "aws_access_key_id",
    "aws_secret_access_key",
    "aws_session_token",
    "role_arn",
    "source_profile",
];

/// A line that is neither blank nor a comment.
pub struct IniLine<'a> {
    /// Counted from 1.
    pub number: usize,
    /// Where the line starts in the text, after any indentation.
    pub offset: usize,
    pub kind: LineKind<'a>,
}

pub enum LineKind<'a> {
    /// `[name]`.
    Header(&'a str),
    /// `key = value` or `key: value`.
    Pair(&'a str, &'a str),
    /// A line that is indented further than the key above it, and so belongs to that key's value.
    Continuation(&'a str),
    Unreadable(&'a str),
}

/// An iterator over the lines of a text whose line ends are all `\n`.
pub struct IniLines<'a> {
    text: &'a str,
    number: usize,
    offset: usize,
    /// The section's latest key, and its indentation.
    last_key: Option<(&'a str, usize)>,
}

impl<'a> IniLines<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            text,
            number: 0,
            offset: 0,
            last_key: None,
        }
    }

    fn classify(&mut self, line: &'a str, indent: usize) -> LineKind<'a> {
        if self.continues_last_key(line, indent) {
            return LineKind::Continuation(line);
        }
        if let Some(name) = header(line) {
            self.last_key = None;
            return LineKind::Header(name);
        }
        if let Some((key, value)) = pair(line) {
            self.last_key = Some((key, indent));
            return LineKind::Pair(key, value);
        }
        LineKind::Unreadable(line)
    }

    fn continues_last_key(&self, line: &str, indent: usize) -> bool {
        let Some((key, key_indent)) = self.last_key else {
            return false;
        };
        if indent <= key_indent {
            return false;
        }
        let is_setting = header(line).is_none() && pair(line).is_some();
        !(is_setting && is_single_line_key(key))
    }
}

impl<'a> Iterator for IniLines<'a> {
    type Item = IniLine<'a>;

    fn next(&mut self) -> Option<IniLine<'a>> {
        loop {
            // Every line is read on every run, and this search is much faster than `split`.
            let rest = self.text.get(self.offset..)?;
            let end = memchr::memchr(b'\n', rest.as_bytes());
            let raw = &rest[..end.unwrap_or(rest.len())];
            let unindented = raw.trim_start();
            let indent = raw.len() - unindented.len();
            let offset = self.offset + indent;
            self.offset += raw.len() + 1;
            self.number += 1;

            let line = unindented.trim_end();
            if matches!(line.as_bytes(), [] | [b'#' | b';', ..]) {
                continue;
            }
            return Some(IniLine {
                number: self.number,
                offset,
                kind: self.classify(line, indent),
            });
        }
    }
}

fn is_single_line_key(key: &str) -> bool {
    SINGLE_LINE_KEYS
        .iter()
        .any(|known| known.eq_ignore_ascii_case(key))
}

/// The name between `[` and the last `]`. Whatever follows is ignored.
fn header(line: &str) -> Option<&str> {
    let (name, _) = line.strip_prefix('[')?.rsplit_once(']')?;
    if name.is_empty() { None } else { Some(name) }
}

fn pair(line: &str) -> Option<(&str, &str)> {
    let separator = memchr::memchr2(b'=', b':', line.as_bytes())?;
    let key = line[..separator].trim_end();
    if key.is_empty() {
        return None;
    }
    Some((key, line[separator + 1..].trim_start()))
}
