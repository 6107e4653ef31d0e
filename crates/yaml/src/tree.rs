//! How a parsed text is kept in memory.
//!
//! A large kubeconfig has a million nodes, so a node is small: its offsets have 32 bits, most
//! scalars point into the text, and a collection has no list of its children.

use std::cell::OnceCell;
use std::ops::Range;

use ekstoken_base::lines::Lines;

/// A node's place among those of its document.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(u32);

impl NodeId {
    pub(super) const ROOT: Self = Self(0);

    pub(super) fn new(index: usize) -> Self {
        Self(index as u32)
    }

    pub(super) fn index(self) -> usize {
        self.0 as usize
    }

    pub(super) fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

/// A text and the nodes of its first document.
pub struct Tree {
    pub text: String,
    /// In the order of the text. The root is first, and a node's descendants follow it.
    pub nodes: Vec<NodeData>,
    /// The values of the [`Shape::Decoded`] nodes.
    pub decoded: Vec<Box<str>>,
    /// The offset at which the first document ends.
    pub end: usize,
    pub is_json: bool,
    /// Built on first use, since only edits and errors need it.
    pub lines: OnceCell<Lines>,
}

impl Tree {
    pub fn lines(&self) -> &Lines {
        self.lines.get_or_init(|| Lines::of(&self.text))
    }
}

pub struct NodeData {
    pub shape: Shape,
    /// The node's text, without its anchor or tag, and without the comments that follow it.
    pub span: Range<u32>,
    /// The root is its own parent.
    pub parent: NodeId,
    /// The first node that is not one of its descendants.
    pub after: NodeId,
    /// Whether it is a collection in flow style, written with brackets or braces.
    pub is_flow: bool,
    pub is_anchored: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Null,
    Bool(bool),
    Number,
    /// A string that is exactly its text.
    Plain,
    /// A string that is its text without the two quotes.
    Quoted,
    /// Any other string, such as one with escapes. Its value is in [`Tree::decoded`].
    Decoded(u32),
    Alias(NodeId),
    List,
    /// Its children are keys and values in turn.
    Map,
}
