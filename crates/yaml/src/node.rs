//! Walking a document, through its aliases and merge keys.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use serde_json::{Map, Value};

use crate::document::ParseError;
use crate::emit::{self, Style};
use crate::scalar;
use crate::tree::{NodeData, NodeId, Shape, Tree};

const MERGE_KEY: &str = "<<";

/// A scalar, a list, a map or an alias, at its place in a document.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    tree: &'a Tree,
    pub id: NodeId,
}

/// The data, as a client sees it: aliases are followed and merge keys are applied.
impl<'a> Node<'a> {
    /// The value of a key. Through an alias, several keys may lead to the same node.
    pub fn get(self, key: &str) -> Option<Self> {
        let (_, value) = self.entries().into_iter().find(|(name, _)| *name == key)?;
        Some(value)
    }

    /// The value of a key, if it is a string.
    pub fn get_str(self, key: &str) -> Option<&'a str> {
        self.get(key)?.as_str()
    }

    /// A map's own entries, and then those that it inherits. Empty for anything but a map.
    ///
    /// kubectl applies keys and merges in the order of the text. So a merge beats a key that is
    /// written above it, although YAML's specification says otherwise.
    pub fn entries(self) -> Vec<(&'a str, Self)> {
        let mut entries = Vec::new();
        let mut own_keys = Vec::new();
        for (key, value) in self.written_pairs() {
            if !key.is_merge_key() {
                entries.push((key.as_key(), value.resolved()));
                own_keys.push(key.id);
            }
        }
        let sources = self.merge_sources();
        if sources.is_empty() {
            return entries;
        }

        let mut own_indexes: HashMap<&str, usize> = HashMap::new();
        for (index, (key, _)) in entries.iter().enumerate() {
            own_indexes.insert(key, index);
        }
        let mut inherited: HashSet<&str> = HashSet::new();
        for source in sources {
            for (key, value) in source.resolved().entries() {
                if !inherited.insert(key) {
                    continue;
                }
                match own_indexes.get(key) {
                    Some(&index) if own_keys[index] < source.id => entries[index].1 = value,
                    Some(_) => {}
                    None => entries.push((key, value)),
                }
            }
        }
        entries
    }

    /// A list's items. Empty for anything but a list.
    pub fn items(self) -> impl Iterator<Item = Self> {
        self.written_items().map(Self::resolved)
    }

    pub fn as_str(self) -> Option<&'a str> {
        match self.shape() {
            Shape::Plain => Some(self.source()),
            Shape::Quoted => {
                let source = self.source();
                Some(&source[1..source.len() - 1])
            }
            Shape::Decoded(index) => Some(&self.tree.decoded[index as usize]),
            _ => None,
        }
    }

    /// Whether Kubernetes clients take the node for a string. They read YAML 1.1, in which `yes`
    /// is a boolean and `0123` is a number.
    pub fn is_yaml_1_1_string(self) -> bool {
        if self.shape() != Shape::Plain {
            return self.as_str().is_some();
        }
        scalar::yaml_1_1_boolean(self.source()).is_none()
            && !scalar::is_yaml_1_1_number(self.source())
    }

    /// Whether Kubernetes clients take the node for a boolean.
    pub fn is_yaml_1_1_bool(self) -> bool {
        match self.shape() {
            Shape::Plain => scalar::yaml_1_1_boolean(self.source()).is_some(),
            _ => self.is_bool(),
        }
    }

    pub fn is_null(self) -> bool {
        self.shape() == Shape::Null
    }

    pub fn is_bool(self) -> bool {
        matches!(self.shape(), Shape::Bool(_))
    }

    pub fn is_scalar(self) -> bool {
        !matches!(self.shape(), Shape::Alias(_) | Shape::List | Shape::Map)
    }

    pub fn is_map(self) -> bool {
        self.shape() == Shape::Map
    }

    pub fn is_list(self) -> bool {
        self.shape() == Shape::List
    }

    /// A copy of the data.
    pub fn value(self) -> Value {
        self.value_with(&HashMap::new())
    }

    /// Whether the data is equal to `value`. It makes no copy.
    pub fn holds(self, value: &Value) -> bool {
        let node = self.resolved();
        match (node.shape(), value) {
            (Shape::List, Value::Array(items)) => {
                let mut pairs = node.items().zip(items);
                node.items().count() == items.len() && pairs.all(|(item, other)| item.holds(other))
            }
            (Shape::Map, Value::Object(map)) => {
                let entries = node.entries();
                let is_in_map = |(key, value): &(&str, Self)| {
                    map.get(*key).is_some_and(|other| value.holds(other))
                };
                entries.len() == map.len() && entries.iter().all(is_in_map)
            }
            (Shape::List | Shape::Map, _) => false,
            (_, Value::String(text)) => node.as_str() == Some(text),
            _ => node.value() == *value,
        }
    }

    /// A copy of the data, as it would be if some nodes held other values.
    pub fn value_with(self, changed: &HashMap<NodeId, Value>) -> Value {
        if let Some(value) = changed.get(&self.id) {
            return value.clone();
        }
        match self.shape() {
            Shape::Null => Value::Null,
            Shape::Bool(value) => Value::Bool(value),
            Shape::Number => self.source().parse().map_or(Value::Null, Value::Number),
            Shape::Plain | Shape::Quoted | Shape::Decoded(_) => Value::from(self.as_str()),
            Shape::Alias(_) => self.resolved().value_with(changed),
            Shape::List => self.items().map(|item| item.value_with(changed)).collect(),
            Shape::Map => {
                let entries = self.entries();
                let mut map = Map::with_capacity(entries.len());
                for (key, value) in entries {
                    map.insert(key.to_owned(), value.value_with(changed));
                }
                Value::Object(map)
            }
        }
    }
}

/// The text, as it is written.
impl<'a> Node<'a> {
    pub(super) fn new(tree: &'a Tree, id: NodeId) -> Self {
        Self { tree, id }
    }

    /// The node's offsets, without its anchor or tag.
    pub fn span(self) -> Range<usize> {
        let span = &self.data().span;
        span.start as usize..span.end as usize
    }

    pub fn is_anchored(self) -> bool {
        self.data().is_anchored
    }

    /// Whether the node has no children, as a scalar or an empty collection has none.
    pub fn is_empty(self) -> bool {
        self.data().after == self.id.next()
    }

    /// The node's text, if we would write its value in another way.
    pub fn unusual_source(self) -> Option<&'a str> {
        let usual = emit::inline(&self.value(), self.surrounding_style());
        if self.source() == usual {
            None
        } else {
            Some(self.source())
        }
    }

    /// An error at the node's line.
    pub fn error(self, problem: &'static str) -> ParseError {
        ParseError {
            line: self.line(),
            problem,
        }
    }

    /// A map's own keys and values, merge keys included. Empty for anything but a map.
    pub fn written_pairs(self) -> impl Iterator<Item = (Self, Self)> {
        let mut children = self.children_if(Shape::Map);
        std::iter::from_fn(move || children.next().zip(children.next()))
    }

    /// A list's items, with aliases not followed. Empty for anything but a list.
    pub fn written_items(self) -> impl Iterator<Item = Self> {
        self.children_if(Shape::List)
    }

    /// The node's children if it has this shape, and otherwise nothing.
    fn children_if(self, shape: Shape) -> impl Iterator<Item = Self> {
        let end = self.data().after;
        let mut next = if self.shape() == shape {
            self.id.next()
        } else {
            end
        };
        std::iter::from_fn(move || {
            if next == end {
                return None;
            }
            let child = Self::new(self.tree, next);
            next = child.data().after;
            Some(child)
        })
    }

    /// The maps, or aliases of maps, that a map's merge keys name. The one that wins is first.
    ///
    /// As in kubectl, a later merge key beats an earlier one, and in a list the first map wins.
    pub fn merge_sources(self) -> Vec<Self> {
        let mut sources = Vec::new();
        for (key, value) in self.written_pairs() {
            if !key.is_merge_key() {
                continue;
            }
            if value.is_list() {
                let maps: Vec<Self> = value.written_items().collect();
                sources.extend(maps.into_iter().rev());
            } else {
                sources.push(value);
            }
        }
        sources.reverse();
        sources
    }

    pub fn is_merge_key(self) -> bool {
        self.source() == MERGE_KEY
    }

    /// The name that the node has as a key. A key that is not a string goes by its text.
    pub fn as_key(self) -> &'a str {
        let node = self.resolved();
        node.as_str().unwrap_or(node.source())
    }

    /// The node that an alias stands for. Any other node stands for itself.
    pub fn resolved(self) -> Self {
        match self.shape() {
            Shape::Alias(target) => Self::new(self.tree, target),
            _ => self,
        }
    }

    pub fn parent(self) -> Option<Self> {
        if self.id == NodeId::ROOT {
            return None;
        }
        Some(Self::new(self.tree, self.data().parent))
    }

    /// Whether the node is a collection in flow style.
    pub fn is_flow(self) -> bool {
        self.data().is_flow
    }

    /// The style in which a value must be written to take this node's place.
    pub fn surrounding_style(self) -> Style {
        if self.tree.is_json || self.parent().is_some_and(Self::is_flow) {
            Style::Flow
        } else {
            Style::Block
        }
    }

    pub(super) fn line(self) -> usize {
        self.tree.lines().number_at(self.span().start)
    }

    pub(super) fn source(self) -> &'a str {
        &self.tree.text[self.span()]
    }

    pub fn shape(self) -> Shape {
        self.data().shape
    }

    fn data(self) -> &'a NodeData {
        &self.tree.nodes[self.id.index()]
    }
}
