//! A root module with its children, and the providers that they declare and use.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::address::{Address, module_prefix};
use super::evaluator::{Evaluator, Scope};
use super::login::Provider;
use crate::hcl::{Block, Expression, Node, Place};
use crate::source::{Module, ProviderBlock, ProviderKind};

#[derive(Default)]
pub struct Configuration {
    /// Those that were read, by their keys.
    pub modules: BTreeMap<String, Rc<Module>>,
}

impl Configuration {
    /// The key of a module's parent, and the block there that calls it.
    pub(super) fn call_of<'k>(&self, key: &'k str) -> Option<(&'k str, &Block)> {
        let (parent, name) = key.rsplit_once('.').unwrap_or(("", key));
        Some((
            parent,
            self.modules
                .get(parent)?
                .calls
                .get(name)
                .filter(|_| !key.is_empty())?,
        ))
    }

    /// The calls that lead to a module, the innermost first.
    fn calls_to<'c>(&'c self, key: &'c str) -> impl Iterator<Item = (&'c str, &'c Block)> {
        std::iter::successors(self.call_of(key), |(parent, _)| self.call_of(parent))
    }

    /// The block that configures what the module with this key calls `address`, there or in a
    /// module above. It comes with its own module's key.
    pub(super) fn provider_block<'c>(
        &'c self,
        key: &str,
        address: &str,
    ) -> Option<(&'c str, &'c ProviderBlock)> {
        let (key, module) = self.modules.get_key_value(key)?;
        if let Some(declared) = module.provider(address).filter(|it| !it.is_empty()) {
            return Some((key, declared));
        }
        let (parent, call) = self.call_of(key)?;
        let passed = passed_provider(call, address);
        self.provider_block(parent, passed.as_deref().unwrap_or(address))
    }

    /// A comment above a call waives a rule in all of its module.
    pub(super) fn calls_above(&self, key: &str) -> Vec<Place> {
        self.calls_to(key)
            .map(|(_, call)| call.place.clone())
            .collect()
    }

    /// Where a resource or a lookup is declared, and then the calls above that.
    pub fn declaration(&self, address: &Address) -> Vec<Place> {
        let Some(module) = self.modules.get(&address.module) else {
            return Vec::new();
        };
        let lookup = module.lookups.get(&address.local).map(|block| &block.place);
        let Some(place) = lookup.or(module.resource(&address.local)) else {
            return Vec::new();
        };
        [vec![place.clone()], self.calls_above(&address.module)].concat()
    }

    /// An empty block for each provider that resources use and nothing configures.
    fn implied_providers(&self) -> Vec<ProviderBlock> {
        let mut implied: Vec<ProviderBlock> = Vec::new();
        for name in ["kubernetes", "helm", "kubectl"] {
            let kind = ProviderKind::of_source(name);
            let may_configure = |key: &str| {
                let module = &self.modules[key];
                let is_default = |it: &ProviderBlock| it.kind == kind && it.alias().is_none();
                !module.is_read_whole || module.providers.iter().any(is_default)
            };
            let first_use = self.modules.iter().find_map(|(key, module)| {
                let is_passed = self.calls_to(key).any(|(parent, call)| {
                    may_configure(parent) || passed_provider(call, name).is_some()
                });
                let mut resources = module.files.iter().flat_map(|file| &file.cluster_resources);
                let resource = resources.find(|it| provider_address(it) == name)?;
                (module.provider_kind(name) == kind && !is_passed && !may_configure(key))
                    .then_some(&resource.place)
            });
            if let Some(place) = first_use {
                let mut block = Block::new("provider", place.clone());
                block.labels.push(name.to_owned());
                implied.push(ProviderBlock { kind, block });
            }
        }
        implied
    }
}

impl<'a> Evaluator<'a> {
    pub fn provider(&mut self, scope: &Scope<'a>, declared: &ProviderBlock) -> Provider {
        let instances = self.instances(scope, &declared.block).alternatives();
        let settings = instances
            .iter()
            .flat_map(|list| list.known_items().into_iter().chain(list.unknown_rest()));
        Provider {
            address: format!(
                "{}provider.{}",
                module_prefix(scope.key),
                declared.address()
            ),
            kind: declared.kind.clone(),
            settings: settings.collect(),
            declaration: Some((scope.key.to_owned(), declared.clone())),
        }
    }

    /// The providers that every module declares.
    pub fn declared_providers(&mut self) -> Vec<Provider> {
        let mut providers: Vec<Provider> = Vec::new();
        for scope in self.scopes() {
            // An empty block in a child only says that its parent passes the provider in.
            let own = scope
                .module
                .providers
                .iter()
                .filter(|it| scope.key.is_empty() || !it.is_empty());
            for declared in own.filter(|it| it.kind != ProviderKind::Aws) {
                providers.push(self.provider(&scope, declared));
            }
        }
        providers
    }

    /// Those that Terraform makes up for a root module, which only their variables configure.
    pub fn implied_providers(&mut self) -> Vec<Provider> {
        let Some(root) = self.scope("") else {
            return Vec::new();
        };
        let implied = self.configuration.implied_providers();
        implied
            .iter()
            .map(|declared| self.provider(&root, declared))
            .collect()
    }

    pub(super) fn scopes(&self) -> Vec<Scope<'a>> {
        self.configuration
            .modules
            .keys()
            .filter_map(|key| self.scope(key))
            .collect()
    }

    /// The AWS provider that a lookup uses. `None` when only the environment configures it.
    pub fn signer_of(&mut self, lookup: &Address) -> Option<Provider> {
        let block = self
            .configuration
            .modules
            .get(&lookup.module)?
            .lookups
            .get(&lookup.local)?;
        self.aws_provider(&lookup.module, &provider_address(block))
    }

    /// The provider that the module with this key calls `address`, there or in a module above.
    pub(super) fn aws_provider(&mut self, key: &str, address: &str) -> Option<Provider> {
        let (key, declared) = self.configuration.provider_block(key, address)?;
        Some(self.provider(&self.scope(key)?, declared))
    }
}

/// The address of the provider that a resource or a lookup uses, such as `aws.east`. Unless it
/// names one, that is the first word of its type.
pub fn provider_address(block: &Block) -> String {
    match block.get("provider") {
        Some(provider) => without_instance(&provider.address()),
        None => block
            .label(0)
            .split('_')
            .next()
            .unwrap_or_default()
            .to_owned(),
    }
}

/// The provider that a module call passes in under an address.
fn passed_provider(call: &Block, address: &str) -> Option<String> {
    let Node::Object(items) = call.get("providers").map(Expression::node)? else {
        return None;
    };
    let (_, provider) = items.iter().find(|(name, _)| name.address() == address)?;
    Some(without_instance(&provider.address()))
}

/// A third name is the key of one of OpenTofu's provider instances.
fn without_instance(address: &str) -> String {
    address.split('.').take(2).collect::<Vec<&str>>().join(".")
}
