//! From the parser's events to nodes, within the limits.

use std::collections::HashMap;
use std::ops::Range;

use granit_parser::{Event, Options, Parser, ScalarStyle, StructureStyle};
use serde_json::Value;

use super::document::{Shape, Stored};
use super::{MAX_VALUES, NodeId, ParseError};

const DEEPEST: usize = 64;
/// Text counts towards [`MAX_VALUES`] too, or aliases of one long scalar could fill the memory.
const BYTES_PER_VALUE: usize = 64;

/// The nodes of the first document, and where any further one starts.
pub(super) fn build(text: &str) -> Result<(Vec<Stored>, usize), ParseError> {
    Builder {
        text,
        ..Builder::default()
    }
    .build()
}

#[derive(Default)]
struct Builder<'a> {
    text: &'a str,
    nodes: Vec<Stored>,
    /// The collections being read, each with its anchor's number.
    open: Vec<(NodeId, usize)>,
    anchors: HashMap<usize, NodeId>,
    /// The end of the last token.
    cursor: usize,
}

impl Builder<'_> {
    fn build(mut self) -> Result<(Vec<Stored>, usize), ParseError> {
        let mut options = Options::default();
        options.set_emit_comments(false);
        let mut end = self.text.len();
        for parsed in Parser::new_from_str_with_options(self.text, options) {
            let (event, span) = parsed.map_err(|error| ParseError {
                line: error.marker().line(),
                problem: "this is not valid YAML",
            })?;
            let range = span.byte_range().unwrap_or_default();
            if matches!(event, Event::DocumentEnd { .. }) {
                let rest = &self.text[self.cursor..];
                end = ["\n---", "\n..."]
                    .iter()
                    .filter_map(|mark| rest.find(mark))
                    .min()
                    .map_or(end, |at| self.cursor + at + 1);
                break;
            }
            self.take(event, range).map_err(|problem| ParseError {
                line: span.start.line(),
                problem,
            })?;
        }
        if self.nodes.is_empty() {
            self.push(Shape::Scalar(Value::Null), end..end, 0);
        }
        Ok((self.nodes, end))
    }

    fn take(&mut self, event: Event, span: Range<usize>) -> Result<(), &'static str> {
        match event {
            Event::Scalar {
                value,
                style,
                anchor_id,
                tag,
                ..
            } => {
                let size = 1 + value.len() / BYTES_PER_VALUE;
                let value = if style.is_plain() && tag.is_none() {
                    plain_value(&value)
                } else {
                    value.into()
                };
                let id = self.push(
                    Shape::Scalar(value),
                    self.scalar_span(style, span),
                    anchor_id,
                );
                self.nodes[id.0].size = size;
                self.close(id, anchor_id)
            }
            Event::Alias { anchor_id, .. } => {
                let target = *self
                    .anchors
                    .get(&anchor_id)
                    .ok_or("this alias is inside its own anchor")?;
                let id = self.push(Shape::Alias(target), span, 0);
                (self.nodes[id.0].size, self.nodes[id.0].depth) =
                    (self.nodes[target.0].size, self.nodes[target.0].depth);
                self.close(id, 0)
            }
            Event::SequenceStart {
                style, anchor_id, ..
            }
            | Event::MappingStart {
                style, anchor_id, ..
            } => {
                let is_list = matches!(event, Event::SequenceStart { .. });
                let id = self.push(
                    if is_list {
                        Shape::List(vec![])
                    } else {
                        Shape::Map(vec![])
                    },
                    span,
                    anchor_id,
                );
                self.nodes[id.0].is_flow = style == StructureStyle::Flow;
                self.open.push((id, anchor_id));
                Ok(())
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let (id, anchor) = self.open.pop().ok_or("this is not valid YAML")?;
                let node = &mut self.nodes[id.0];
                node.span.end = if node.is_flow && !span.is_empty() {
                    span.end
                } else {
                    self.cursor
                };
                self.close(id, anchor)
            }
            _ => Ok(()),
        }
    }

    fn push(&mut self, shape: Shape, span: Range<usize>, anchor: usize) -> NodeId {
        let parent = self.open.last().map(|(id, _)| *id);
        self.nodes.push(Stored {
            shape,
            span,
            parent,
            is_flow: false,
            is_anchored: anchor != 0,
            size: 1,
            depth: 1,
        });
        NodeId(self.nodes.len() - 1)
    }

    fn close(&mut self, id: NodeId, anchor: usize) -> Result<(), &'static str> {
        let Stored {
            size,
            depth,
            parent,
            ref span,
            ..
        } = self.nodes[id.0];
        self.cursor = span.end;
        if anchor != 0 {
            self.anchors.insert(anchor, id);
        }
        let Some(parent) = parent.map(|parent| &mut self.nodes[parent.0]) else {
            return Ok(());
        };
        if let Shape::List(children) | Shape::Map(children) = &mut parent.shape {
            children.push(id);
        }
        (parent.size, parent.depth) = (parent.size + size, parent.depth.max(depth + 1));
        match (parent.size > MAX_VALUES, parent.depth > DEEPEST) {
            (true, _) => {
                Err("with its aliases expanded, the file is over the limit of 4 million values")
            }
            (_, true) => Err("this is nested past the limit of 64 levels"),
            _ => Ok(()),
        }
    }

    /// The parser puts a missing value before its colon, and gives a block scalar its body but not its header.
    fn scalar_span(&self, style: ScalarStyle, span: Range<usize>) -> Range<usize> {
        if style.is_omitted() && self.text[span.start..].starts_with(':') {
            return span.start + 1..span.start + 1;
        }
        if !style.is_literal() && !style.is_folded() {
            return span;
        }
        let mut is_comment = false;
        let header = self.text[self.cursor..span.end].find(|c| {
            is_comment = c == '#' || (is_comment && c != '\n' && c != '\r');
            !is_comment && (c == '|' || c == '>')
        });
        let start = header.map_or(span.start, |at| self.cursor + at);
        let whole = self.text[start..span.end].trim_end_matches(' ');
        let keeps_blank_lines = whole
            .split_whitespace()
            .next()
            .is_some_and(|header| header.contains('+'));
        let kept = match keeps_blank_lines {
            true => whole
                .strip_suffix("\r\n")
                .or(whole.strip_suffix(['\n', '\r']))
                .unwrap_or(whole),
            false => whole.trim_end_matches([' ', '\n', '\r']),
        };
        start..start + kept.len()
    }
}

fn plain_value(text: &str) -> Value {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "true" | "True" | "TRUE" => Value::Bool(true),
        "false" | "False" | "FALSE" => Value::Bool(false),
        _ => text.parse().map_or_else(|_| text.into(), Value::Number),
    }
}
