//! Finding one's way in a document, through its aliases and merge keys.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use serde_json::Value;

use super::document::{Shape, Stored};
use super::{Document, ParseError, emit};

const MERGE_KEY: &str = "<<";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub(super) usize);

#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub(super) document: &'a Document,
    pub id: NodeId,
}

impl<'a> Node<'a> {
    /// The value of a key, at the place where it is written, which several keys may share.
    pub fn get(self, key: &str) -> Option<Self> {
        self.entries()
            .into_iter()
            .find(|(name, _)| *name == key)
            .map(|(_, value)| value)
    }

    pub fn text(self, key: &str) -> Option<&'a str> {
        self.get(key)?.scalar()?.as_str()
    }

    /// A map's own entries, and then those that it inherits. Empty for anything else.
    pub fn entries(self) -> Vec<(&'a str, Self)> {
        let own = self.pairs().filter(|(key, _)| !key.is_merge_key());
        let mut entries: Vec<_> = own
            .map(|(key, value)| (key.as_key(), value.resolved()))
            .collect();
        let inherited: Vec<_> = self
            .merge_sources()
            .into_iter()
            .flat_map(|map| map.resolved().entries())
            .collect();
        if !inherited.is_empty() {
            let mut seen: HashSet<&str> = entries.iter().map(|(key, _)| *key).collect();
            entries.extend(inherited.into_iter().filter(|(key, _)| seen.insert(key)));
        }
        entries
    }

    /// A list's items. Empty for anything else.
    pub fn items(self) -> impl Iterator<Item = Self> {
        self.written_items().map(Self::resolved)
    }

    pub fn scalar(self) -> Option<&'a Value> {
        if let Shape::Scalar(value) = &self.stored().shape {
            Some(value)
        } else {
            None
        }
    }

    pub fn is_null(self) -> bool {
        self.scalar().is_some_and(Value::is_null)
    }

    pub fn is_map(self) -> bool {
        matches!(self.stored().shape, Shape::Map(_))
    }

    pub fn is_list(self) -> bool {
        matches!(self.stored().shape, Shape::List(_))
    }

    pub fn is_anchored(self) -> bool {
        self.stored().is_anchored
    }

    pub fn value(self) -> Value {
        self.value_with(&HashMap::new())
    }

    /// The data, as it would be if these nodes held other values.
    pub fn value_with(self, changed: &HashMap<NodeId, Value>) -> Value {
        match (changed.get(&self.id), &self.stored().shape) {
            (Some(value), _) | (None, Shape::Scalar(value)) => value.clone(),
            (None, Shape::Alias(_)) => self.resolved().value_with(changed),
            (None, Shape::List(_)) => self.items().map(|item| item.value_with(changed)).collect(),
            (None, Shape::Map(_)) => self
                .entries()
                .into_iter()
                .map(|(key, value)| (key, value.value_with(changed)))
                .collect(),
        }
    }

    /// Adds up how often each node is reached from here.
    pub fn count_uses(self, uses: &mut HashMap<NodeId, usize>) {
        *uses.entry(self.id).or_default() += 1;
        self.items()
            .chain(self.entries().into_iter().map(|(_, value)| value))
            .for_each(|node| node.count_uses(uses));
    }

    pub fn span(self) -> Range<usize> {
        self.stored().span.clone()
    }

    /// How it is written, if that is not how we would write it.
    pub fn unusual_spelling(self) -> Option<&'a str> {
        Some(self.source())
            .filter(|source| *source != emit::inline(&self.value(), self.is_in_flow()))
    }

    pub fn flaw(self, problem: &'static str) -> ParseError {
        ParseError {
            line: self.document.line_at(self.span().start),
            problem,
        }
    }

    /// A map's keys and values as they are written. Empty for anything else.
    pub fn pairs(self) -> impl Iterator<Item = (Self, Self)> {
        let children = if let Shape::Map(children) = &self.stored().shape {
            &children[..]
        } else {
            &[]
        };
        children
            .chunks_exact(2)
            .map(move |pair| (self.document.node(pair[0]), self.document.node(pair[1])))
    }

    pub(super) fn written_items(self) -> impl Iterator<Item = Self> {
        let children = if let Shape::List(children) = &self.stored().shape {
            &children[..]
        } else {
            &[]
        };
        children.iter().map(move |&id| self.document.node(id))
    }

    /// The maps, or aliases of maps, that a merge key names. The first one wins.
    pub(super) fn merge_sources(self) -> Vec<Self> {
        match self.pairs().find(|(key, _)| key.is_merge_key()) {
            Some((_, list)) if list.is_list() => list.written_items().collect(),
            found => found.map(|(_, map)| map).into_iter().collect(),
        }
    }

    pub(super) fn is_merge_key(self) -> bool {
        self.source() == MERGE_KEY
    }

    pub(super) fn as_key(self) -> &'a str {
        let node = self.resolved();
        node.scalar()
            .and_then(Value::as_str)
            .unwrap_or(node.source())
    }

    pub(super) fn resolved(self) -> Self {
        if let Shape::Alias(target) = self.stored().shape {
            self.document.node(target)
        } else {
            self
        }
    }

    pub(super) fn parent(self) -> Option<Self> {
        self.stored().parent.map(|id| self.document.node(id))
    }

    pub(super) fn is_in_flow(self) -> bool {
        self.document.is_json || self.parent().is_some_and(|parent| parent.stored().is_flow)
    }

    pub(super) fn source(self) -> &'a str {
        &self.document.text()[self.span()]
    }

    pub(super) fn stored(self) -> &'a Stored {
        &self.document.nodes[self.id.0]
    }
}
