//! Lining up `=` and trailing comments in a changed block, as `terraform fmt` does.

use std::ops::Range;
use std::path::Path;

use ekstoken_base::lines::{Lines, Splice, apply_splices};

use super::layout::{is_comment, line_start, margin_at, rest_of_line};
use crate::hcl::{Dialect, Node, SourceFile, parse_body};

/// The new text of a block, lined up if the old one was. Any other layout is its author's choice.
pub fn realign(old: &str, new: String) -> String {
    if aligned(old).as_deref() != Some(old) {
        return new;
    }
    aligned(&new).unwrap_or(new)
}

/// `None` if the text is not HCL by itself, as in a Terragrunt template.
fn aligned(text: &str) -> Option<String> {
    let text = align_column(text, gap_before_equals)?;
    align_column(&text, gap_before_comment)
}

/// The key and the value of an attribute, or of an object's item.
struct Assignment {
    key: Range<usize>,
    value: Range<usize>,
}

/// Resizes the gaps that `find_gap` finds, so that those on consecutive lines end in one column.
fn align_column(
    text: &str,
    find_gap: fn(&str, &Assignment) -> Option<Range<usize>>,
) -> Option<String> {
    let mut gaps: Vec<Range<usize>> = Vec::new();
    for assignment in &assignments(text)? {
        if margin_at(text, assignment.key.start).is_some() {
            gaps.extend(find_gap(text, assignment));
        }
    }

    let lines = Lines::of(text);
    let width = |gap: &Range<usize>| text[line_start(text, gap.start)..gap.start].chars().count();
    let mut splices: Vec<Splice> = Vec::new();
    for run in gaps.chunk_by(|a, b| lines.number_at(a.start) + 1 == lines.number_at(b.start)) {
        let column = run.iter().map(width).max().unwrap_or_default() + 1;
        for gap in run {
            splices.push(Splice::new(gap.clone(), " ".repeat(column - width(gap))));
        }
    }
    apply_splices(text, splices)
}

/// A value that goes on to other lines takes no part in the alignment.
fn gap_before_equals(text: &str, assignment: &Assignment) -> Option<Range<usize>> {
    let start = assignment.key.end;
    let between = &text[start..assignment.value.start];
    if between.trim() != "=" || text[start..assignment.value.end].contains('\n') {
        return None;
    }
    Some(start..start + between.find('=')?)
}

fn gap_before_comment(text: &str, assignment: &Assignment) -> Option<Range<usize>> {
    let value = &assignment.value;
    let mut start = value.end;
    if text[value.clone()].contains('\n') {
        // Only a comment after the opening bracket is on the key's line.
        start = value.start + rest_of_line(text, value.start).find(['[', '{', '('])? + 1;
    } else if text[start..].starts_with(',') {
        start += 1;
    }
    let rest = rest_of_line(text, start);
    let comment = rest.trim_start();
    is_comment(comment).then_some(start..start + rest.len() - comment.len())
}

/// In the order written.
fn assignments(text: &str) -> Option<Vec<Assignment>> {
    let file = SourceFile::new(Path::new(""), Dialect::Native, text.to_owned());
    let mut found: Vec<Assignment> = Vec::new();
    parse_body(&file).ok()?.walk(&mut |attribute| {
        let start = attribute.place.span.start;
        let value = attribute.value.place().span.clone();
        found.push(Assignment {
            key: start..start + attribute.name.len(),
            value,
        });
        attribute.value.walk(&mut |inner| {
            if let Node::Object(items) = inner.node() {
                found.extend(items.iter().map(|(key, value)| Assignment {
                    key: key.place().span.clone(),
                    value: value.place().span.clone(),
                }));
            }
        });
    });
    found.sort_by_key(|assignment| assignment.key.start);
    Some(found)
}
