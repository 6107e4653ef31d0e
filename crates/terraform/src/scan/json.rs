//! Walking JSON as a stream. Every key and string is searched, whichever way it is read.

use std::collections::BTreeMap;
use std::io::Read;

use encoding_rs_io::DecodeReaderBytesBuilder;
use json_event_parser::{JsonEvent, LowLevelJsonParser};

use super::error::{ScanError, ScanResult};
use super::findings::Findings;
use super::limits::{MAP_BYTES, MAX_DEPTH, MAX_NAME, MAX_VALUE_DEPTH};
use crate::analysis::{Collection, Data, MAX_TEXT, Value};

/// UTF-8 from UTF-8, or from UTF-16 with a BOM, which is what PowerShell's `>` writes. A stray
/// byte becomes U+FFFD. It cannot hide a token, because tokens are ASCII.
pub(super) fn decoded(input: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new()
        .encoding(Some(encoding_rs::UTF_8))
        .bom_override(true)
        .build(input)
}

/// How many bytes are read at a time, unless one string is longer.
const CHUNK: usize = 64 * 1024;

/// What comes next in a document. The text of a key or a scalar is in [`JsonWalker::text`].
#[derive(Clone, Copy, PartialEq, Eq)]
enum Next {
    Object,
    Array,
    End,
    Key,
    String,
    Number,
    Bool,
    Null,
}

/// What was read past the end of a document.
pub(super) struct Remainder {
    pub bytes: Vec<u8>,
    /// The line on which the document ends.
    pub line: u64,
}

/// A position in a JSON document, and the findings that its strings are searched into.
pub(super) struct JsonWalker<'a> {
    input: &'a mut dyn Read,
    parser: LowLevelJsonParser,
    buffer: Vec<u8>,
    /// How much of the buffer has been parsed.
    parsed: usize,
    /// The line on which the buffer starts.
    line: u64,
    is_at_end: bool,
    depth: u32,
    peeked: Option<Next>,
    /// The last key or scalar. Of a long one, just too much to be kept as a value.
    text: String,
    pub findings: &'a mut Findings,
}

impl<'a> JsonWalker<'a> {
    /// Reads the object that an input starts with.
    pub fn document(
        input: &'a mut dyn Read,
        findings: &'a mut Findings,
        read_member: impl FnMut(&mut Self, &str) -> ScanResult<()>,
    ) -> ScanResult<Remainder> {
        let mut json = Self {
            input,
            parser: LowLevelJsonParser::new(),
            buffer: Vec::new(),
            parsed: 0,
            line: 1,
            is_at_end: false,
            depth: 0,
            peeked: None,
            text: String::new(),
            findings,
        };
        if json.peek()? != Next::Object {
            return Err(ScanError::NotPlanOrState);
        }
        json.object(read_member)?;
        json.drop_parsed();
        Ok(Remainder {
            bytes: json.buffer,
            line: json.line,
        })
    }

    /// Reads an object. `read_member` gets each key, and must read its value. A value of another
    /// type is only searched.
    pub fn object(
        &mut self,
        mut read_member: impl FnMut(&mut Self, &str) -> ScanResult<()>,
    ) -> ScanResult<()> {
        if self.peek()? != Next::Object {
            return self.search();
        }
        self.take()?;
        let mut key = String::new();
        while self.take()? == Next::Key {
            self.name_into(&mut key);
            read_member(self, &key)?;
        }
        Ok(())
    }

    /// Reads an array. `read_item` must read one value. A value of another type is only searched.
    pub fn array(
        &mut self,
        mut read_item: impl FnMut(&mut Self) -> ScanResult<()>,
    ) -> ScanResult<()> {
        if self.peek()? != Next::Array {
            return self.search();
        }
        self.take()?;
        while self.peek()? != Next::End {
            read_item(self)?;
        }
        self.take().map(drop)
    }

    /// Reads a value of any type, only to search it.
    pub fn search(&mut self) -> ScanResult<()> {
        if matches!(self.take()?, Next::Object | Next::Array) {
            let inside = self.depth;
            while self.depth >= inside {
                self.parse_next()?;
            }
        }
        Ok(())
    }

    fn peek(&mut self) -> ScanResult<Next> {
        let next = self.take()?;
        self.peeked = Some(next);
        Ok(next)
    }

    fn take(&mut self) -> ScanResult<Next> {
        match self.peeked.take() {
            Some(next) => Ok(next),
            None => self.parse_next(),
        }
    }

    /// Parses one event, and searches its text.
    fn parse_next(&mut self) -> ScanResult<Next> {
        let event = loop {
            let step = self
                .parser
                .parse_next(&self.buffer[self.parsed..], self.is_at_end);
            self.parsed += step.consumed_bytes;
            match step.event {
                Some(Ok(event)) => break event,
                Some(Err(error)) => {
                    return Err(ScanError::DamagedAtLine(error.location().start.line + 1));
                }
                None if self.is_at_end => return Err(ScanError::Damaged),
                None => {}
            }
            drop(step);
            self.read_more()?;
        };
        let (next, text) = match &event {
            JsonEvent::StartObject => (Next::Object, ""),
            JsonEvent::StartArray => (Next::Array, ""),
            JsonEvent::EndObject | JsonEvent::EndArray => (Next::End, ""),
            JsonEvent::ObjectKey(key) => (Next::Key, &**key),
            JsonEvent::String(text) => (Next::String, &**text),
            JsonEvent::Number(number) => (Next::Number, &**number),
            JsonEvent::Boolean(true) => (Next::Bool, "true"),
            JsonEvent::Boolean(false) => (Next::Bool, "false"),
            JsonEvent::Null => (Next::Null, ""),
        };
        match next {
            Next::Object | Next::Array if self.depth == MAX_DEPTH => {
                return Err(ScanError::TooDeep);
            }
            Next::Object | Next::Array => self.depth += 1,
            Next::End => self.depth -= 1,
            _ => {}
        }
        self.findings.search_bytes(text.as_bytes());
        self.text.clear();
        self.text
            .push_str(&text[..text.ceil_char_boundary(MAX_TEXT + 1)]);
        Ok(next)
    }

    /// The parser starts an unfinished string again, so what is held of one at least doubles.
    fn read_more(&mut self) -> ScanResult<()> {
        self.drop_parsed();
        let wanted = CHUNK.max(self.buffer.len());
        let count = self
            .input
            .take(wanted as u64)
            .read_to_end(&mut self.buffer)?;
        self.is_at_end = count < wanted;
        Ok(())
    }

    fn drop_parsed(&mut self) {
        self.line += memchr::memchr_iter(b'\n', &self.buffer[..self.parsed]).count() as u64;
        self.buffer.drain(..self.parsed);
        self.parsed = 0;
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
        let value = match self.peek()? {
            Next::Object => self.keep_object(depth)?,
            Next::Array => {
                let mut items: Vec<Value> = Vec::new();
                self.array(|json| {
                    let item = json.keep_at(depth + 1)?;
                    if !json.findings.facts.values.is_partial {
                        items.push(item);
                    }
                    Ok(())
                })?;
                Data::List(Collection::Either, items.into()).into()
            }
            Next::Null => {
                self.take()?;
                Data::Null.into()
            }
            scalar => {
                self.take()?;
                self.findings.facts.has_room_for(self.text.len());
                match scalar {
                    Next::Bool => Data::Bool(self.text == "true").into(),
                    Next::Number => Value::number(&self.text),
                    _ => Value::text(&self.text),
                }
            }
        };
        // A value that crossed the limit may lack some of its parts.
        if self.findings.facts.values.is_partial {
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
        Ok(Value::map(members))
    }

    /// Reads a string, and puts its start in `text`. A value of another type is only searched.
    pub fn string_into(&mut self, text: &mut String) -> ScanResult<()> {
        if self.peek()? != Next::String {
            return self.search();
        }
        self.take()?;
        self.name_into(text);
        Ok(())
    }

    /// Reads a `count` or `for_each` key, and puts it in `index` as an address spells it: `[0]` or
    /// `["a"]`. A value of another type is only searched.
    pub fn index_into(&mut self, index: &mut String) -> ScanResult<()> {
        let mut key = String::new();
        let next = self.peek()?;
        self.name_into(&mut key);
        match next {
            Next::Number => *index = format!("[{key}]"),
            Next::String => *index = format!("[{}]", quoted_as_in_address(key)),
            _ => {}
        }
        self.search()
    }

    /// Puts the start of the last key or string in `name`. Every open object has a key in memory,
    /// so a name has only as much as an address can use.
    fn name_into(&self, name: &mut String) {
        name.clear();
        name.push_str(&self.text[..self.text.floor_char_boundary(MAX_NAME)]);
    }
}

/// Quotes a `for_each` key as JSON does, and escapes what HCL would take for a template.
fn quoted_as_in_address(key: String) -> String {
    let quoted = serde_json::Value::String(key).to_string();
    quoted.replace("${", "$${").replace("%{", "%%{")
}
