//! Terraform's JSON syntax, read into the same tree as the native one.

use std::rc::Rc;

use json_event_parser::{JsonEvent, LowLevelJsonParser};

use super::parser::{MAX_DEPTH, Parsed, Parser, SyntaxError};
use super::place::{Place, SourceFile};
use super::syntax::{Attribute, Block, Expression, Node};

/// Reads a file, and gives each of its top-level blocks to `take`.
pub fn parse_json(file: &Rc<SourceFile>, take: &mut dyn FnMut(Block)) -> Parsed<()> {
    let mut reader = Reader {
        file,
        parser: LowLevelJsonParser::new(),
        offset: 0,
    };
    let document = reader.value(0)?.ok_or_else(|| reader.error())?;
    if !file.text[reader.offset..].trim().is_empty() {
        return Err(reader.error());
    }
    for (key, value) in members(&document) {
        blocks(key, &[], value)?.into_iter().for_each(&mut *take);
    }
    Ok(())
}

/// Reads JSON as it is: its strings are not yet templates.
struct Reader<'a> {
    file: &'a Rc<SourceFile>,
    parser: LowLevelJsonParser,
    offset: usize,
}

impl Reader<'_> {
    fn error(&self) -> SyntaxError {
        SyntaxError {
            offset: self.offset,
            expected: format!("JSON of at most {MAX_DEPTH} nested levels"),
        }
    }

    /// The next value or key. `None` at the end of an object or an array.
    fn value(&mut self, depth: usize) -> Parsed<Option<Expression>> {
        let rest = &self.file.text[self.offset..];
        let token = rest.trim_start_matches([' ', '\t', '\r', '\n', ',', ':']);
        let start = self.file.text.len() - token.len();
        let step = self.parser.parse_next(rest.as_bytes(), true);
        let (Some(Ok(event)), ..MAX_DEPTH) = (step.event, depth) else {
            self.offset = start;
            return Err(self.error());
        };
        self.offset += step.consumed_bytes;
        let node = match event {
            JsonEvent::EndObject | JsonEvent::EndArray => return Ok(None),
            JsonEvent::Null => Node::Null,
            JsonEvent::Boolean(value) => Node::Bool(value),
            JsonEvent::Number(number) => Node::Number(number.parse().ok()),
            JsonEvent::String(text) | JsonEvent::ObjectKey(text) => Node::Text(text.into_owned()),
            JsonEvent::StartArray => Node::List(self.values(depth)?),
            JsonEvent::StartObject => {
                let values = self.values(depth)?;
                let pairs = values
                    .chunks_exact(2)
                    .map(|pair| (pair[0].clone(), pair[1].clone()));
                Node::Object(pairs.collect())
            }
        };
        let place = Place {
            file: Rc::clone(self.file),
            span: start..self.offset,
        };
        Ok(Some(Expression::new(node, place)))
    }

    fn values(&mut self, depth: usize) -> Parsed<Vec<Expression>> {
        std::iter::from_fn(|| self.value(depth + 1).transpose()).collect()
    }
}

/// An object, or each object of an array: JSON repeats a block in that way.
fn objects(value: &Expression) -> &[Expression] {
    value.as_list().unwrap_or(std::slice::from_ref(value))
}

/// The members of those objects, without the comments.
fn members(value: &Expression) -> Vec<&(Expression, Expression)> {
    let mut members: Vec<&(Expression, Expression)> = Vec::new();
    for object in objects(value) {
        if let Node::Object(items) = object.node() {
            members.extend(
                items
                    .iter()
                    .filter(|(key, _)| key.as_literal() != Some("//")),
            );
        }
    }
    members
}

/// The blocks under a key. Each level of objects gives one more label.
fn blocks(key: &Expression, labels: &[&Expression], value: &Expression) -> Parsed<Vec<Block>> {
    let name = key.as_literal().unwrap_or_default();
    let label_count = match name {
        "resource" | "data" | "ephemeral" => 2,
        "provider" | "variable" | "output" | "module" | "backend" | "provisioner" | "dynamic" => 1,
        _ => 0,
    };
    let mut found: Vec<Block> = Vec::new();
    if labels.len() < label_count {
        for (label, inner) in members(value) {
            found.extend(blocks(key, &[labels, &[label]].concat(), inner)?);
        }
        return Ok(found);
    }
    for object in objects(value) {
        let mut block = Block::new(name, object.place().clone());
        block.labels = labels.iter().map(|label| label.address()).collect();
        for (key, value) in members(object) {
            add_member(&mut block, key, value)?;
        }
        found.push(block);
    }
    Ok(found)
}

/// Only a provider's schema tells a nested block from an object, and the two read alike. So a
/// member is a block only where the language itself has one.
fn add_member(block: &mut Block, key: &Expression, value: &Expression) -> Parsed<()> {
    let name = key.as_literal().unwrap_or_default();
    let has_dynamic_block = members(value)
        .iter()
        .any(|(key, _)| key.as_literal() == Some("dynamic"));
    let value = match (block.name.as_str(), name) {
        ("variable", "type") => read_string(value, |parser| parser.expression())?,
        ("variable", _) => value.clone(),
        ("locals" | "module" | "output", _) => with_templates(value)?,
        (_, "dynamic" | "provisioner") | ("terraform", _) | ("dynamic", "content") => {
            block.blocks.extend(blocks(key, &[], value)?);
            return Ok(());
        }
        _ if has_dynamic_block => {
            block.blocks.extend(blocks(key, &[], value)?);
            return Ok(());
        }
        _ => with_templates(value)?,
    };
    block.attributes.push(Attribute {
        name: name.to_owned(),
        value,
        place: key.place().clone(),
    });
    Ok(())
}

fn with_templates(value: &Expression) -> Parsed<Expression> {
    let node = match value.node() {
        Node::List(items) => Node::List(items.iter().map(with_templates).collect::<Parsed<_>>()?),
        Node::Object(items) => {
            let item = |(key, value): &(_, _)| Ok((with_templates(key)?, with_templates(value)?));
            Node::Object(items.iter().map(item).collect::<Parsed<_>>()?)
        }
        _ => return read_string(value, |parser| parser.bare_template()),
    };
    Ok(Expression::new(node, value.place().clone()))
}

/// Reads the native syntax inside a string. Any other value stays as it is.
fn read_string(
    value: &Expression,
    read: fn(&mut Parser) -> Parsed<Expression>,
) -> Parsed<Expression> {
    let Some(text) = value.as_literal() else {
        return Ok(value.clone());
    };
    let mut parser = Parser::new(&value.place().file, text);
    parser.fixed_span = Some(value.place().span.clone());
    read(&mut parser)
}
