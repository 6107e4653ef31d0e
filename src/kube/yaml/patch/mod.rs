//! Changing a text as little as it takes for it to hold other data. This half finds what differs.

mod layout;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value};

use self::layout::{CacheKey, Layout};
pub use self::layout::{Splice, spliced};
use super::document::Shape;
use super::emit::Member;
use super::{Document, Node, NodeId};

/// The exact text to write for a node that changes.
pub type Spellings = HashMap<NodeId, String>;

/// The edited document, read back and found to hold exactly `wanted`. The text must end in a line end, or be empty.
pub fn rewrite(document: &Document, wanted: &Value, spellings: &Spellings) -> Option<Document> {
    let mut patch = Patch {
        layout: Layout::of(document),
        spellings,
        anchors: HashMap::new(),
    };
    patch.update(document.root(), wanted, None);
    let edited = Document::parse(patch.layout.finish()?).ok()?;
    (edited.root().value() == *wanted && (edited.is_json || !document.is_json)).then_some(edited)
}

struct Patch<'a> {
    layout: Layout<'a>,
    spellings: &'a Spellings,
    /// What each anchor will hold. An anchor that is going away is absent. Anchors precede their aliases.
    anchors: HashMap<NodeId, &'a Value>,
}

impl<'a> Patch<'a> {
    fn update(&mut self, node: Node<'a>, wanted: &'a Value, key: Option<Node<'a>>) {
        match (&node.stored().shape, wanted) {
            (Shape::Alias(anchor), _) if self.anchors.get(anchor) == Some(&wanted) => {}
            (Shape::Map(old), Value::Object(new)) if old.is_empty() == new.is_empty() => {
                self.update_map(node, new)
            }
            (Shape::List(old), Value::Array(new)) if old.is_empty() == new.is_empty() => {
                self.update_list(node, new)
            }
            (Shape::Scalar(old), _) if old == wanted => {}
            _ => self.layout.replace(
                CacheKey { key, value: node },
                wanted,
                self.spellings.get(&node.id),
            ),
        }
        if node.is_anchored() {
            self.anchors.insert(node.id, wanted);
        }
    }

    fn update_map(&mut self, map: Node<'a>, wanted: &'a Map<String, Value>) {
        // An inherited key can be overridden but not removed, so a merge that brings one too many has to go.
        let inherited = self
            .inherited(map)
            .filter(|inherited| inherited.keys().all(|key| wanted.contains_key(key)));
        let (mut slots, mut written) = (Vec::new(), HashSet::new());
        for (key, value) in map.pairs() {
            let new = wanted.get(key.as_key()).filter(|_| !key.is_merge_key());
            if let Some(new) = new {
                self.update(value, new, Some(key));
                written.insert(key.as_key());
            }
            slots.push((
                CacheKey {
                    key: Some(key),
                    value,
                },
                new.is_some() || (key.is_merge_key() && inherited.is_some()),
            ));
        }
        let is_inherited = |key: &str, value: &Value| {
            inherited.as_ref().and_then(|map| map.get(key)) == Some(value)
        };
        let missing = wanted
            .iter()
            .filter(|(key, value)| !written.contains(key.as_str()) && !is_inherited(key, value));
        let added: Vec<Member> = missing
            .map(|(key, value)| (Some(key.as_str()), value))
            .collect();
        self.layout.resize(map, &slots, &added);
    }

    /// What the merge key will bring, or `None` if it names an anchor that is going away.
    fn inherited(&self, map: Node) -> Option<Map<String, Value>> {
        let mut inherited = Map::new();
        for source in map.merge_sources().into_iter().rev() {
            let value = match source.stored().shape {
                Shape::Alias(anchor) => Cow::Borrowed(*self.anchors.get(&anchor)?),
                _ => Cow::Owned(source.value()),
            };
            inherited.extend(value.as_object()?.clone());
        }
        Some(inherited)
    }

    /// Items pair up from the front. A list that shrinks loses the items before the tail that the two have in common.
    fn update_list(&mut self, list: Node<'a>, wanted: &'a [Value]) {
        let items: Vec<Node> = list.written_items().collect();
        let surplus = items.len().saturating_sub(wanted.len());
        let from_the_end = items.iter().rev().zip(wanted.iter().rev());
        let tail = from_the_end
            .take_while(|(item, new)| surplus > 0 && item.value() == **new)
            .count();
        let removed = items.len() - tail - surplus..items.len() - tail;
        let (mut slots, mut wanted) = (Vec::new(), wanted.iter());
        for (index, value) in items.into_iter().enumerate() {
            let new = if removed.contains(&index) {
                None
            } else {
                wanted.next()
            };
            new.into_iter()
                .for_each(|new| self.update(value, new, None));
            slots.push((CacheKey { key: None, value }, new.is_some()));
        }
        self.layout.resize(
            list,
            &slots,
            &wanted.map(|item| (None, item)).collect::<Vec<Member>>(),
        );
    }
}
