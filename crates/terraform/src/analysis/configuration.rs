//! A root module with its children, and the analysis of all their providers.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use ekstoken_base::iam::RolePattern;

use super::address::{Address, module_prefix};
use super::evaluator::{Evaluator, Scope};
use super::judge::Judge;
use super::login::{Login, Provider};
use super::plugin::is_unguarded_script;
use super::value::Value;
use super::verdict::{Guarding, Pipeline, Verdict};
use crate::finding::{self as rules, Finding, Location};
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
        let passed = match call.get("providers").map(Expression::node) {
            Some(Node::Object(items)) => items.iter().find(|(name, _)| name.address() == address),
            _ => None,
        };
        match passed {
            Some((_, provider)) => {
                self.provider_block(parent, &without_instance(&provider.address()))
            }
            None => self.provider_block(parent, address),
        }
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
                !module.is_read_whole
                    || module
                        .providers
                        .iter()
                        .any(|provider| provider.kind == kind)
            };
            let first_use = self.modules.iter().find_map(|(key, module)| {
                let is_passed = self.calls_to(key).any(|(parent, _)| may_configure(parent));
                let mut resources = module.files.iter().flat_map(|file| &file.resources);
                let (_, place) =
                    resources.find(|(address, _)| address.split('_').next() == Some(name))?;
                (module.provider_kind(name) == kind && !is_passed && !may_configure(key))
                    .then_some(place)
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

/// A third name is the key of one of OpenTofu's provider instances.
fn without_instance(address: &str) -> String {
    address.split('.').take(2).collect::<Vec<&str>>().join(".")
}

/// What was found in one configuration, or in several.
#[derive(Default)]
pub struct Analysis {
    pub verdicts: Vec<Verdict>,
    /// For each data source that signs a token: where it is, and the finding that stands unless a
    /// provider's names it.
    pub lookups: Vec<(Location, Finding)>,
    pub others: Vec<Finding>,
    /// The pipeline's, and those that any provider declares.
    pub plan_roles: Vec<RolePattern>,
}

impl Analysis {
    pub fn of(evaluator: &mut Evaluator, providers: &[Provider], pipeline: &Pipeline) -> Self {
        let logins: Vec<Vec<Login>> = providers.iter().map(Provider::logins).collect();
        let plugins = logins.iter().flatten().flat_map(|login| &login.plugins);
        let declared: Vec<Value> = plugins
            .flat_map(|plugin| plugin.declared("--plan-role"))
            .collect();
        let mut plan_roles = [pipeline.given_roles.as_slice(), &pipeline.job_roles].concat();
        plan_roles.extend(
            declared
                .iter()
                .filter_map(|role| role.as_text()?.parse().ok()),
        );

        let mut analysis = Self::default();
        for (provider, logins) in providers
            .iter()
            .zip(&logins)
            .filter(|(_, logins)| !logins.is_empty())
        {
            let verdict = Verdict {
                block: provider.declaration.clone().map(|(_, block)| block),
                methods: BTreeSet::new(),
                guard: Guarding::NotEks,
                findings: Vec::new(),
                lookups: Vec::new(),
            };
            let judge = Judge {
                evaluator,
                pipeline,
                plan_roles: &plan_roles,
                provider,
                verdict,
            };
            analysis.verdicts.push(judge.verdict(logins));
        }
        for scope in evaluator.scopes() {
            analysis.add_lookups(evaluator.configuration, &scope);
            analysis.add_provisioners(evaluator, &scope);
        }
        analysis.plan_roles = plan_roles;
        analysis
    }

    fn add_lookups(&mut self, configuration: &Configuration, scope: &Scope) {
        for local in scope.module.lookups.keys() {
            let address = Address {
                module: scope.key.to_owned(),
                local: local.clone(),
            };
            if !address.is_auth() || !address.is_data_source() {
                continue;
            }
            let mut places = configuration.declaration(&address);
            let declared = Location::of(&places[0]);
            let (rule, message, remedy) = match scope
                .module
                .auth_references(local)
                .find(|it| it.may_give_token)
            {
                Some(first_use) => {
                    places.insert(0, first_use.place.clone());
                    let message =
                        format!("this uses the token of {address}, which a saved plan freezes");
                    (
                        rules::FROZEN_TOKEN,
                        message,
                        "Have whatever needs the token run `ekstoken token`",
                    )
                }
                None => {
                    let message =
                        format!("nothing uses {address}, which stores a token in plans and state");
                    (rules::STORED_TOKEN, message, "Remove the data source")
                }
            };
            self.lookups.push((
                declared,
                Finding::at(rule, &places, &address.to_string(), &message, remedy),
            ));
        }
    }

    fn add_provisioners<'a>(&mut self, evaluator: &mut Evaluator<'a>, scope: &Scope<'a>) {
        for script in scope.module.files.iter().flat_map(|file| &file.scripts) {
            let values = evaluator.value(scope, script).alternatives();
            if values
                .iter()
                .filter_map(Value::sketch)
                .chain([script.text()])
                .any(is_unguarded_script)
            {
                let places = [
                    vec![script.place().clone()],
                    evaluator.configuration.calls_above(scope.key),
                ];
                self.others.push(Finding::at(
                    rules::UNGUARDED_LOCAL_EXEC,
                    &places.concat(),
                    "configuration",
                    "a local-exec provisioner reaches the cluster through a command that has no \
                     guard",
                    "Run ekstoken in place of `aws` or the authenticator, with the same arguments",
                ));
            }
        }
    }

    /// One for each rule at each place and address. A data source's own finding gives way to a
    /// provider's, and an unused token to a use of it in another configuration.
    pub fn findings(&self) -> Vec<Finding> {
        let mut covered: BTreeSet<&Location> =
            self.verdicts.iter().flat_map(|it| &it.lookups).collect();
        let mut lookups: Vec<&(Location, Finding)> = self.lookups.iter().collect();
        lookups.sort_by_key(|(_, finding)| finding.rule.level);
        lookups.retain(|(declared, _)| covered.insert(declared));
        let of_providers = self.verdicts.iter().flat_map(|verdict| &verdict.findings);
        let all = of_providers
            .chain(lookups.into_iter().map(|(_, finding)| finding))
            .chain(&self.others);
        let distinct: BTreeSet<&Finding> = all.collect();
        distinct.into_iter().cloned().collect()
    }
}
