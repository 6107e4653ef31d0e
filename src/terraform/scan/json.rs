//! Walking JSON as a stream. Every key and string is searched, whichever way it is read.

use std::io::{Read, Take};

use encoding_rs_io::DecodeReaderBytesBuilder;
use struson::reader::{JsonReader, JsonStreamReader, ReaderError, ReaderSettings, ValueType};

use super::error::{Fault, Outcome};
use super::findings::Findings;
use crate::os::files::MIB;

/// The schema of a custom resource nests over a hundred levels deep in a state.
pub(super) const DEEPEST: u32 = 512;
/// Strings are streamed, but the parser holds a key whole.
pub(super) const LONGEST_KEY: u64 = MIB;

impl From<ReaderError> for Fault {
    fn from(error: ReaderError) -> Self {
        match error {
            ReaderError::MaxNestingDepthExceeded { .. } => Self::TooDeep,
            ReaderError::IoError { error, .. } => error.into(),
            ReaderError::SyntaxError(error) => {
                Self::Damaged(error.location.line_pos.map(|at| at.line + 1))
            }
            _ => Self::Damaged(None),
        }
    }
}

/// UTF-8 from UTF-8, or from UTF-16 with a BOM, which is what PowerShell's `>` writes. A stray
/// byte becomes U+FFFD. It cannot hide a token, because tokens are ASCII.
pub(super) fn decoded(input: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new()
        .encoding(Some(encoding_rs::UTF_8))
        .bom_override(true)
        .build(input)
}

pub(super) struct Json<'a> {
    reader: JsonStreamReader<Take<&'a mut dyn Read>>,
    pub found: &'a mut Findings,
}

impl<'a> Json<'a> {
    /// Reads an input that must be one object and nothing more.
    pub fn document(
        input: &'a mut dyn Read,
        found: &'a mut Findings,
        member: impl FnMut(&mut Self, &str) -> Outcome<()>,
    ) -> Outcome<()> {
        let settings = ReaderSettings {
            track_path: false,
            max_nesting_depth: Some(DEEPEST),
            ..Default::default()
        };
        let mut json = Self {
            reader: JsonStreamReader::new_custom(input.take(u64::MAX), settings),
            found,
        };
        if json.reader.peek()? != ValueType::Object {
            return Err(Fault::Unknown);
        }
        json.object(member)?;
        Ok(json.reader.consume_trailing_whitespace()?)
    }

    /// `member` gets each key, and must read its value. A value of another type is only searched.
    pub fn object(
        &mut self,
        mut member: impl FnMut(&mut Self, &str) -> Outcome<()>,
    ) -> Outcome<()> {
        if self.reader.peek()? != ValueType::Object {
            return self.search();
        }
        self.reader.begin_object()?;
        while self.reader.has_next()? {
            let key = self.key()?;
            member(self, &key)?;
        }
        Ok(self.reader.end_object()?)
    }

    /// `item` must read one value. A value of another type is only searched.
    pub fn array(&mut self, mut item: impl FnMut(&mut Self) -> Outcome<()>) -> Outcome<()> {
        if self.reader.peek()? != ValueType::Array {
            return self.search();
        }
        self.reader.begin_array()?;
        while self.reader.has_next()? {
            item(self)?;
        }
        Ok(self.reader.end_array()?)
    }

    /// Reads a value of any type.
    pub fn search(&mut self) -> Outcome<()> {
        match self.reader.peek()? {
            ValueType::Object => self.object(|json, _| json.search()),
            ValueType::Array => self.array(Self::search),
            ValueType::String => self.found.search(&mut self.reader.next_string_reader()?),
            _ => Ok(self.reader.skip_value()?),
        }
    }

    /// Reads a value, and if it is a string puts its start in `text`.
    pub fn text(&mut self, text: &mut String) -> Outcome<()> {
        if self.reader.peek()? != ValueType::String {
            return self.search();
        }
        *text = self.found.text(&mut self.reader.next_string_reader()?)?;
        Ok(())
    }

    /// Reads a `count` or `for_each` key, and writes it as an address does: `[0]` or `["a"]`.
    pub fn index(&mut self, index: &mut String) -> Outcome<()> {
        let key = match self.reader.peek()? {
            ValueType::Number => self.held_whole(JsonReader::next_number_as_string)?,
            ValueType::String => {
                self.text(index)?;
                serde_json::Value::from(index.as_str())
                    .to_string()
                    .replace("${", "$${")
                    .replace("%{", "%%{")
            }
            _ => return self.search(),
        };
        *index = format!("[{key}]");
        Ok(())
    }

    /// Only its start, because the keys of every open object are in memory together.
    fn key(&mut self) -> Outcome<String> {
        let key = self.held_whole(JsonReader::next_name_owned)?;
        self.found.text(&mut key.as_bytes())
    }

    fn held_whole(
        &mut self,
        read: impl FnOnce(&mut JsonStreamReader<Take<&'a mut dyn Read>>) -> Result<String, ReaderError>,
    ) -> Outcome<String> {
        // With room for the quotes and the colon.
        self.reader.reader_mut().set_limit(LONGEST_KEY + 8);
        let text = read(&mut self.reader);
        let is_spent = self.reader.reader_mut().limit() == 0;
        self.reader.reader_mut().set_limit(u64::MAX);
        text.map_err(|error| {
            if is_spent {
                Fault::KeyTooLong
            } else {
                error.into()
            }
        })
    }
}
