//! The layout of a plan's `tfplan` member, by the field numbers of `planfile.proto`. Its values are
//! msgpack, which keeps a string's bytes together, so they are searched as they are. So is every
//! field that is not known here.

use std::io::Read;

use super::error::{ScanError, ScanResult};
use super::findings::{Checkpoint, Findings};
use super::protobuf::FieldValue::{Bytes, Number};
use super::protobuf::{FieldValue, for_each_field};
use super::scanned::Effect;

// The fields of the message `Plan`.
const VERSION: u64 = 1;
const VARIABLES: u64 = 2;
const RESOURCE_CHANGES: u64 = 3;
const OUTPUT_CHANGES: u64 = 4;
const BACKEND: u64 = 13;
const RESOURCE_DRIFT: u64 = 18;
// Only Terraform has these two.
const STATE_STORE: u64 = 29;
const ACTION_INVOCATIONS: u64 = 30;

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

const VARIABLE_LAYOUT: MessageLayout = MessageLayout {
    address_prefix: "var.",
    name_field: 1,
    change_field: None,
};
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
/// Drift records a change that has happened, so an apply replays none of it.
const DRIFT_LAYOUT: MessageLayout = MessageLayout {
    change_field: None,
    ..RESOURCE_LAYOUT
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
            (VARIABLES, Bytes(message)) => VARIABLE_LAYOUT.read(message, findings)?,
            (BACKEND, Bytes(message)) => BACKEND_LAYOUT.read(message, findings)?,
            (STATE_STORE, Bytes(message)) => STATE_STORE_LAYOUT.read(message, findings)?,
            (ACTION_INVOCATIONS, Bytes(message)) => ACTION_LAYOUT.read(message, findings)?,
            (RESOURCE_CHANGES, Bytes(message)) => RESOURCE_LAYOUT.read(message, findings)?,
            (OUTPUT_CHANGES, Bytes(message)) => OUTPUT_LAYOUT.read(message, findings)?,
            (RESOURCE_DRIFT, Bytes(message)) => DRIFT_LAYOUT.read(message, findings)?,
            (_, value) => search(value, findings)?,
        }
        if matches!(
            field,
            VARIABLES | BACKEND | STATE_STORE | ACTION_INVOCATIONS
        ) {
            findings.set_effect(start, Effect::Replayed);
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

/// Searches a `Change` message. Its values are the old one, the new one, or both in that order.
fn read_change(message: &mut dyn Read, findings: &mut Findings) -> ScanResult<()> {
    let mut is_removal = false;
    let mut last_value: Option<Checkpoint> = None;
    for_each_field(message, |field, value| {
        match (field, &value) {
            (CHANGE_ACTION, Number(action)) => is_removal = matches!(*action, DELETE | FORGET),
            (CHANGE_VALUES, _) => last_value = Some(findings.checkpoint()),
            _ => {}
        }
        search(value, findings)
    })?;
    if !is_removal && let Some(new_value) = last_value {
        findings.set_effect(new_value, Effect::Replayed);
    }
    Ok(())
}

fn search(value: FieldValue, findings: &mut Findings) -> ScanResult<()> {
    match value {
        Bytes(bytes) => findings.search(bytes),
        Number(_) => Ok(()),
    }
}
