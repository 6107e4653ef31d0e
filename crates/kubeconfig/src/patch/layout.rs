//! Turning changes into splices that fit the style, indentation and line ends around them.

use std::ops::Range;

use ekstoken_base::lines::{Splice, apply_splices, line_end};
use serde_json::Value;

use ekstoken_yaml::Document;
use ekstoken_yaml::Node;
use ekstoken_yaml::emit::{self, Member, Style};

/// An entry of a map, an item of a list, or the root, as it stands in the text.
#[derive(Clone, Copy)]
pub struct WrittenMember<'a> {
    key: Option<Node<'a>>,
    pub value: Node<'a>,
}

impl<'a> WrittenMember<'a> {
    pub fn entry(key: Node<'a>, value: Node<'a>) -> Self {
        Self {
            key: Some(key),
            value,
        }
    }

    pub fn without_key(value: Node<'a>) -> Self {
        Self { key: None, value }
    }

    fn span(self) -> Range<usize> {
        let first = self.key.unwrap_or(self.value);
        first.span().start..self.value.span().end
    }

    /// Whether its value may be written in block style, on the lines below.
    fn has_room_for_block(self) -> bool {
        let is_root = self.value.parent().is_none();
        self.value.surrounding_style() == Style::Block && (self.key.is_some() || is_root)
    }
}

/// What becomes of a member when its collection changes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    Kept,
    Removed,
}

/// The splices for one document, collected as changes are found.
pub struct Layout<'a> {
    document: &'a Document,
    line_end: &'a str,
    /// One level of indentation, if the document is indented JSON.
    json_indent: Option<&'a str>,
    splices: Vec<Splice>,
}

impl<'a> Layout<'a> {
    pub fn of(document: &'a Document) -> Self {
        let mut layout = Self {
            document,
            line_end: line_end(document.text()),
            json_indent: None,
            splices: Vec::new(),
        };
        if document.is_json()
            && let Some((first_key, _)) = document.root().written_pairs().next()
        {
            let margin = layout.margin_at(first_key.span().start);
            if !margin.is_empty() {
                layout.json_indent = Some(margin);
            }
        }
        layout
    }

    /// The edited text, or `None` if two changes overlap.
    pub fn finish(self) -> Option<String> {
        apply_splices(self.document.text(), self.splices)
    }

    /// Gives a member another value, which is written as `exact_text` if there is one.
    pub fn replace(&mut self, member: WrittenMember, value: &Value, exact_text: Option<&str>) {
        if let Some(text) = exact_text {
            self.replace_with_text(member, text);
            return;
        }
        let old = member.value;
        let has_members = !emit::members(value).is_empty();
        if has_members && member.has_room_for_block() && !is_block_collection(old) {
            self.replace_with_block(old, value);
            return;
        }
        let text = match self.json_indent {
            Some(indent) => emit::indented_json(value, self.margin_at(old.span().start), indent),
            None => emit::inline(value, old.surrounding_style()),
        };
        self.replace_with_text(member, &self.with_line_ends(&text));
    }

    /// Takes the old value off its line, and writes the new one below. A comment on the line stays.
    fn replace_with_block(&mut self, old: Node, value: &Value) {
        let column = match old.parent() {
            Some(map) => emit::column_below_key(self.column_of(map), value),
            None => 0,
        };
        let span = old.span();
        let before = self.document.text()[..span.start].trim_end_matches(' ');
        self.delete(before.len()..span.end);
        let lines = emit::block(&emit::members(value), column);
        self.insert(self.line_at(span.end).end, &lines);
    }

    fn replace_with_text(&mut self, member: WrittenMember, text: &str) {
        let span = member.value.span();
        let follows_space = self.document.text()[..span.start].ends_with(' ');
        let splice = if let Some(key) = member.key
            && is_block_collection(member.value)
        {
            // The old value is on the lines below, and the new one goes on the key's line.
            Splice::new(key.span().end..span.end, format!(": {text}"))
        } else if span.is_empty() {
            // `key:` gains a value, and a space before it.
            Splice::new(span, format!(" {text}"))
        } else if text.is_empty() && follows_space {
            // `key: value` loses both.
            Splice::new(span.start - 1..span.end, "")
        } else {
            Splice::new(span, text)
        };
        self.splices.push(splice);
    }

    /// Deletes a collection's removed members, and writes the added ones after the last.
    pub fn resize(
        &mut self,
        collection: Node,
        members: &[(WrittenMember, Fate)],
        added: &[Member],
    ) {
        let Some(&(last, _)) = members.last() else {
            return;
        };
        if collection.is_flow() {
            self.remove_from_flow(members);
            let mut needs_comma = members.iter().any(|(_, fate)| *fate == Fate::Kept);
            for member in added {
                if needs_comma {
                    self.insert(last.span().end, &self.comma_after(last));
                }
                self.insert(last.span().end, &self.flow_text(member, last));
                needs_comma = true;
            }
        } else {
            self.remove_from_block(members);
            self.append_to_block(collection, last, added);
        }
    }

    /// Deletes whole lines, with any comments on them.
    fn remove_from_block(&mut self, members: &[(WrittenMember, Fate)]) {
        for &(member, fate) in members {
            if fate == Fate::Removed {
                let start = self.first_line_of(member).start;
                let end = self.line_at(member.span().end).end;
                self.delete(start..end);
            }
        }
    }

    fn append_to_block(&mut self, collection: Node, last: WrittenMember, added: &[Member]) {
        if added.is_empty() {
            return;
        }
        let column = if collection.is_map() {
            self.column_of(collection)
        } else {
            self.margin_at(self.first_line_of(last).start).len()
        };
        let end = self.line_at(last.span().end).end;
        self.insert(end, &emit::block(added, column));
    }

    /// Deletes each member with the comma before it. Ahead of the first one that is kept, it is
    /// the comma after it that goes.
    fn remove_from_flow(&mut self, members: &[(WrittenMember, Fate)]) {
        let mut follows_kept_member = false;
        for (index, &(member, fate)) in members.iter().enumerate() {
            let span = member.span();
            if fate == Fate::Kept {
                follows_kept_member = true;
            } else if follows_kept_member {
                let (previous, _) = members[index - 1];
                self.delete(previous.span().end..span.end);
            } else if let Some((next, _)) = members.get(index + 1) {
                self.delete(span.start..next.span().start);
            } else {
                self.delete(span);
            }
        }
    }

    /// The separator after a flow member. If that has a line of its own, so will the next.
    fn comma_after(&self, member: WrittenMember) -> String {
        match self.own_line_margin(member) {
            Some(margin) => format!(",\n{margin}"),
            None => ", ".to_owned(),
        }
    }

    /// The text of a new member of a flow collection, laid out like its sibling.
    fn flow_text(&self, member: &Member, sibling: WrittenMember) -> String {
        let value = match (self.own_line_margin(sibling), self.json_indent) {
            (Some(margin), Some(indent)) => emit::indented_json(member.value, margin, indent),
            _ => emit::inline(member.value, Style::Flow),
        };
        match member.key {
            Some(key) => format!("{}: {value}", emit::inline(&Value::from(key), Style::Flow)),
            None => value,
        }
    }

    fn insert(&mut self, offset: usize, text: &str) {
        let text = self.with_line_ends(text);
        self.splices.push(Splice::new(offset..offset, text));
    }

    fn delete(&mut self, range: Range<usize>) {
        self.splices.push(Splice::new(range, ""));
    }

    fn with_line_ends(&self, text: &str) -> String {
        text.replace('\n', self.line_end)
    }

    /// The line that holds this offset, with its line end.
    fn line_at(&self, offset: usize) -> Range<usize> {
        let lines = self.document.lines();
        lines.span(lines.number_at(offset))
    }

    /// The line of an entry's key, or of an item's dash, which may be above the item.
    fn first_line_of(&self, member: WrittenMember) -> Range<usize> {
        let start = member.span().start;
        if member.key.is_some() {
            return self.line_at(start);
        }
        let lines = self.document.lines();
        for number in (1..=lines.number_at(start)).rev() {
            let line = &self.document.text()[lines.span(number)];
            if line.trim_start().starts_with('-') {
                return lines.span(number);
            }
        }
        0..0
    }

    /// The indentation of the line that holds this offset.
    fn margin_at(&self, offset: usize) -> &'a str {
        let line = &self.document.text()[self.line_at(offset)];
        let content = line.trim_start_matches([' ', '\t']);
        &line[..line.len() - content.len()]
    }

    /// The indentation of a member, if it is the first thing on its line.
    fn own_line_margin(&self, member: WrittenMember) -> Option<&'a str> {
        let start = member.span().start;
        let margin = self.margin_at(start);
        if self.line_at(start).start + margin.len() == start {
            Some(margin)
        } else {
            None
        }
    }

    fn column_of(&self, node: Node) -> usize {
        let start = node.span().start;
        start - self.line_at(start).start
    }
}

fn is_block_collection(node: Node) -> bool {
    (node.is_map() || node.is_list()) && !node.is_flow()
}
