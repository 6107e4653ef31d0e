//! The layout of a state file and of `show -json`. The layout only gives tokens their address and
//! effect: a token in a place that is not known here is still found.
//!
//! `data_effect` is the effect of a token in a data source. An apply replays those in a plan's own
//! copy of the state, and no others.

use std::collections::BTreeMap;
use std::io::Read;

use super::error::{ScanError, ScanResult};
use super::facts::RELEASE_TYPE;
use super::findings::{Checkpoint, Findings};
use super::json::{JsonWalker, Remainder};
use super::limits::MAP_BYTES;
use super::scanned::ScannedKind;
use super::top_level_keys::TopLevelKeys;
use crate::analysis::{Address, Data, Value};
use crate::finding::Level;
use crate::source::AUTH_TYPE;

/// A function that reads one JSON value.
type ReadValue<'a> = fn(&mut JsonWalker<'a>) -> ScanResult<()>;

/// A document that was read to its end.
pub(super) struct JsonDocument {
    pub kind: ScannedKind,
    pub remainder: Remainder,
}

/// Searches the JSON document that `input` starts with.
pub(super) fn read(
    input: &mut dyn Read,
    data_effect: Level,
    findings: &mut Findings,
) -> ScanResult<JsonDocument> {
    let mut keys = TopLevelKeys::default();
    let walked = JsonWalker::document(input, findings, |json, key| {
        keys.insert(key);
        let start = json.findings.checkpoint();
        top_level_value(json, key, data_effect)?;
        json.findings.set_missing_addresses(start, key);
        Ok(())
    });
    if let Err(ScanError::Unreadable(error)) = walked {
        return Err(ScanError::Unreadable(error));
    }
    if keys.is_encrypted() {
        return Err(ScanError::Encrypted);
    }
    // A syntax error is damage only in a file that has shown itself to be a plan or a state.
    let kind = keys.file_kind().ok_or(ScanError::NotPlanOrState)?;
    let remainder = walked?;
    Ok(JsonDocument { kind, remainder })
}

fn top_level_value(json: &mut JsonWalker, key: &str, data_effect: Level) -> ScanResult<()> {
    match key {
        // A state file.
        "outputs" => named_values(json, "output.", JsonWalker::search),
        "resources" => json.array(|json| state_resource(json, data_effect)),
        // `show -json`.
        "values" => shown_module(json, data_effect),
        "prior_state" => shown_module(json, Level::Replayed),
        "planned_values" => replayed(json, |json| shown_module(json, Level::Replayed)),
        "variables" => replayed(json, |json| named_values(json, "var.", JsonWalker::search)),
        "output_changes" => named_values(json, "output.", change),
        "resource_changes" => json.array(|json| addressed_object(json, change)),
        "resource_drift" => json.array(drift),
        "action_invocations" => replayed(json, |json| {
            json.array(|json| addressed_object(json, JsonWalker::search))
        }),
        "configuration" => replayed(json, configuration),
        "errored" => {
            json.findings.facts.is_errored = json.keep()?.as_bool() == Some(true);
            Ok(())
        }
        _ => json.search(),
    }
}

/// Reads a value in which an apply replays every token.
fn replayed<'a>(json: &mut JsonWalker<'a>, read_value: ReadValue<'a>) -> ScanResult<()> {
    let start = json.findings.checkpoint();
    read_value(json)?;
    json.findings.set_effect(start, Level::Replayed);
    Ok(())
}

/// Reads an object whose keys are names. Each value's address is `prefix` and its name.
fn named_values<'a>(
    json: &mut JsonWalker<'a>,
    prefix: &str,
    read_value: ReadValue<'a>,
) -> ScanResult<()> {
    json.object(|json, name| {
        let start = json.findings.checkpoint();
        read_value(json)?;
        json.findings.prefix_addresses(start, &[prefix, name]);
        Ok(())
    })
}

/// Reads an object with an `address`, and perhaps a `change`.
fn addressed_object<'a>(json: &mut JsonWalker<'a>, read_change: ReadValue<'a>) -> ScanResult<()> {
    let start = json.findings.checkpoint();
    let mut address = String::new();
    json.object(|json, key| match key {
        "address" => json.string_into(&mut address),
        "change" => read_change(json),
        _ => json.search(),
    })?;
    json.findings.prefix_addresses(start, &[&address]);
    Ok(())
}

/// Reads a change that the refresh found, and notes it if it is a deletion.
fn drift(json: &mut JsonWalker) -> ScanResult<()> {
    let start = json.findings.checkpoint();
    let mut address = String::new();
    let mut action = String::new();
    json.object(|json, key| match key {
        "address" => json.string_into(&mut address),
        "change" => json.object(|json, key| match key {
            "actions" => json.array(|json| json.string_into(&mut action)),
            _ => json.search(),
        }),
        _ => json.search(),
    })?;
    json.findings.prefix_addresses(start, &[&address]);
    let is_release = Address::parse(&address).local.split('.').next() == Some(RELEASE_TYPE);
    if action == "delete" && is_release && json.findings.facts.has_room_for(address.len()) {
        json.findings.facts.deleted_releases.insert(address);
    }
    Ok(())
}

/// Reads a planned change. An apply uses only its new value.
fn change(json: &mut JsonWalker) -> ScanResult<()> {
    json.object(|json, key| match key {
        "after" => replayed(json, JsonWalker::search),
        _ => json.search(),
    })
}

/// A resource's `mode` and `type`, which a state file and `show -json` both give.
#[derive(Default)]
struct ResourceKind {
    mode: String,
    resource_type: String,
}

impl ResourceKind {
    fn is_data_source(&self) -> bool {
        self.mode == "data"
    }

    /// Settles the effect and the cluster of the resource's tokens.
    fn describe_tokens(&self, start: Checkpoint, data_effect: Level, findings: &mut Findings) {
        if self.is_data_source() {
            findings.set_effect(start, data_effect);
        }
        if self.resource_type != AUTH_TYPE {
            findings.unset_cluster(start);
        }
    }
}

/// Reads a resource's attributes, whose `name` may be a cluster's.
fn attributes(json: &mut JsonWalker) -> ScanResult<()> {
    let start = json.findings.checkpoint();
    let mut name = String::new();
    json.object(|json, key| match key {
        "name" => json.string_into(&mut name),
        _ => json.search(),
    })?;
    json.findings.set_cluster(start, &name);
    Ok(())
}

/// Reads a resource of a state file, which gives its address in parts.
fn state_resource(json: &mut JsonWalker, data_effect: Level) -> ScanResult<()> {
    let start = json.findings.checkpoint();
    let mut kind = ResourceKind::default();
    let mut module = String::new();
    let mut name = String::new();
    let mut instances: Vec<(String, Value)> = Vec::new();
    let mut releases: Vec<String> = Vec::new();
    json.object(|json, key| match key {
        "module" => json.string_into(&mut module),
        "mode" => json.string_into(&mut kind.mode),
        "type" => json.string_into(&mut kind.resource_type),
        "name" => json.string_into(&mut name),
        "instances" if kind.is_data_source() && data_effect == Level::Replayed => {
            json.array(|json| kept_instance(json, &mut instances))
        }
        "instances" if kind.resource_type == RELEASE_TYPE => json.array(|json| {
            releases.push(state_instance(json)?);
            Ok(())
        }),
        "instances" => json.array(|json| state_instance(json).map(drop)),
        _ => json.search(),
    })?;
    let dot = if module.is_empty() { "" } else { "." };
    let data = if kind.is_data_source() { "data." } else { "" };
    let address = [&module, dot, data, &kind.resource_type, ".", &name];
    json.findings.prefix_addresses(start, &address);
    kind.describe_tokens(start, data_effect, json.findings);
    let facts = &mut json.findings.facts;
    for release in releases.iter().map(|index| address.concat() + index) {
        if facts.has_room_for(release.len()) {
            facts.releases.insert(release);
        }
    }
    if !instances.is_empty() && facts.has_room_for(address.concat().len()) {
        facts.add_data_source(&address.concat(), instances);
    }
    Ok(())
}

/// Reads an instance of a data source that an apply replays, and adds it to `instances`.
fn kept_instance(json: &mut JsonWalker, instances: &mut Vec<(String, Value)>) -> ScanResult<()> {
    let start = json.findings.checkpoint();
    let mut index = String::new();
    let mut attributes: BTreeMap<String, Value> = BTreeMap::new();
    let mut name = String::new();
    json.object(|json, key| match key {
        "index_key" => json.index_into(&mut index),
        "attributes" => json.object(|json, key| {
            let value = if key == "name" {
                json.string_into(&mut name)?;
                Value::text(&name)
            } else {
                without_type(json.keep()?)
            };
            if json.findings.facts.has_room_for(key.len()) {
                attributes.insert(key.to_owned(), value);
            }
            Ok(())
        }),
        _ => json.search(),
    })?;
    json.findings.set_cluster(start, &name);
    json.findings.prefix_addresses(start, &[&index]);
    if json
        .findings
        .facts
        .has_room_for(MAP_BYTES + index.len() + name.len())
    {
        instances.push((index, Value::map(attributes)));
    }
    Ok(())
}

/// A state keeps an attribute of no fixed type, such as a remote state's outputs, beside its type.
fn without_type(attribute: Value) -> Value {
    match &attribute.data {
        Data::Map(members) if members.keys().eq(["type", "value"]) => attribute.get("value"),
        _ => attribute,
    }
}

/// Reads an instance, and gives its index.
fn state_instance(json: &mut JsonWalker) -> ScanResult<String> {
    let start = json.findings.checkpoint();
    let mut index = String::new();
    json.object(|json, key| match key {
        "index_key" => json.index_into(&mut index),
        "attributes" => attributes(json),
        _ => json.search(),
    })?;
    json.findings.prefix_addresses(start, &[&index]);
    Ok(index)
}

/// Reads a module of `show -json`, or one of the objects that lead to it.
fn shown_module(json: &mut JsonWalker, data_effect: Level) -> ScanResult<()> {
    json.object(|json, key| match key {
        "values" | "root_module" => shown_module(json, data_effect),
        "child_modules" => json.array(|json| shown_module(json, data_effect)),
        "resources" => json.array(|json| shown_resource(json, data_effect)),
        "outputs" => named_values(json, "output.", JsonWalker::search),
        _ => json.search(),
    })
}

fn shown_resource(json: &mut JsonWalker, data_effect: Level) -> ScanResult<()> {
    let start = json.findings.checkpoint();
    let mut kind = ResourceKind::default();
    let mut address = String::new();
    json.object(|json, key| match key {
        "address" => json.string_into(&mut address),
        "mode" => json.string_into(&mut kind.mode),
        "type" => json.string_into(&mut kind.resource_type),
        "values" => attributes(json),
        _ => json.search(),
    })?;
    json.findings.prefix_addresses(start, &[&address]);
    kind.describe_tokens(start, data_effect, json.findings);
    Ok(())
}

/// Reads a plan's configuration. It holds a token only where one is written out in the source.
fn configuration(json: &mut JsonWalker) -> ScanResult<()> {
    json.object(|json, key| match key {
        "provider_config" => provider_config(json),
        "root_module" => configuration(json),
        "resources" => json.array(|json| addressed_object(json, JsonWalker::search)),
        "variables" => named_values(json, "var.", JsonWalker::search),
        "outputs" => named_values(json, "output.", JsonWalker::search),
        "module_calls" => named_values(json, "module.", JsonWalker::search),
        _ => json.search(),
    })
}

fn provider_config(json: &mut JsonWalker) -> ScanResult<()> {
    let mut providers: BTreeMap<String, Value> = BTreeMap::new();
    json.object(|json, key| {
        let start = json.findings.checkpoint();
        let provider = json.keep()?;
        json.findings.prefix_addresses(start, &["provider.", key]);
        if json.findings.facts.has_room_for(key.len()) {
            providers.insert(key.to_owned(), provider);
        }
        Ok(())
    })?;
    json.findings.facts.shown_providers = Some(Value::map(providers));
    Ok(())
}
