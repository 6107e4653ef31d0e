//! Splices that fit in with the lines around them.

use std::ops::Range;

use ekstoken_base::lines::{Splice, line_end};

use super::value::SourceValue;
use crate::hcl::Expression;
use crate::source::span_of;

const BOM: char = '\u{feff}';

/// Where the line that holds an offset starts. A BOM is no part of the first line.
pub fn line_start(text: &str, offset: usize) -> usize {
    match text[..offset].rfind('\n') {
        Some(newline) => newline + 1,
        None if text.starts_with(BOM) => BOM.len_utf8().min(offset),
        None => 0,
    }
}

/// The text from an offset to the end of its line, without the line break.
pub fn rest_of_line(text: &str, offset: usize) -> &str {
    text[offset..].lines().next().unwrap_or_default()
}

/// The blanks before an offset, if nothing else precedes it on its line.
pub fn margin_at(text: &str, offset: usize) -> Option<&str> {
    let before = &text[line_start(text, offset)..offset];
    before.trim().is_empty().then_some(before)
}

pub fn is_comment(text: &str) -> bool {
    text.starts_with('#') || text.starts_with("//")
}

fn next_line_start(text: &str, offset: usize) -> usize {
    match text[offset..].find('\n') {
        Some(newline) => offset + newline + 1,
        None => text.len(),
    }
}

/// The whole lines of a span, if they hold nothing else but a comma and a comment.
fn own_lines(text: &str, span: Range<usize>) -> Option<Range<usize>> {
    let margin = margin_at(text, span.start)?;
    let after = rest_of_line(text, span.end).trim_start_matches([' ', '\t', ',']);
    if !after.is_empty() && !is_comment(after) {
        return None;
    }
    Some(span.start - margin.len()..next_line_start(text, span.end))
}

/// The line before the one that starts at `start`, with its line break.
fn previous_line(text: &str, start: usize) -> Option<&str> {
    if !text[..start].ends_with('\n') {
        return None;
    }
    Some(&text[line_start(text, start - 1)..start])
}

/// The lines of a block or a setting, and a blank line that would be left over without them.
pub fn lines_to_remove(text: &str, span: Range<usize>) -> Option<Range<usize>> {
    let mut lines = own_lines(text, span)?;
    let next = rest_of_line(text, lines.end).trim();
    match previous_line(text, lines.start) {
        None if next.is_empty() => lines.end = next_line_start(text, lines.end),
        Some(previous) if previous.trim().is_empty() && matches!(next, "" | "}") => {
            lines.start -= previous.len();
        }
        _ => {}
    }
    Some(lines)
}

/// Puts a section of several lines in place of a setting, with blank lines around it. `None` if the
/// setting shares its line.
pub fn replace_with_section(text: &str, span: Range<usize>, section: &str) -> Option<Vec<Splice>> {
    let lines = own_lines(text, span.clone())?;
    let newline = line_end(text);
    let margin = &text[lines.start..span.start];
    let indented = section
        .trim_end()
        .replace('\n', &format!("{newline}{margin}"));
    // A blank line in the section gets no margin.
    let blank = format!("{newline}{margin}{newline}");
    let indented = indented.replace(&blank, &newline.repeat(2));

    let mut splices: Vec<Splice> = Vec::new();
    let previous = previous_line(text, lines.start).unwrap_or_default().trim();
    if !previous.is_empty() && !previous.ends_with('{') && !is_comment(previous) {
        splices.push(Splice::new(lines.start..lines.start, newline));
    }
    splices.push(Splice::new(span, indented));
    let next = rest_of_line(text, lines.end).trim();
    if !next.is_empty() && !next.starts_with('}') {
        splices.push(Splice::new(lines.end..lines.end, newline));
    }
    Some(splices)
}

/// Adds items to the end of an expression that gives a list.
pub fn append(list: SourceValue, items: Vec<Expression>) -> Vec<Splice> {
    if items.is_empty() {
        return Vec::new();
    }
    if let Some(last) = list.items().unwrap_or_default().last() {
        let items: Vec<&str> = items.iter().map(Expression::as_str).collect();
        return insert_after(list, *last, &items.join(", "));
    }
    let added = Expression::list(items);
    if let Some(("concat", parts)) = list.call()
        && let Some(last) = parts.last()
    {
        return insert_after(list, *last, added.as_str());
    }
    let span = span_of(list.expression);
    vec![
        Splice::new(span.start..span.start, "concat("),
        Splice::new(span.end..span.end, format!(", {added})")),
    ]
}

/// Inserts after the last item of a list or a call: on a new line, if its bracket has one.
fn insert_after(outer: SourceValue, last: SourceValue, added: &str) -> Vec<Splice> {
    let text = outer.file.text();
    let last = span_of(last.expression);
    let bracket = span_of(outer.expression).end - 1;
    let Some(margin) = margin_at(text, bracket) else {
        return vec![Splice::new(last.end..last.end, format!(", {added}"))];
    };
    let mut splices: Vec<Splice> = Vec::new();
    let has_comma = text[last.end..].trim_start().starts_with(',');
    if !has_comma {
        splices.push(Splice::new(last.end..last.end, ","));
    }
    let comma = if has_comma { "," } else { "" };
    let start = bracket - margin.len();
    let line = format!("{margin}  {added}{comma}{}", line_end(text));
    splices.push(Splice::new(start..start, line));
    splices
}
