//! What the source in a saved plan says about its providers, data sources and releases.

use std::collections::{BTreeMap, BTreeSet};

use hcl_edit::expr::ObjectKey;

use super::provider::{ClusterLogin, PlannedProvider, place_in};
use crate::scan::evaluate::{Evaluator, Scope, auth_lookup};
use crate::scan::facts::{Address, CLUSTER_AUTH, PlanFacts, module_prefix, parent_and_call};
use crate::scan::scanned::Place;
use crate::scan::value::{AuthLookup, Gap, Value};
use crate::source::{
    Lookup, LookupMode, Reference, Section, Unreadable, references_in_body, span_of,
};

pub(super) struct SavedPlan<'a> {
    evaluator: Evaluator<'a>,
    /// For each module that was asked about, the starts of its references to data sources.
    data_references: BTreeMap<&'a str, BTreeSet<Vec<String>>>,
}

impl<'a> SavedPlan<'a> {
    pub fn new(facts: &'a PlanFacts) -> Self {
        Self {
            evaluator: Evaluator::new(facts),
            data_references: BTreeMap::new(),
        }
    }

    /// The kubernetes, helm and kubectl providers of every module.
    pub fn clients(&mut self) -> Vec<ClusterLogin<'a>> {
        let mut clients: Vec<ClusterLogin> = Vec::new();
        let facts = self.evaluator.facts;
        for (key, source) in &facts.modules {
            if !source.may_configure_providers() {
                continue;
            }
            let Some(scope) = self.evaluator.scope(key) else {
                continue;
            };
            for block in &scope.module.cluster_providers {
                for instance in self.instances(&scope, &block.address(), &block.block) {
                    for provider in instance.connections(block.kind) {
                        let token = provider.settings.setting("token");
                        let signers = match token.as_ref().and_then(Value::gap) {
                            Some(Gap::FreshToken(lookup)) => self.aws_providers(lookup),
                            _ => Vec::new(),
                        };
                        clients.push(ClusterLogin { provider, signers });
                    }
                }
            }
        }
        clients
    }

    fn instances(
        &mut self,
        scope: &Scope<'a>,
        address: &str,
        block: &Section<'a>,
    ) -> Vec<PlannedProvider<'a>> {
        let instances = self.evaluator.instances(scope, block).into_iter();
        let provider = |settings: Value| PlannedProvider {
            address: format!("{}provider.{address}", module_prefix(scope.key)),
            settings,
            source: Some(block.clone()),
        };
        instances.map(provider).collect()
    }

    /// The instances of the AWS provider that a lookup uses, in its module or one above. There are
    /// none when only the environment configures it.
    fn aws_providers(&mut self, lookup: &AuthLookup) -> Vec<PlannedProvider<'a>> {
        let mut key = lookup.module.as_str();
        let mut address = lookup.provider.clone();
        let mut call: Option<&str> = None;
        while let Some(scope) = self.evaluator.scope(key) {
            if let Some(call) = call {
                address = passed_provider(&scope, call, &address).unwrap_or(address);
            }
            let mut blocks = scope.module.aws_providers.iter();
            if let Some(aws) = blocks.find(|aws| aws.address() == address)
                && !is_placeholder(&aws.block)
            {
                return self.instances(&scope, &address, &aws.block);
            }
            let Some((parent, name)) = parent_and_call(key) else {
                break;
            };
            (key, call) = (parent, Some(name));
        }
        Vec::new()
    }

    /// The AWS providers behind the `aws_eks_cluster_auth` data source at an address.
    pub fn signers_of(&mut self, address: &Address) -> Vec<PlannedProvider<'a>> {
        if address.is_data_source
            && address.type_name == CLUSTER_AUTH
            && let Some(scope) = self.evaluator.scope(&address.module)
            && let Some(lookup) = data_block(&scope, address)
        {
            return self.aws_providers(&auth_lookup(scope.key, lookup));
        }
        Vec::new()
    }

    /// Whether the address is a data source's, its module was read whole, and nothing there refers
    /// to it. Only its own module can.
    pub fn is_unreferenced(&mut self, address: &Address) -> bool {
        let facts = self.evaluator.facts;
        if !address.is_data_source || facts.lacks_source {
            return false;
        }
        let Some(scope) = self.evaluator.scope(&address.module) else {
            return false;
        };
        let is_read_whole = facts.modules[scope.key].parsed().unreadable.is_empty();
        if !is_read_whole || data_block(&scope, address).is_none() {
            return false;
        }
        let references = self.data_references.entry(scope.key);
        let references = references.or_insert_with(|| data_references(&scope));
        let names = ["data", &address.type_name, &address.name].map(str::to_owned);
        !(1..=names.len()).any(|count| references.contains(&names[..count]))
    }

    /// Where the resource or data source at an address is declared.
    pub fn declaration(&mut self, address: &Address) -> Place {
        if address.name.is_empty() {
            return Place::default();
        }
        let Some(scope) = self.evaluator.scope(&address.module) else {
            return Place::default();
        };
        let keyword = if address.is_data_source {
            "data"
        } else {
            "resource"
        };
        let labels = [address.type_name.as_str(), address.name.as_str()];
        for file in &scope.module.files {
            for block in file.body.get_blocks(keyword) {
                if block.labels.iter().map(|label| label.as_str()).eq(labels) {
                    return place_in(file, span_of(block).start);
                }
            }
        }
        Place::default()
    }

    /// The files that were needed so far and could not be parsed.
    pub fn unreadable(&self) -> Vec<&'a Unreadable> {
        let facts = self.evaluator.facts;
        let keys = self.evaluator.modules.keys();
        keys.flat_map(|key| &facts.modules[*key].parsed().unreadable)
            .collect()
    }

    /// Whether some source was left out to keep within a limit.
    pub fn lacks_source(&self) -> bool {
        self.evaluator.lacks_source || self.evaluator.facts.lacks_source
    }
}

fn data_block<'s, 'a>(scope: &'s Scope<'a>, address: &Address) -> Option<&'s Lookup<'a>> {
    scope.lookup(LookupMode::Data, &address.type_name, &address.name)
}

/// Up to the first three names of each reference in a module that starts with `data`.
fn data_references(scope: &Scope) -> BTreeSet<Vec<String>> {
    let mut starts: BTreeSet<Vec<String>> = BTreeSet::new();
    for file in &scope.module.files {
        for Reference { mut names, .. } in references_in_body(&file.body) {
            if names[0] == "data" {
                names.truncate(3);
                starts.insert(names);
            }
        }
    }
    starts
}

/// Whether a provider block only declares that the parent module passes the provider in.
fn is_placeholder(block: &Section) -> bool {
    block.blocks.is_empty() && block.settings.iter().all(|setting| setting.name == "alias")
}

/// The provider that a module call's `providers` hands down under the child's name `address`.
fn passed_provider(parent: &Scope, call: &str, address: &str) -> Option<String> {
    let call = parent.module.calls.iter().find(|it| it.name == call)?;
    for (key, value) in call.block.get("providers")?.value.as_object()?.iter() {
        let name = match key {
            ObjectKey::Ident(name) => name.as_str().to_owned(),
            ObjectKey::Expression(name) => Reference::of(name)?.names.join("."),
        };
        if name == address {
            let names = Reference::of(value.expr())?.names;
            // A third name is the key of one of OpenTofu's provider instances.
            return Some(names[..names.len().min(2)].join("."));
        }
    }
    None
}
