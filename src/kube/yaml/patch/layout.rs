//! Turning changes into splices that fit the style, indentation and line ends around them.

use std::ops::Range;

use serde_json::Value;

use crate::kube::yaml::emit::{self, Member};
use crate::kube::yaml::{Document, Node, line_end};

/// A range of the text, and what takes its place.
pub type Splice = (Range<usize>, String);

/// `None` if two splices overlap. Insertions at one place keep their order.
pub fn spliced(text: &str, mut splices: Vec<Splice>) -> Option<String> {
    splices.sort_by_key(|(range, _)| (range.start, range.end));
    let (mut result, mut done) = (String::with_capacity(text.len()), 0);
    for (range, replacement) in &splices {
        result.extend([text.get(done..range.start)?, replacement]);
        done = range.end;
    }
    Some(result + text.get(done..)?)
}

/// An entry of a map, or with no key an item of a list, as it is written.
#[derive(Clone, Copy)]
pub struct CacheKey<'a> {
    pub key: Option<Node<'a>>,
    pub value: Node<'a>,
}

impl CacheKey<'_> {
    fn span(self) -> Range<usize> {
        self.key.unwrap_or(self.value).span().start..self.value.span().end
    }
}

pub struct Layout<'a> {
    document: &'a Document,
    line_end: &'a str,
    /// One level of indentation, in a JSON file that has any.
    step: Option<&'a str>,
    splices: Vec<Splice>,
}

impl<'a> Layout<'a> {
    pub fn of(document: &'a Document) -> Self {
        let mut layout = Self {
            document,
            line_end: line_end(document.text()),
            step: None,
            splices: Vec::new(),
        };
        let first_key = document.root().pairs().next().filter(|_| document.is_json);
        layout.step = first_key
            .map(|(key, _)| layout.margin(key.span().start))
            .filter(|step| !step.is_empty());
        layout
    }

    pub fn finish(self) -> Option<String> {
        spliced(self.document.text(), self.splices)
    }

    pub fn replace(&mut self, slot: CacheKey, value: &Value, spelling: Option<&String>) {
        let (node, span, text) = (slot.value, slot.value.span(), self.document.text());
        let was_block = (node.is_map() || node.is_list()) && !node.stored().is_flow;
        let members = emit::members(value);
        let can_be_block = !node.is_in_flow() && (slot.key.is_some() || node.parent().is_none());
        if can_be_block && !was_block && !members.is_empty() && spelling.is_none() {
            let column = node.parent().map_or(0, |map| {
                self.column(map) + if value.is_array() { 0 } else { 2 }
            });
            self.splices.push((
                text[..span.start].trim_end_matches(' ').len()..span.end,
                String::new(),
            ));
            return self.insert(self.line(span.end).end, &emit::block(&members, column));
        }
        let new = spelling
            .cloned()
            .unwrap_or_else(|| self.with_line_ends(&self.inline(value, node)));
        let splice = match slot.key {
            Some(key) if was_block => (key.span().end..span.end, format!(": {new}")),
            _ if span.is_empty() => (span, format!(" {new}")),
            _ if new.is_empty() && text[..span.start].ends_with(' ') => {
                (span.start - 1..span.end, new)
            }
            _ => (span, new),
        };
        self.splices.push(splice);
    }

    /// Removes the slots that are not marked to stay, and adds members after the last.
    pub fn resize(&mut self, collection: Node, slots: &[(CacheKey, bool)], added: &[Member]) {
        let Some(&(last, _)) = slots.last() else {
            return;
        };
        if collection.stored().is_flow {
            return self.resize_flow(slots, last, added);
        }
        for (slot, _) in slots.iter().filter(|(_, stays)| !stays) {
            self.splices.push((
                self.first_line(*slot).start..self.line(slot.span().end).end,
                String::new(),
            ));
        }
        if !added.is_empty() {
            let column = if collection.is_map() {
                self.column(collection)
            } else {
                self.margin(self.first_line(last).start).len()
            };
            self.insert(self.line(last.span().end).end, &emit::block(added, column));
        }
    }

    fn resize_flow(&mut self, slots: &[(CacheKey, bool)], last: CacheKey, added: &[Member]) {
        let mut needs_comma = false;
        for (index, (slot, stays)) in slots.iter().enumerate() {
            let span = slot.span();
            match (stays, needs_comma) {
                (true, _) => needs_comma = true,
                (false, true) => self
                    .splices
                    .push((slots[index - 1].0.span().end..span.end, String::new())),
                (false, false) => {
                    let end = slots
                        .get(index + 1)
                        .map_or(span.end, |(next, _)| next.span().start);
                    self.splices.push((span.start..end, String::new()));
                }
            }
        }
        let start = last.span().start;
        for (key, value) in added {
            let margin = self.margin(start);
            let starts_line = self.line(start).start + margin.len() == start;
            let gap = if starts_line {
                format!(",\n{margin}")
            } else {
                ", ".to_owned()
            };
            let key = key
                .map(|key| emit::inline(&key.into(), true) + ": ")
                .unwrap_or_default();
            let value = match self.step.filter(|_| starts_line) {
                Some(step) => emit::indented(value, margin, step),
                None => emit::inline(value, true),
            };
            self.insert(
                last.span().end,
                &format!("{}{key}{value}", if needs_comma { &gap } else { "" }),
            );
            needs_comma = true;
        }
    }

    fn inline(&self, value: &Value, place: Node) -> String {
        match self.step {
            Some(step) => emit::indented(value, self.margin(place.span().start), step),
            None => emit::inline(value, place.is_in_flow()),
        }
    }

    fn insert(&mut self, at: usize, text: &str) {
        self.splices.push((at..at, self.with_line_ends(text)));
    }

    fn with_line_ends(&self, text: &str) -> String {
        text.replace('\n', self.line_end)
    }

    fn line(&self, at: usize) -> Range<usize> {
        self.document.line(self.document.line_at(at))
    }

    /// The line of a key, or of an item's dash.
    fn first_line(&self, slot: CacheKey) -> Range<usize> {
        let lines = (1..=self.document.line_at(slot.span().start))
            .rev()
            .map(|number| self.document.line(number));
        let mut lines = lines.filter(|line| {
            slot.key.is_some()
                || self.document.text()[line.clone()]
                    .trim_start()
                    .starts_with('-')
        });
        lines.next().unwrap_or_default()
    }

    fn margin(&self, at: usize) -> &'a str {
        let line = &self.document.text()[self.line(at)];
        &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
    }

    fn column(&self, node: Node) -> usize {
        node.span().start - self.line(node.span().start).start
    }
}
