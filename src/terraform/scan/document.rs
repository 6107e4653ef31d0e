//! The layout of a state file and of `show -json`. It only gives tokens their address and effect: one in a place
//! that is not known here is still found.

use std::io::Read;

use super::error::{Fault, Outcome};
use super::findings::{Findings, Mark};
use super::json::Json;
use super::{Effect, Format};

/// The data source whose `name` is the cluster's.
const CLUSTER_AUTH: &str = "aws_eks_cluster_auth";

/// `of_data` is the effect of a token in a data source: a plan's own copy of the state replays those.
pub(super) fn read(input: &mut dyn Read, of_data: Effect, found: &mut Findings) -> Outcome<Format> {
    let mut signs = Signs::default();
    let outcome = Json::document(input, found, |json, key| {
        signs.note(key);
        let mark = json.found.mark();
        section(json, key, of_data)?;
        json.found.name_the_rest(mark, key);
        Ok(())
    });
    match outcome {
        Err(fault @ Fault::Unreadable(_)) => Err(fault),
        _ if signs.is_encrypted() => Err(Fault::Encrypted),
        outcome => signs
            .format()
            .ok_or(Fault::Unknown)
            .and_then(|format| outcome.map(|()| format)),
    }
}

/// What the top-level keys say that the document is.
#[derive(Default)]
struct Signs {
    version: bool,
    lineage: bool,
    format_version: bool,
    terraform_version: bool,
    plan: bool,
    encrypted_data: bool,
    sops: bool,
    other: bool,
}

impl Signs {
    fn note(&mut self, key: &str) {
        *match key {
            "version" => &mut self.version,
            "lineage" => &mut self.lineage,
            "format_version" => &mut self.format_version,
            "terraform_version" => &mut self.terraform_version,
            "planned_values" | "resource_changes" | "prior_state" | "configuration" => {
                &mut self.plan
            }
            "encrypted_data" => &mut self.encrypted_data,
            "sops" => &mut self.sops,
            _ => &mut self.other,
        } = true;
    }

    /// SOPS keeps a state's keys and encrypts its values.
    fn is_encrypted(&self) -> bool {
        self.encrypted_data || (self.sops && self.format().is_some())
    }

    fn format(&self) -> Option<Format> {
        match self {
            Self {
                format_version: true,
                plan: true,
                ..
            } => Some(Format::PlanJson),
            // An empty state shows as `format_version` alone. `validate -json` and others have that key too.
            Self {
                format_version: true,
                ..
            } => (self.terraform_version || !self.other).then_some(Format::StateJson),
            Self { version: true, .. } => {
                (self.terraform_version || self.lineage).then_some(Format::State)
            }
            _ => None,
        }
    }
}

fn section(json: &mut Json, key: &str, of_data: Effect) -> Outcome<()> {
    match key {
        // A state file.
        "outputs" => named(json, "output.", Json::search),
        "resources" => json.array(|json| resource(json, of_data)),
        // `show -json`.
        "values" => shown_module(json, of_data),
        "prior_state" => shown_module(json, Effect::Replayed),
        "planned_values" => replayed(json, |json| shown_module(json, Effect::Replayed)),
        "variables" => replayed(json, |json| named(json, "var.", Json::search)),
        "output_changes" => named(json, "output.", change),
        "resource_changes" => json.array(|json| addressed(json, change)),
        "resource_drift" => json.array(|json| addressed(json, Json::search)),
        "configuration" => replayed(json, configuration),
        _ => json.search(),
    }
}

fn replayed<'a>(
    json: &mut Json<'a>,
    read: impl FnOnce(&mut Json<'a>) -> Outcome<()>,
) -> Outcome<()> {
    let mark = json.found.mark();
    read(json).map(|()| json.found.set_effect(mark, Effect::Replayed))
}

/// An object whose keys are names of one kind, such as `var.`.
fn named<'a>(
    json: &mut Json<'a>,
    kind: &str,
    read: fn(&mut Json<'a>) -> Outcome<()>,
) -> Outcome<()> {
    json.object(|json, name| {
        let mark = json.found.mark();
        read(json).map(|()| json.found.prefix(mark, &[kind, name]))
    })
}

/// An object with an `address`, and perhaps a `change`.
fn addressed<'a>(json: &mut Json<'a>, change: fn(&mut Json<'a>) -> Outcome<()>) -> Outcome<()> {
    let (mark, mut address) = (json.found.mark(), String::new());
    json.object(|json, key| match key {
        "address" => json.text(&mut address),
        "change" => change(json),
        _ => json.search(),
    })?;
    json.found.prefix(mark, &[&address]);
    Ok(())
}

fn change(json: &mut Json) -> Outcome<()> {
    json.object(|json, key| {
        if key == "after" {
            replayed(json, Json::search)
        } else {
            json.search()
        }
    })
}

/// The fields that a resource has in both forms.
#[derive(Default)]
struct Sort {
    mode: String,
    resource_type: String,
}

impl Sort {
    fn read(&mut self, json: &mut Json, key: &str) -> Outcome<()> {
        match key {
            "mode" => json.text(&mut self.mode),
            "type" => json.text(&mut self.resource_type),
            _ => json.search(),
        }
    }

    fn is_data(&self) -> bool {
        self.mode == "data"
    }

    fn describe(&self, mark: Mark, of_data: Effect, found: &mut Findings) {
        if self.is_data() {
            found.set_effect(mark, of_data);
        }
        if self.resource_type != CLUSTER_AUTH {
            found.unset_cluster(mark);
        }
    }
}

fn attributes(json: &mut Json) -> Outcome<()> {
    let (mark, mut name) = (json.found.mark(), String::new());
    json.object(|json, key| {
        if key == "name" {
            json.text(&mut name)
        } else {
            json.search()
        }
    })?;
    json.found.set_cluster(mark, &name);
    Ok(())
}

/// A resource of a state file, which spells its address out in parts.
fn resource(json: &mut Json, of_data: Effect) -> Outcome<()> {
    let (mark, mut sort, mut module, mut name) = (
        json.found.mark(),
        Sort::default(),
        String::new(),
        String::new(),
    );
    json.object(|json, key| match key {
        "module" => json.text(&mut module),
        "name" => json.text(&mut name),
        "instances" => json.array(instance),
        _ => sort.read(json, key),
    })?;
    let (dot, data) = (
        if module.is_empty() { "" } else { "." },
        if sort.is_data() { "data." } else { "" },
    );
    json.found
        .prefix(mark, &[&module, dot, data, &sort.resource_type, ".", &name]);
    sort.describe(mark, of_data, json.found);
    Ok(())
}

fn instance(json: &mut Json) -> Outcome<()> {
    let (mark, mut index) = (json.found.mark(), String::new());
    json.object(|json, key| match key {
        "index_key" => json.index(&mut index),
        "attributes" => attributes(json),
        _ => json.search(),
    })?;
    json.found.prefix(mark, &[&index]);
    Ok(())
}

/// A module of `show -json`, or one of the objects that lead to it.
fn shown_module(json: &mut Json, of_data: Effect) -> Outcome<()> {
    json.object(|json, key| match key {
        "values" | "root_module" => shown_module(json, of_data),
        "child_modules" => json.array(|json| shown_module(json, of_data)),
        "resources" => json.array(|json| shown_resource(json, of_data)),
        "outputs" => named(json, "output.", Json::search),
        _ => json.search(),
    })
}

fn shown_resource(json: &mut Json, of_data: Effect) -> Outcome<()> {
    let (mark, mut sort, mut address) = (json.found.mark(), Sort::default(), String::new());
    json.object(|json, key| match key {
        "address" => json.text(&mut address),
        "values" => attributes(json),
        _ => sort.read(json, key),
    })?;
    json.found.prefix(mark, &[&address]);
    sort.describe(mark, of_data, json.found);
    Ok(())
}

/// Holds a token only where one is written out in the source.
fn configuration(json: &mut Json) -> Outcome<()> {
    json.object(|json, key| match key {
        "provider_config" => named(json, "provider.", Json::search),
        "root_module" => configuration(json),
        "resources" => json.array(|json| addressed(json, Json::search)),
        "variables" => named(json, "var.", Json::search),
        "outputs" => named(json, "output.", Json::search),
        "module_calls" => named(json, "module.", Json::search),
        _ => json.search(),
    })
}
