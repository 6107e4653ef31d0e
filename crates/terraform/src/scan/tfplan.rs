//! The layout of a plan's `tfplan` member, by the field numbers of `planfile.proto`. Its values are
//! msgpack, which keeps a string's bytes together, so they are searched as they are. So is every
//! field that is not known here.

use std::io::Read;

use super::error::{ScanError, ScanResult};
use super::findings::{Checkpoint, Findings};
use super::limits::MAX_VALUE_DEPTH;
use super::protobuf::FieldValue::{Bytes, Number};
use super::protobuf::{FieldValue, for_each_field};
use crate::analysis::{Data, MAX_TEXT, Value};
use crate::finding::Level;

// The fields of the message `Plan`.
const VERSION: u64 = 1;
const VARIABLES: u64 = 2;
const RESOURCE_CHANGES: u64 = 3;
const OUTPUT_CHANGES: u64 = 4;
const BACKEND: u64 = 13;
const MODE: u64 = 17;
const RESOURCE_DRIFT: u64 = 18;
const ERRORED: u64 = 20;
// Only Terraform has these two.
const STATE_STORE: u64 = 29;
const ACTION_INVOCATIONS: u64 = 30;

/// The mode of a plan that was made with `-destroy`.
const DESTROY_MODE: u64 = 1;

// The fields of an entry of `variables`.
const VARIABLE_NAME: u64 = 1;
const VARIABLE_VALUE: u64 = 2;

// The fields of the message `Change`.
const CHANGE_ACTION: u64 = 1;
const CHANGE_VALUES: u64 = 2;

// The actions that have no new value.
const DELETE: u64 = 5;
const FORGET: u64 = 8;

/// Where a kind of message has its name, and its planned change if it has one.
struct MessageLayout {
    /// What comes before the name in an address.
    address_prefix: &'static str,
    name_field: u64,
    change_field: Option<u64>,
}

const BACKEND_LAYOUT: MessageLayout = MessageLayout {
    address_prefix: "backend.",
    name_field: 1,
    change_field: None,
};
const STATE_STORE_LAYOUT: MessageLayout = MessageLayout {
    address_prefix: "state_store.",
    ..BACKEND_LAYOUT
};
const ACTION_LAYOUT: MessageLayout = MessageLayout {
    address_prefix: "",
    name_field: 1,
    change_field: None,
};
const OUTPUT_LAYOUT: MessageLayout = MessageLayout {
    address_prefix: "output.",
    name_field: 1,
    change_field: Some(2),
};
const RESOURCE_LAYOUT: MessageLayout = MessageLayout {
    address_prefix: "",
    name_field: 13,
    change_field: Some(9),
};

/// Searches a `Plan` message.
pub(super) fn read(plan: &mut dyn Read, findings: &mut Findings) -> ScanResult<()> {
    let mut has_version = false;
    for_each_field(plan, |field, value| {
        if field == VERSION {
            has_version = true;
        }
        let start = findings.checkpoint();
        match (field, value) {
            (MODE, Number(mode)) => findings.facts.is_destroy = mode == DESTROY_MODE,
            (ERRORED, Number(flag)) => findings.facts.is_errored = flag != 0,
            (VARIABLES, Bytes(message)) => read_variable(message, findings)?,
            (BACKEND, Bytes(message)) => BACKEND_LAYOUT.read(message, findings)?,
            (STATE_STORE, Bytes(message)) => STATE_STORE_LAYOUT.read(message, findings)?,
            (ACTION_INVOCATIONS, Bytes(message)) => ACTION_LAYOUT.read(message, findings)?,
            (RESOURCE_CHANGES, Bytes(message)) => RESOURCE_LAYOUT.read(message, findings)?,
            (OUTPUT_CHANGES, Bytes(message)) => OUTPUT_LAYOUT.read(message, findings)?,
            (RESOURCE_DRIFT, Bytes(message)) => read_drift(message, findings)?,
            (_, value) => search(value, findings)?,
        }
        if matches!(
            field,
            VARIABLES | BACKEND | STATE_STORE | ACTION_INVOCATIONS
        ) {
            findings.set_effect(start, Level::Replayed);
        }
        Ok(())
    })?;
    if !has_version {
        return Err(ScanError::Damaged);
    }
    Ok(())
}

impl MessageLayout {
    fn read(&self, message: &mut dyn Read, findings: &mut Findings) -> ScanResult<()> {
        let start = findings.checkpoint();
        let mut name = String::new();
        for_each_field(message, |field, value| match value {
            Bytes(text) if field == self.name_field => {
                name = findings.search_name(text)?;
                Ok(())
            }
            Bytes(change) if Some(field) == self.change_field => read_change(change, findings),
            value => search(value, findings),
        })?;
        findings.prefix_addresses(start, &[self.address_prefix, &name]);
        Ok(())
    }
}

/// Searches a change that the refresh found. It has happened, so an apply replays none of it.
fn read_drift(message: &mut dyn Read, findings: &mut Findings) -> ScanResult<()> {
    let start = findings.checkpoint();
    RESOURCE_LAYOUT.read(message, findings)?;
    findings.set_effect(start, Level::Stored);
    Ok(())
}

/// Searches a variable, and keeps its value.
fn read_variable(entry: &mut dyn Read, findings: &mut Findings) -> ScanResult<()> {
    let start = findings.checkpoint();
    let mut name = String::new();
    let mut encoded: Vec<u8> = Vec::new();
    for_each_field(entry, |field, value| match (field, value) {
        (VARIABLE_NAME, Bytes(text)) => {
            name = findings.search_name(text)?;
            Ok(())
        }
        (VARIABLE_VALUE, Bytes(message)) => for_each_field(message, |_, value| {
            if let Bytes(bytes) = value {
                encoded = findings.search_keeping(bytes, MAX_TEXT)?;
            }
            Ok(())
        }),
        (_, value) => search(value, findings),
    })?;
    findings.prefix_addresses(start, &["var.", &name]);
    let value = decode_variable(&encoded).unwrap_or_else(Value::too_large);
    if findings
        .facts
        .has_room_for(name.len() + encoded.len() + value.parts * size_of::<Value>())
    {
        findings.facts.values.variables.insert(name, value);
    }
    Ok(())
}

/// `None` for msgpack that is cut short, too deep or of a type that no variable has.
fn decode_variable(mut encoded: &[u8]) -> Option<Value> {
    // rmpv counts two levels for each list or map.
    let value = rmpv::decode::read_value_with_max_depth(&mut encoded, 2 * MAX_VALUE_DEPTH);
    from_msgpack(&value.ok()?, b"")
}

/// `declared` is the type that came with the value, as JSON.
fn from_msgpack(value: &rmpv::Value, declared: &[u8]) -> Option<Value> {
    use rmpv::Value as Msgpack;
    Some(match value {
        Msgpack::Nil => Data::Null.into(),
        Msgpack::Boolean(value) => Data::Bool(*value).into(),
        Msgpack::Integer(number) => Value::number(&number.to_string()),
        Msgpack::F64(number) => Value::number(&format!("{number:?}")),
        Msgpack::String(text) => {
            let text = text.as_str()?;
            // A number that a float cannot hold exactly is written as a string.
            let may_be_number = text.parse::<f64>().is_ok() && text.parse::<i64>().is_err();
            if may_be_number && memchr::memmem::find(declared, b"number").is_some() {
                return Some(Value::number(text));
            }
            Value::text(text)
        }
        Msgpack::Array(items) => match items.as_slice() {
            // A value of no fixed type comes after its type.
            [Msgpack::Binary(declared), typed] => from_msgpack(typed, declared)?,
            _ => Value::list(
                items
                    .iter()
                    .map(|it| from_msgpack(it, declared))
                    .collect::<Option<Vec<Value>>>()?,
            ),
        },
        Msgpack::Map(pairs) => {
            let mut members: Vec<(String, Value)> = Vec::new();
            for (key, member) in pairs {
                members.push((key.as_str()?.to_owned(), from_msgpack(member, declared)?));
            }
            Value::map(members)
        }
        Msgpack::F32(_) | Msgpack::Binary(_) | Msgpack::Ext(..) => return None,
    })
}

/// Searches a `Change` message. Its values are the old one, the new one, or
/// both in that order.
fn read_change(message: &mut dyn Read, findings: &mut Findings) -> ScanResult<()> {
    let mut action: Option<u64> = None;
    let mut last_value: Option<Checkpoint> = None;
    for_each_field(message, |field, value| {
        match (field, &value) {
            (CHANGE_ACTION, Number(number)) => action = Some(*number),
            (CHANGE_VALUES, _) => last_value = Some(findings.checkpoint()),
            _ => {}
        }
        search(value, findings)
    })?;
    let is_removal = matches!(action, Some(DELETE | FORGET));
    if !is_removal && let Some(new_value) = last_value {
        findings.set_effect(new_value, Level::Replayed);
    }
    Ok(())
}

fn search(value: FieldValue, findings: &mut Findings) -> ScanResult<()> {
    match value {
        Bytes(bytes) => findings.search(bytes),
        Number(_) => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_typed_value_is_unwrapped_and_a_cut_one_is_refused() {
        let bytes = b"\x92\xc4\x02[]\x81\xa1k\x95\xd9\x01a\xc3\xd1\xff\x00\xcd\x01\x00\xff";
        let items = decode_variable(bytes).unwrap().get("k").known_items();
        let texts: Vec<_> = items
            .iter()
            .map(|item| item.to_text().as_text().unwrap().to_owned())
            .collect();
        assert_eq!(texts, ["a", "true", "-256", "256", "-1"]);
        for end in 0..bytes.len() {
            assert!(decode_variable(&bytes[..end]).is_none());
        }
        assert!(decode_variable(&[0x91; 1000]).is_none());
    }
}
