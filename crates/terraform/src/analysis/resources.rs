//! What a root module's providers keep in their clusters.

use std::collections::BTreeSet;

use ekstoken_base::names::Namespace;

use super::configuration::provider_address;
use super::evaluator::{Evaluator, Scope};
use super::value::Data;
use crate::hcl::Block;

impl<'a> Evaluator<'a> {
    /// The namespaces of a helm provider's releases. `None` unless each release is sure to exist,
    /// and its namespace is known. A role need have no rights where a release is switched off.
    pub fn release_namespaces(&mut self, provider: &str) -> Option<BTreeSet<String>> {
        if !self.is_read_whole() {
            return None;
        }
        let mut namespaces: BTreeSet<String> = BTreeSet::new();
        for (scope, release) in self.resources_of(provider) {
            if !self.always_exists(&scope, release) {
                return None;
            }
            let name = match release.get("namespace") {
                Some(setting) => self.value(&scope, setting).as_text()?.to_owned(),
                None => "default".to_owned(),
            };
            namespaces.insert(name.parse::<Namespace>().ok()?.to_string());
        }
        Some(namespaces)
    }

    /// Whether a provider has a resource whatever the variables are, and so is used by every plan.
    pub fn always_uses(&mut self, provider: &str) -> bool {
        let resources = self.resources_of(provider);
        let mut resources = resources.iter();
        resources.any(|(scope, resource)| self.always_exists(scope, resource))
    }

    /// The resources, in any module that was read, of the root's provider with this address.
    fn resources_of(&self, provider: &str) -> Vec<(Scope<'a>, &'a Block)> {
        let mut found: Vec<(Scope, &Block)> = Vec::new();
        for scope in self.scopes() {
            let files = scope.module.files.iter();
            for resource in files.flat_map(|file| &file.cluster_resources) {
                let used = self
                    .configuration
                    .provider_block(scope.key, &provider_address(resource));
                if used.is_some_and(|(key, block)| key.is_empty() && block.address() == provider) {
                    found.push((scope.clone(), resource));
                }
            }
        }
        found
    }

    /// Whether every module that is called was read, and no override file changes a resource.
    fn is_read_whole(&self) -> bool {
        let modules = &self.configuration.modules;
        modules.iter().all(|(key, module)| {
            let is_read =
                |name| modules.contains_key(format!("{key}.{name}").trim_start_matches('.'));
            let mut resources = module.files.iter().flat_map(|file| &file.cluster_resources);
            module.is_read_whole
                && module.calls.keys().all(is_read)
                && !resources.any(|resource| resource.is_overridden)
        })
    }

    /// Whether a block, and each call that leads to its module, has at least one instance.
    fn always_exists(&mut self, scope: &Scope<'a>, block: &Block) -> bool {
        let answers = self.have_instances(scope, block);
        answers.iter().all(|answer| *answer == Some(true))
    }

    /// Whether neither a block nor a call that leads to its module is known to be switched off.
    pub(super) fn may_exist(&mut self, scope: &Scope<'a>, block: &Block) -> bool {
        !self.have_instances(scope, block).contains(&Some(false))
    }

    /// For a block and each call above it that is repeated: whether it has an instance, if known.
    fn have_instances(&mut self, scope: &Scope<'a>, block: &Block) -> Vec<Option<bool>> {
        let mut answers: Vec<Option<bool>> = Vec::new();
        if let Some(repetition) = block.get("count").or(block.get("for_each")) {
            let value = self.value(scope, repetition);
            answers.push(match value.data {
                Data::Number(count) => Some(count > 0),
                Data::Map(ref members) => Some(!members.is_empty()),
                _ => value.items().map(|items| !items.is_empty()),
            });
        }
        if let Some((parent, call)) = self.configuration.call_of(scope.key)
            && let Some(parent) = self.scope(parent)
        {
            answers.extend(self.have_instances(&parent, call));
        }
        answers
    }
}
