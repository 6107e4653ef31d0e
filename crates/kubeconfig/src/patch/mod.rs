//! Editing a text as little as it takes to make it hold other data.
//!
//! This file finds what differs. [`layout`] turns each difference into text.

mod layout;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

use serde_json::{Map, Value};

use self::layout::{Fate, Layout, WrittenMember};
use ekstoken_yaml::Document;
use ekstoken_yaml::Node;
use ekstoken_yaml::emit::Member;
use ekstoken_yaml::{NodeId, Shape};

/// The exact text to write for some of the nodes that change, in place of our usual way.
pub type ExactTexts = HashMap<NodeId, String>;

/// Edits a document so that it holds `wanted`. Its text must end in a line end, or be empty.
///
/// The edited text is parsed again, and the result is `None` unless it holds exactly `wanted`.
pub fn rewrite(document: &Document, wanted: &Value, exact_texts: &ExactTexts) -> Option<Document> {
    let mut patch = Patch::new(document, exact_texts);
    patch.update(WrittenMember::without_key(document.root()), wanted);
    let edited = patch.finish()?;
    edited.root().holds(wanted).then_some(edited)
}

/// A walk over the document and the wanted data together, in the order of the text.
struct Patch<'a> {
    document: &'a Document,
    layout: Layout<'a>,
    exact_texts: &'a ExactTexts,
    /// The nodes that an alias stands for.
    aliased: HashSet<NodeId>,
    /// What each of those that has been passed will hold. One that is removed is absent.
    anchors: HashMap<NodeId, Value>,
}

/// What a map's merge keys will bring.
#[derive(Default)]
struct Inheritance {
    entries: Map<String, Value>,
    /// The map's own keys that have no effect, because a merge below them has the same key.
    overridden_keys: HashSet<NodeId>,
}

impl<'a> Patch<'a> {
    fn new(document: &'a Document, exact_texts: &'a ExactTexts) -> Self {
        let mut aliased = HashSet::new();
        for node in document.nodes() {
            if let Shape::Alias(anchor) = node.shape() {
                aliased.insert(anchor);
            }
        }
        Self {
            document,
            layout: Layout::of(document),
            exact_texts,
            aliased,
            anchors: HashMap::new(),
        }
    }

    /// The edited text, parsed again. It is `None` if it does not parse, or stops being JSON.
    fn finish(self) -> Option<Document> {
        let Ok(edited) = Document::parse(self.layout.finish()?) else {
            return None;
        };
        if self.document.is_json() && !edited.is_json() {
            return None;
        }
        Some(edited)
    }

    fn update(&mut self, member: WrittenMember<'a>, wanted: &Value) {
        let node = member.value;
        // A collection that becomes empty, or stops being empty, is replaced whole.
        match (node.shape(), wanted) {
            (Shape::Map, Value::Object(entries)) if node.is_empty() == entries.is_empty() => {
                self.update_map(node, entries);
            }
            (Shape::List, Value::Array(items)) if node.is_empty() == items.is_empty() => {
                self.update_list(node, items);
            }
            (Shape::Alias(anchor), _) if self.anchors.get(&anchor) == Some(wanted) => {}
            _ if node.is_scalar() && node.holds(wanted) => {}
            _ => {
                let exact_text = self.exact_texts.get(&node.id).map(String::as_str);
                self.layout.replace(member, wanted, exact_text);
            }
        }
        if self.aliased.contains(&node.id) {
            self.anchors.insert(node.id, wanted.clone());
        }
    }

    fn update_map(&mut self, map: Node<'a>, wanted: &Map<String, Value>) {
        let (merge_fate, inherited) = match self.usable_inheritance(map, wanted) {
            Some(inherited) => (Fate::Kept, inherited),
            None => (Fate::Removed, Inheritance::default()),
        };

        let mut members = Vec::new();
        let mut kept_keys = HashSet::new();
        for (key, value) in map.written_pairs() {
            let member = WrittenMember::entry(key, value);
            if key.is_merge_key() {
                members.push((member, merge_fate));
            } else if inherited.overridden_keys.contains(&key.id) {
                members.push((member, Fate::Kept));
            } else if let Some(new_value) = wanted.get(key.as_key()) {
                self.update(member, new_value);
                kept_keys.insert(key.as_key());
                members.push((member, Fate::Kept));
            } else {
                members.push((member, Fate::Removed));
            }
        }

        let mut added = Vec::new();
        for (key, value) in wanted {
            if !kept_keys.contains(key.as_str()) && inherited.entries.get(key) != Some(value) {
                added.push(Member::entry(key, value));
            }
        }
        self.layout.resize(map, &members, &added);
    }

    /// What a map will inherit, or `None` if its merge keys have to go.
    ///
    /// They go if they name an anchor that is removed. They also go if they bring a key that is
    /// not wanted, since an inherited key can be overridden but not removed, or if they would
    /// override one of the map's own keys with a value that is not wanted.
    fn usable_inheritance(&self, map: Node, wanted: &Map<String, Value>) -> Option<Inheritance> {
        let mut inherited = Inheritance::default();
        let mut source_of_key: HashMap<String, NodeId> = HashMap::new();
        for source in map.merge_sources().into_iter().rev() {
            let value = match source.shape() {
                Shape::Alias(anchor) => Cow::Borrowed(self.anchors.get(&anchor)?),
                _ => Cow::Owned(source.value()),
            };
            for (key, value) in value.as_object()? {
                if !wanted.contains_key(key) {
                    return None;
                }
                inherited.entries.insert(key.clone(), value.clone());
                source_of_key.insert(key.clone(), source.id);
            }
        }
        for (key, _) in map.written_pairs() {
            let name = key.as_key();
            if source_of_key
                .get(name)
                .is_some_and(|source| key.id < *source)
            {
                if inherited.entries.get(name) != wanted.get(name) {
                    return None;
                }
                inherited.overridden_keys.insert(key.id);
            }
        }
        Some(inherited)
    }

    /// Pairs the items that stay with the wanted ones, from the front, and appends the rest.
    fn update_list(&mut self, list: Node<'a>, wanted: &[Value]) {
        let items: Vec<Node> = list.written_items().collect();
        let removed = match items_with_unwanted_names(&items, wanted) {
            Some(indexes) => indexes,
            None => surplus_items(&items, wanted).collect(),
        };

        let mut members = Vec::new();
        let mut unpaired = wanted.iter();
        for (index, item) in items.into_iter().enumerate() {
            let member = WrittenMember::without_key(item);
            if !removed.contains(&index)
                && let Some(new_value) = unpaired.next()
            {
                self.update(member, new_value);
                members.push((member, Fate::Kept));
            } else {
                members.push((member, Fate::Removed));
            }
        }

        let added: Vec<Member> = unpaired.map(Member::item).collect();
        self.layout.resize(list, &members, &added);
    }
}

/// The items whose names are not in `wanted`. It is `None` unless every item has a name, and the
/// other items are the first of `wanted`, in the same order.
fn items_with_unwanted_names(items: &[Node], wanted: &[Value]) -> Option<HashSet<usize>> {
    let mut wanted_names: Vec<&str> = Vec::new();
    for item in wanted {
        wanted_names.push(item["name"].as_str()?);
    }
    let known: HashSet<&str> = wanted_names.iter().copied().collect();

    let mut kept_names: Vec<&str> = Vec::new();
    let mut removed = HashSet::new();
    for (index, item) in items.iter().enumerate() {
        let name = item.resolved().get_str("name")?;
        if known.contains(name) {
            kept_names.push(name);
        } else {
            removed.insert(index);
        }
    }
    wanted_names.starts_with(&kept_names).then_some(removed)
}

/// The items that a shrinking list loses: those just before the tail that it shares with `wanted`.
fn surplus_items(items: &[Node], wanted: &[Value]) -> Range<usize> {
    if items.len() <= wanted.len() {
        return 0..0;
    }
    let surplus = items.len() - wanted.len();
    let mut end = items.len();
    while end > surplus && items[end - 1].holds(&wanted[end - 1 - surplus]) {
        end -= 1;
    }
    end - surplus..end
}
