//! Building a tree from the parser's events, within the limits on size and depth.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::ops::Range;

use granit_parser::{Event, Options, Parser, StructureStyle};
use serde::de::IgnoredAny;

use crate::document::ParseError;
use crate::scalar::Scalar;
use crate::tree::{NodeData, NodeId, Shape, Tree};

/// The most values in a document, with its aliases expanded. A context takes about 45.
const MAX_VALUES: usize = 4_000_000;
const MAX_DEPTH: usize = 64;
/// Text counts towards [`MAX_VALUES`] too, or aliases of one long scalar could fill the memory.
const BYTES_PER_VALUE: usize = 64;
/// The parser's anchor number for a node that has none.
const NO_ANCHOR: usize = 0;
const TOO_MANY_VALUES: &str =
    "with its aliases expanded, the file is over the limit of 4 million values";
const TOO_DEEP: &str = "this is nested past the limit of 64 levels";
const NOT_YAML: &str = "this is not valid YAML";

/// The outcome of reading one event. The error is the problem to report at the event's line.
type EventResult = Result<(), &'static str>;

/// Parses the first document of a text.
pub fn build(text: String) -> Result<Tree, ParseError> {
    if u32::try_from(text.len()).is_err() {
        return Err(ParseError {
            line: 1,
            problem: "the text is over the limit of 4 GiB",
        });
    }
    let mut builder = Builder {
        text: &text,
        ..Builder::default()
    };
    let end = builder.read_first_document()?;
    if builder.nodes.is_empty() {
        builder.push(Shape::Null, end..end, NO_ANCHOR);
    }

    let Builder { nodes, decoded, .. } = builder;
    let is_json = nodes[0].is_flow && serde_json::from_str::<IgnoredAny>(&text).is_ok();
    Ok(Tree {
        text,
        nodes,
        decoded,
        end,
        is_json,
        lines: OnceCell::new(),
    })
}

#[derive(Default)]
struct Builder<'a> {
    text: &'a str,
    nodes: Vec<NodeData>,
    decoded: Vec<Box<str>>,
    /// The collections that have started and not ended, outermost first.
    open: Vec<MeasuredNode>,
    /// The complete nodes that have an anchor, by the anchor's number.
    anchors: HashMap<usize, MeasuredNode>,
    /// The offset at which the last complete node ends.
    cursor: usize,
}

/// A node, with how many values and levels it has when its aliases are expanded.
#[derive(Clone, Copy)]
struct MeasuredNode {
    id: NodeId,
    anchor: usize,
    values: usize,
    depth: usize,
}

impl Builder<'_> {
    /// Returns the offset at which the document ends.
    fn read_first_document(&mut self) -> Result<usize, ParseError> {
        let mut options = Options::default();
        options.set_emit_comments(false);
        for parsed in Parser::new_from_str_with_options(self.text, options) {
            let (event, span) = parsed.map_err(|error| ParseError {
                line: error.marker().line(),
                problem: NOT_YAML,
            })?;
            if matches!(event, Event::DocumentEnd { .. }) {
                return Ok(self.next_content());
            }
            let range = span.byte_range().unwrap_or_default();
            self.read_event(event, range)
                .map_err(|problem| ParseError {
                    line: span.start.line(),
                    problem,
                })?;
        }
        Ok(self.text.len())
    }

    /// The offset of the first thing after the last node that is neither space nor a comment.
    ///
    /// That is usually `---` or the end of the text. But a document also ends at a line that is
    /// indented less than its root, or at the root's closing bracket.
    fn next_content(&self) -> usize {
        let mut offset = self.cursor;
        for line in self.text[self.cursor..].split_inclusive(['\n', '\r']) {
            let content = line.trim_start();
            if !content.is_empty() && !content.starts_with('#') {
                return offset + line.len() - content.len();
            }
            offset += line.len();
        }
        offset
    }

    fn read_event(&mut self, event: Event, span: Range<usize>) -> EventResult {
        // A collection counts towards its parent only when it ends, which may be much later.
        if self.nodes.len() > MAX_VALUES {
            return Err(TOO_MANY_VALUES);
        }
        if self.open.len() > MAX_DEPTH {
            return Err(TOO_DEEP);
        }
        match event {
            Event::Scalar {
                value,
                style,
                anchor_id,
                tag,
                ..
            } => {
                let scalar = Scalar::new(value, style, tag.as_deref());
                self.add_scalar(&scalar, span, anchor_id)
            }
            Event::Alias { anchor_id, .. } => self.add_alias(anchor_id, span),
            Event::SequenceStart {
                style, anchor_id, ..
            } => self.start_collection(Shape::List, style, span, anchor_id),
            Event::MappingStart {
                style, anchor_id, ..
            } => self.start_collection(Shape::Map, style, span, anchor_id),
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => self.end_collection(span),
            _ => Ok(()),
        }
    }

    fn add_scalar(&mut self, scalar: &Scalar, span: Range<usize>, anchor: usize) -> EventResult {
        let span = scalar.span(self.text, self.cursor, span);
        let shape = match scalar.shape_in_place(&self.text[span.clone()]) {
            Some(shape) => shape,
            None => {
                let index = self.decoded.len() as u32;
                self.decoded.push(scalar.value().into());
                Shape::Decoded(index)
            }
        };
        let mut node = self.push(shape, span, anchor);
        node.values += scalar.value().len() / BYTES_PER_VALUE;
        self.complete(node)
    }

    fn add_alias(&mut self, anchor: usize, span: Range<usize>) -> EventResult {
        let Some(&target) = self.anchors.get(&anchor) else {
            return Err("this alias is inside its own anchor");
        };
        let mut node = self.push(Shape::Alias(target.id), span, NO_ANCHOR);
        node.values = target.values;
        node.depth = target.depth;
        self.complete(node)
    }

    fn start_collection(
        &mut self,
        shape: Shape,
        style: StructureStyle,
        span: Range<usize>,
        anchor: usize,
    ) -> EventResult {
        let node = self.push(shape, span, anchor);
        self.nodes[node.id.index()].is_flow = style == StructureStyle::Flow;
        self.open.push(node);
        Ok(())
    }

    /// A collection ends at its closing bracket, or else where its last child does.
    fn end_collection(&mut self, bracket: Range<usize>) -> EventResult {
        let node = self.open.pop().ok_or(NOT_YAML)?;
        let after = NodeId::new(self.nodes.len());
        let data = &mut self.nodes[node.id.index()];
        let has_bracket = data.is_flow && !bracket.is_empty();
        let end = if has_bracket {
            bracket.end
        } else {
            self.cursor
        };
        data.span.end = end as u32;
        data.after = after;
        self.complete(node)
    }

    /// Adds a node to the innermost open collection.
    fn push(&mut self, shape: Shape, span: Range<usize>, anchor: usize) -> MeasuredNode {
        let id = NodeId::new(self.nodes.len());
        self.nodes.push(NodeData {
            shape,
            span: span.start as u32..span.end as u32,
            parent: self.open.last().map_or(NodeId::ROOT, |parent| parent.id),
            after: id.next(),
            is_flow: false,
            is_anchored: anchor != NO_ANCHOR,
        });
        MeasuredNode {
            id,
            anchor,
            values: 1,
            depth: 1,
        }
    }

    /// Lets aliases refer to a node, and counts it towards its parent's limits.
    fn complete(&mut self, node: MeasuredNode) -> EventResult {
        self.cursor = self.nodes[node.id.index()].span.end as usize;
        if node.anchor != NO_ANCHOR {
            self.anchors.insert(node.anchor, node);
        }
        let Some(parent) = self.open.last_mut() else {
            return Ok(());
        };
        parent.values += node.values;
        parent.depth = parent.depth.max(node.depth + 1);
        if parent.values > MAX_VALUES {
            return Err(TOO_MANY_VALUES);
        }
        if parent.depth > MAX_DEPTH {
            return Err(TOO_DEEP);
        }
        Ok(())
    }
}
