//! Walking JSON as a stream. Every key and string is searched, whichever way it is read.

use std::collections::BTreeMap;
use std::io::{Read, Take};

use encoding_rs_io::DecodeReaderBytesBuilder;
use struson::reader::{JsonReader, JsonStreamReader, ReaderError, ReaderSettings, ValueType};

use super::error::{ScanError, ScanResult};
use super::findings::Findings;
use super::limits::{MAX_DEPTH, MAX_KEY, MAX_TEXT, MAX_VALUE_DEPTH};
use super::value::{Data, MAP_BYTES, Value};

/// The parser. Its input is a `Take` so that a limit can be set while it reads a key.
type JsonParser<'a> = JsonStreamReader<Take<&'a mut dyn Read>>;

impl From<ReaderError> for ScanError {
    fn from(error: ReaderError) -> Self {
        match error {
            ReaderError::MaxNestingDepthExceeded { .. } => Self::TooDeep,
            ReaderError::IoError { error, .. } => error.into(),
            ReaderError::SyntaxError(error) => match error.location.line_pos {
                Some(position) => Self::DamagedAtLine(position.line + 1),
                None => Self::Damaged,
            },
            _ => Self::Damaged,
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

/// A position in a JSON document, and the findings that its strings are searched into.
pub(super) struct JsonWalker<'a> {
    parser: JsonParser<'a>,
    pub findings: &'a mut Findings,
}

impl<'a> JsonWalker<'a> {
    /// Reads the object that an input starts with. The rest of the parser's last read must be
    /// blank, and what it has not read is left in `input`.
    pub fn document(
        input: &'a mut dyn Read,
        findings: &'a mut Findings,
        read_member: impl FnMut(&mut Self, &str) -> ScanResult<()>,
    ) -> ScanResult<()> {
        let settings = ReaderSettings {
            track_path: false,
            max_nesting_depth: Some(MAX_DEPTH),
            ..Default::default()
        };
        let parser = JsonStreamReader::new_custom(input.take(u64::MAX), settings);
        let mut json = Self { parser, findings };
        if json.parser.peek()? != ValueType::Object {
            return Err(ScanError::NotPlanOrState);
        }
        json.object(read_member)?;
        json.parser.reader_mut().set_limit(0);
        json.parser.consume_trailing_whitespace()?;
        Ok(())
    }

    /// Reads an object. `read_member` gets each key, and must read its value. A value of another
    /// type is only searched.
    pub fn object(
        &mut self,
        mut read_member: impl FnMut(&mut Self, &str) -> ScanResult<()>,
    ) -> ScanResult<()> {
        if self.parser.peek()? != ValueType::Object {
            return self.search();
        }
        self.parser.begin_object()?;
        while self.parser.has_next()? {
            let key = self.key()?;
            read_member(self, &key)?;
        }
        self.parser.end_object()?;
        Ok(())
    }

    /// Reads an array. `read_item` must read one value. A value of another type is only searched.
    pub fn array(
        &mut self,
        mut read_item: impl FnMut(&mut Self) -> ScanResult<()>,
    ) -> ScanResult<()> {
        if self.parser.peek()? != ValueType::Array {
            return self.search();
        }
        self.parser.begin_array()?;
        while self.parser.has_next()? {
            read_item(self)?;
        }
        self.parser.end_array()?;
        Ok(())
    }

    /// Reads a value of any type, only to search it.
    pub fn search(&mut self) -> ScanResult<()> {
        match self.parser.peek()? {
            ValueType::Object => self.object(|json, _key| json.search()),
            ValueType::Array => self.array(Self::search),
            ValueType::String => self.findings.search(&mut self.parser.next_string_reader()?),
            _ => Ok(self.parser.skip_value()?),
        }
    }

    /// Reads a value of any type, searches it, and keeps as much of it as the limits allow.
    pub fn keep(&mut self) -> ScanResult<Value> {
        self.keep_at(0)
    }

    fn keep_at(&mut self, depth: usize) -> ScanResult<Value> {
        if depth > MAX_VALUE_DEPTH || !self.findings.facts.has_room_for(size_of::<Value>()) {
            self.search()?;
            return Ok(Value::too_large());
        }
        let value = match self.parser.peek()? {
            ValueType::Object => self.keep_object(depth)?,
            ValueType::Array => {
                let mut items: Vec<Value> = Vec::new();
                self.array(|json| {
                    let item = json.keep_at(depth + 1)?;
                    if !json.findings.facts.lacks_values {
                        items.push(item);
                    }
                    Ok(())
                })?;
                Data::List(items).into()
            }
            ValueType::String => {
                let mut contents = self.parser.next_string_reader()?;
                let start = self.findings.search_keeping(&mut contents, MAX_TEXT + 1)?;
                self.findings.facts.has_room_for(start.len().min(MAX_TEXT));
                Value::text(String::from_utf8_lossy(&start))
            }
            ValueType::Number => {
                Value::text(self.within_key_limit(JsonReader::next_number_as_string)?)
            }
            ValueType::Boolean => Value::text(self.parser.next_bool()?),
            ValueType::Null => {
                self.parser.next_null()?;
                Data::Null.into()
            }
        };
        // A value that crossed the limit may lack some of its parts.
        if self.findings.facts.lacks_values {
            return Ok(Value::too_large());
        }
        Ok(value)
    }

    fn keep_object(&mut self, depth: usize) -> ScanResult<Value> {
        let mut members: BTreeMap<String, Value> = BTreeMap::new();
        self.findings.facts.has_room_for(MAP_BYTES);
        self.object(|json, key| {
            let member = json.keep_at(depth + 1)?;
            if json.findings.facts.has_room_for(key.len()) {
                members.insert(key.to_owned(), member);
            }
            Ok(())
        })?;
        Ok(Data::Map(members).into())
    }

    /// Reads a string, and puts its start in `text`. A value of another type is only searched.
    pub fn string_into(&mut self, text: &mut String) -> ScanResult<()> {
        if self.parser.peek()? != ValueType::String {
            return self.search();
        }
        *text = self.string()?;
        Ok(())
    }

    /// Reads a `count` or `for_each` key, and puts it in `index` as an address spells it: `[0]` or
    /// `["a"]`. A value of another type is only searched.
    pub fn index_into(&mut self, index: &mut String) -> ScanResult<()> {
        let key = match self.parser.peek()? {
            ValueType::Number => self.within_key_limit(JsonReader::next_number_as_string)?,
            ValueType::String => quoted_as_in_address(self.string()?),
            _ => return self.search(),
        };
        *index = format!("[{key}]");
        Ok(())
    }

    fn string(&mut self) -> ScanResult<String> {
        let mut contents = self.parser.next_string_reader()?;
        self.findings.search_name(&mut contents)
    }

    /// Reads a key and returns only its start, since every open object has a key in memory.
    fn key(&mut self) -> ScanResult<String> {
        let key = self.within_key_limit(JsonReader::next_name_owned)?;
        self.findings.search_name(&mut key.as_bytes())
    }

    /// Reads a key or a number. The parser holds these whole, so its input is limited meanwhile.
    fn within_key_limit(
        &mut self,
        read: impl FnOnce(&mut JsonParser<'a>) -> Result<String, ReaderError>,
    ) -> ScanResult<String> {
        // With room for the quotes and the colon.
        self.parser.reader_mut().set_limit(MAX_KEY + 8);
        let result = read(&mut self.parser);
        let has_reached_limit = self.parser.reader_mut().limit() == 0;
        self.parser.reader_mut().set_limit(u64::MAX);
        match result {
            Ok(text) => Ok(text),
            Err(_) if has_reached_limit => Err(ScanError::KeyTooLong),
            Err(error) => Err(error.into()),
        }
    }
}

/// Quotes a `for_each` key as JSON does, and escapes what HCL would take for a template.
fn quoted_as_in_address(key: String) -> String {
    let quoted = serde_json::Value::String(key).to_string();
    quoted.replace("${", "$${").replace("%{", "%%{")
}
