//! Running the HCL parser, within limits and as leniently as Terraform.

use std::borrow::Cow;

use hcl_edit::parser::Error;
use hcl_edit::structure::Body;

use super::cost;
use super::error::Fault;

/// What the first letter of a repeated key is changed to. Each costs one more parse, so their
/// number is a limit, which docs/terraform.md states.
const MASKS: [&str; 10] = ["Q", "R", "S", "T", "U", "V", "W", "X", "Y", "Z"];

/// A failure comes with its offset.
///
/// Terraform lets an object repeat a key, and the parser does not. So the parser is given that key
/// with another first letter, and `Section` takes the names of keys from the file's own text.
pub(super) fn parse_body(text: &str) -> Result<Body, (usize, Fault)> {
    cost::check(text)?;
    let mut text = Cow::Borrowed(text);
    // The parser does not take `for` as a keyword when a carriage return follows it.
    if text.contains("for\r\n") {
        text = Cow::Owned(text.replace("for\r\n", "for \n"));
    }
    let mut masks = MASKS.iter();
    loop {
        let error = match hcl_edit::parser::parse_body(&text) {
            Ok(body) => return Ok(body),
            Err(error) => error,
        };
        let offset = error.location().offset();
        let Some(letter) = repeated_key_letter(&error, &text) else {
            return Err((offset, fault_of(&error)));
        };
        let Some(mask) = masks.next() else {
            let limit = format!("more than {} repeated keys in its objects", MASKS.len());
            return Err((offset, Fault::OverLimit(limit)));
        };
        text.to_mut().replace_range(letter..=letter, mask);
    }
}

/// The offset of the first letter of the key, if the error is that a plain key is repeated.
fn repeated_key_letter(error: &Error, text: &str) -> Option<usize> {
    if !error.message().contains("redefined object key") {
        return None;
    }
    let offset = error.location().offset();
    let key = text.get(offset..)?;
    if let Some(quoted) = key.strip_prefix('"') {
        let has_letter = quoted.starts_with(|c: char| c.is_ascii_alphanumeric());
        return has_letter.then_some(offset + 1);
    }
    let after = key.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "_-".contains(c));
    let is_name = after.len() < key.len() && after.trim_start().starts_with(['=', ':']);
    is_name.then_some(offset)
}

fn fault_of(error: &Error) -> Fault {
    // The parser writes an expected newline as the character itself.
    let expected = error.message().replace('\n', "\\n");
    // It has limits of its own, on nesting and on operators, which keep it within the stack.
    match expected.split_once("at most ") {
        Some((_, limit)) => Fault::OverLimit(format!("more than {limit}")),
        None => Fault::Syntax(expected),
    }
}
