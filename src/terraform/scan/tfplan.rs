//! The layout of a plan's `tfplan` member, by the field numbers of `planfile.proto`. Its values are msgpack, which
//! keeps a string's bytes together, so they are searched as they are. So is every field that is not known here.

use std::io::Read;

use super::Effect;
use super::error::{Fault, Outcome};
use super::findings::{Findings, Mark};
use super::protobuf::Value::{Bytes, Number};
use super::protobuf::{Value, fields};

const VERSION: u64 = 1;
const VARIABLES: u64 = 2;
const RESOURCE_CHANGES: u64 = 3;
const OUTPUT_CHANGES: u64 = 4;
const BACKEND: u64 = 13;
const RESOURCE_DRIFT: u64 = 18;

const CHANGE_ACTION: u64 = 1;
const CHANGE_VALUES: u64 = 2;
/// Delete and forget: the actions that have no new value.
const REMOVALS: [u64; 2] = [5, 8];

/// A message that has a name, and perhaps a change.
struct Named {
    kind: &'static str,
    name_field: u64,
    change_field: Option<u64>,
}

const VARIABLE: Named = Named {
    kind: "var.",
    name_field: 1,
    change_field: None,
};
const OUTPUT: Named = Named {
    kind: "output.",
    name_field: 1,
    change_field: Some(2),
};
const RESOURCE: Named = Named {
    kind: "",
    name_field: 13,
    change_field: Some(9),
};
const DRIFT: Named = Named {
    change_field: None,
    ..RESOURCE
};
const BACKEND_TYPE: Named = Named {
    kind: "backend.",
    ..VARIABLE
};

pub(super) fn read(plan: &mut dyn Read, found: &mut Findings) -> Outcome<()> {
    let mut has_version = false;
    fields(plan, |field, value| {
        let mark = found.mark();
        has_version |= field == VERSION;
        match (field, value) {
            (VARIABLES, Bytes(message)) => VARIABLE.read(message, found)?,
            (BACKEND, Bytes(message)) => BACKEND_TYPE.read(message, found)?,
            (RESOURCE_CHANGES, Bytes(message)) => RESOURCE.read(message, found)?,
            (OUTPUT_CHANGES, Bytes(message)) => OUTPUT.read(message, found)?,
            (RESOURCE_DRIFT, Bytes(message)) => DRIFT.read(message, found)?,
            (_, value) => search(value, found)?,
        }
        if matches!(field, VARIABLES | BACKEND) {
            found.set_effect(mark, Effect::Replayed);
        }
        Ok(())
    })?;
    if has_version {
        Ok(())
    } else {
        Err(Fault::Damaged(None))
    }
}

impl Named {
    fn read(&self, message: &mut dyn Read, found: &mut Findings) -> Outcome<()> {
        let (mark, mut name) = (found.mark(), String::new());
        fields(message, |field, value| match value {
            Bytes(text) if field == self.name_field => found.text(text).map(|text| name = text),
            Bytes(message) if Some(field) == self.change_field => change(message, found),
            value => search(value, found),
        })?;
        found.prefix(mark, &[self.kind, &name]);
        Ok(())
    }
}

/// Its values are the old one, the new one, or both in that order.
fn change(message: &mut dyn Read, found: &mut Findings) -> Outcome<()> {
    let (mut is_removal, mut last_value): (bool, Option<Mark>) = (false, None);
    fields(message, |field, value| {
        match (field, &value) {
            (CHANGE_ACTION, Number(action)) => is_removal = REMOVALS.contains(action),
            (CHANGE_VALUES, _) => last_value = Some(found.mark()),
            _ => {}
        }
        search(value, found)
    })?;
    if let Some(new_value) = last_value.filter(|_| !is_removal) {
        found.set_effect(new_value, Effect::Replayed);
    }
    Ok(())
}

fn search(value: Value, found: &mut Findings) -> Outcome<()> {
    match value {
        Bytes(bytes) => found.search(bytes),
        Number(_) => Ok(()),
    }
}
