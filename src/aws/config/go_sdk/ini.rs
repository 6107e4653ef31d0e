//! The Go SDK's INI dialect. It refuses nothing: a line that it cannot read is passed over.

use std::collections::HashMap;

/// A section's values, by their keys in lower case.
pub type Values = HashMap<String, String>;

const INDENTATION: [char; 2] = [' ', '\t'];

/// The sections of a text, by their headers. Repeated sections merge, and the last value wins.
pub fn parse(text: &str) -> HashMap<String, Values> {
    let mut sections: HashMap<String, Values> = HashMap::new();
    let mut section_name = String::new();
    let mut last_key = String::new();
    for line in text.split('\n') {
        let content = line.trim();
        if content.is_empty() || content.starts_with(['#', ';']) {
            continue;
        }
        if let Some(name) = header(content) {
            sections.entry(name.clone()).or_default();
            section_name = name;
            last_key.clear();
            continue;
        }
        let Some(values) = sections.get_mut(&section_name) else {
            continue;
        };

        // What is indented under a key with no value is a nested setting, and none matters here.
        let is_indented = line.starts_with(INDENTATION);
        if is_indented && values.get(&last_key).is_some_and(String::is_empty) {
            continue;
        }
        if let Some((key, value)) = without_comment(content).split_once(['=', ':']) {
            last_key = key.trim().to_lowercase();
            values.insert(last_key.clone(), unquoted(value.trim()).to_owned());
        } else if is_indented && let Some(value) = values.get_mut(&last_key) {
            value.push('\n');
            value.push_str(content);
        }
    }
    sections
}

/// The name in `[name]` or `[kind name]`, with one space after the kind.
fn header(line: &str) -> Option<String> {
    let before_comment = line.split(['#', ';']).next()?.trim_end();
    let inside = before_comment.strip_prefix('[')?.strip_suffix(']')?.trim();
    match inside.split_once(INDENTATION) {
        Some((kind, name)) => Some(format!("{kind} {}", name.trim_start())),
        None => Some(inside.to_owned()),
    }
}

fn without_comment(mut line: &str) -> &str {
    for start in [" #", " ;", "\t#", "\t;"] {
        if let Some((before, _)) = line.split_once(start) {
            line = before;
        }
    }
    line
}

fn unquoted(value: &str) -> &str {
    for quote in ['"', '\''] {
        if let Some(rest) = value.strip_prefix(quote)
            && let Some(inside) = rest.strip_suffix(quote)
        {
            return inside;
        }
    }
    value
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_read_in_the_go_sdks_way() {
        for (text, expected) in [
            ("[a]\r\nK: v # note\r\n", Some("v")),
            ("[ a ] ; note\nk = \"v#w\"", Some("v#w")),
            ("[a]\nj = 1\n  k = v", Some("v")),
            ("[a]\nj =\n  k = v", None),
            ("[a]\nk = v\n  w", Some("v\nw")),
            ("[a]\nk = w\n[b]\nnonsense\n[a]\nk = v", Some("v")),
            ("[DEFAULT]\nk = v\n[a]", None),
            ("\u{feff}[a]\nk = v", None),
        ] {
            let values = parse(text).remove("a").unwrap_or_default();
            assert_eq!(values.get("k").map(String::as_str), expected, "{text:?}");
        }
    }
}
