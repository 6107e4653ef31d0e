//! Splices that fit in with the lines around them.

use std::ops::Range;

use ekstoken_base::lines::{Splice, line_end};

use crate::hcl::{Attribute, Block, Code, Expression};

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
pub fn append(list: &Expression, items: Vec<Code>) -> Vec<Splice> {
    if items.is_empty() {
        return Vec::new();
    }
    let added = Code::list(items);
    let in_place = match (list.as_list(), list.as_call()) {
        (Some([.., last]), _) => {
            insert_after(list, last, &added.as_str()[1..added.as_str().len() - 1])
        }
        (_, Some(("concat", [.., last]))) => insert_after(list, last, added.as_str()),
        _ => None,
    };
    let span = &list.place().span;
    in_place.unwrap_or(vec![
        Splice::new(span.start..span.start, "concat("),
        Splice::new(span.end..span.end, format!(", {added})")),
    ])
}

/// Adds variables to the `env` of an `exec` object. A new `env` goes before `args`.
pub fn add_to_env(exec: &Block, args: &Attribute, variables: &[(&str, Code)]) -> Vec<Splice> {
    if variables.is_empty() {
        return Vec::new();
    }
    let added = Code::object(variables);
    if let Some(env) = exec.written("env") {
        let span = &env.value.place().span;
        return vec![
            Splice::new(span.start..span.start, "merge("),
            Splice::new(span.end..span.end, format!(", {added})")),
        ];
    }
    let (text, start) = (&args.place.file.text, args.place.span.start);
    let separator = match margin_at(text, start) {
        Some(margin) => format!("{}{margin}", line_end(text)),
        None => ", ".to_owned(),
    };
    vec![Splice::new(
        start..start,
        format!("env = {added}{separator}"),
    )]
}

/// Inserts after the last item of a list or a call: on a new line, if its bracket has one. `None`
/// if that item is a heredoc, or its comma does not follow it at once.
fn insert_after(outer: &Expression, last: &Expression, added: &str) -> Option<Vec<Splice>> {
    let text = &outer.place().file.text;
    let end = last.place().span.end;
    let bracket = outer.place().span.end - 1;
    let has_comma = text[end..].starts_with(',');
    let is_comma_line = |line: &str| line.trim_start().starts_with(',') || line.contains("*/");
    if last.text().contains("<<") || (!has_comma && text[end..bracket].lines().any(is_comma_line)) {
        return None;
    }
    let Some(margin) = margin_at(text, bracket) else {
        return Some(vec![Splice::new(end..end, format!(", {added}"))]);
    };
    let (before, after) = if has_comma { ("", ",") } else { (",", "") };
    let start = bracket - margin.len();
    let line = format!("{margin}  {added}{after}{}", line_end(text));
    Some(vec![
        Splice::new(end..end, before),
        Splice::new(start..start, line),
    ])
}
