//! A text parsed into nodes that know where they are in it.

use std::collections::HashSet;
use std::ops::Range;

use serde_json::Value;

use super::{Node, NodeId, builder, count_work};

/// The first document of a text, which is all that Kubernetes clients read. Has no `Debug`: it may hold secrets.
pub struct Document {
    text: String,
    /// In the order of the text, so the root is first.
    pub(super) nodes: Vec<Stored>,
    line_starts: Vec<usize>,
    /// Where any further document starts.
    pub end: usize,
    pub is_json: bool,
}

pub(super) struct Stored {
    pub shape: Shape,
    /// Without any anchor or tag, and without the comments and blank lines that follow.
    pub span: Range<usize>,
    pub parent: Option<NodeId>,
    pub is_flow: bool,
    pub is_anchored: bool,
    /// How many values, and how many levels, it has with its aliases expanded.
    pub size: usize,
    pub depth: usize,
}

pub(super) enum Shape {
    Scalar(Value),
    Alias(NodeId),
    List(Vec<NodeId>),
    /// Keys and values in turn.
    Map(Vec<NodeId>),
}

/// Why a text cannot be read. It never quotes the text.
#[derive(Debug, PartialEq, Eq)]
pub struct ParseError {
    pub line: usize,
    pub problem: &'static str,
}

impl Document {
    pub fn parse(text: String) -> Result<Self, ParseError> {
        count_work(text.len());
        let (nodes, end) = builder::build(&text)?;
        let breaks = text
            .match_indices(['\n', '\r'])
            .filter(|(at, _)| !text[*at..].starts_with("\r\n"));
        let line_starts = std::iter::once(0)
            .chain(breaks.map(|(at, _)| at + 1))
            .collect();
        let is_json =
            nodes[0].is_flow && serde_json::from_str::<serde::de::IgnoredAny>(&text).is_ok();
        let document = Self {
            text,
            nodes,
            line_starts,
            end,
            is_json,
        };
        let flaw = document.nodes().find_map(map_flaw);
        flaw.map_or(Ok(document), Err)
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn root(&self) -> Node<'_> {
        self.node(NodeId(0))
    }

    pub fn nodes(&self) -> impl Iterator<Item = Node<'_>> {
        (0..self.nodes.len()).map(|index| self.node(NodeId(index)))
    }

    pub(super) fn node(&self, id: NodeId) -> Node<'_> {
        count_work(1);
        Node { document: self, id }
    }

    /// Counted from 1.
    pub(super) fn line_at(&self, at: usize) -> usize {
        self.line_starts.partition_point(|&start| start <= at)
    }

    /// With its line end.
    pub(super) fn line(&self, number: usize) -> Range<usize> {
        self.line_starts[number - 1]
            ..self
                .line_starts
                .get(number)
                .copied()
                .unwrap_or(self.text.len())
    }
}

/// What the parser lets through, but clients refuse or disagree on.
fn map_flaw(map: Node) -> Option<ParseError> {
    let mut seen = HashSet::new();
    let repeated = map
        .pairs()
        .map(|(key, _)| key)
        .find(|key| !seen.insert(key.as_key()));
    let unmergeable = map
        .merge_sources()
        .into_iter()
        .find(|source| !source.resolved().is_map());
    (repeated.map(|key| key.flaw("this key is given twice")))
        .or(unmergeable.map(|source| source.flaw("only maps can be merged with <<")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flaw_has_its_line() {
        let levels = (1..12)
            .map(|level| format!("- &a{level} [{}]\n", format!("*a{},", level - 1).repeat(9)));
        let chain = (1..99).map(|level| format!("- &a{level} [*a{}]\n", level - 1));
        for (text, line, words) in [
            ("a: b\nc: [d\n  e: f: g\n".to_owned(), 3, "not valid"),
            ("a: b\nc: d\n'a': e\n".to_owned(), 3, "twice"),
            ("a: b\n<<: c\n".to_owned(), 2, "only maps"),
            ("a: b\nc: &c [*c]\n".to_owned(), 2, "its own anchor"),
            (
                format!("- &a0 x\n{}", String::from_iter(levels)),
                8,
                "4 million",
            ),
            (
                format!("- &a0 x\n{}", String::from_iter(chain)),
                64,
                "64 levels",
            ),
        ] {
            let flaw = Document::parse(text).err().unwrap();
            assert!(
                flaw.line == line && flaw.problem.contains(words),
                "{flaw:?}"
            );
        }
    }

    #[test]
    fn json_escapes_are_read() {
        let document = Document::parse(r#"{"a":"\ud83d\ude00\/\u00e9"}"#.to_owned()).unwrap();
        assert_eq!(document.root().text("a"), Some("😀/é"));
    }
}
