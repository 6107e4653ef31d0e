//! A module's declarations, by name.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use serde::Serialize;

use super::file::{AuthReference, ParsedFile};
use super::folder::Folder;
use crate::hcl::{Block, Dialect, Expression, Node, Place};

/// How many locals and parentheses [`Module::resolve`] follows, which ends a circle of them.
const MAX_HOPS: usize = 32;

/// The program that loads a module. They differ in which files they read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tool {
    Terraform,
    OpenTofu,
    Stacks,
    Terramate,
}

impl Tool {
    pub(super) fn owner_of(file: &ParsedFile) -> Self {
        match file.source.dialect {
            Dialect::Stacks => Self::Stacks,
            Dialect::Terramate => Self::Terramate,
            _ if file.name.trim_end_matches(".json").ends_with(".tofu") => Self::OpenTofu,
            _ => Self::Terraform,
        }
    }

    /// The files that it reads, in its order: by name, with the override files last.
    fn loads(self, files: &[Rc<ParsedFile>]) -> Vec<Rc<ParsedFile>> {
        let owned_by = |tool: Self| {
            files
                .iter()
                .filter(move |file| Self::owner_of(file) == tool)
        };
        let mut loaded: Vec<Rc<ParsedFile>> = owned_by(self).cloned().collect();
        if self == Self::OpenTofu {
            let shadowed: BTreeSet<String> = loaded
                .iter()
                .map(|it| it.name.replace(".tofu", ".tf"))
                .collect();
            loaded.extend(
                owned_by(Self::Terraform)
                    .filter(|it| !shadowed.contains(&it.name))
                    .cloned(),
            );
        }
        loaded.sort_by_cached_key(|file| (file.is_override(), file.name.clone()));
        loaded
    }
}

/// The last part of a provider's source address.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ProviderKind {
    Kubernetes,
    Helm,
    Kubectl,
    Aws,
    #[serde(untagged)]
    Other(String),
}

impl ProviderKind {
    pub fn of_source(source: &str) -> Self {
        let name = source.rsplit('/').next().unwrap_or(source).to_lowercase();
        match name.as_str() {
            "kubernetes" => Self::Kubernetes,
            "helm" => Self::Helm,
            "kubectl" => Self::Kubectl,
            "aws" => Self::Aws,
            _ => Self::Other(name),
        }
    }

    /// Whether it talks to a cluster whatever its settings are.
    pub fn is_cluster_client(&self) -> bool {
        matches!(self, Self::Kubernetes | Self::Helm | Self::Kubectl)
    }
}

#[derive(Clone)]
pub struct ProviderBlock {
    pub kind: ProviderKind,
    pub block: Block,
}

impl ProviderBlock {
    /// The block's label, which `required_providers` may map to a provider of another name.
    pub fn name(&self) -> &str {
        self.block.label(0)
    }

    /// In a stack, the second label.
    pub fn alias(&self) -> Option<&str> {
        self.block
            .literal("alias")
            .or(self.block.labels.get(1).map(String::as_str))
    }

    /// Such as `kubernetes` or `helm.east`.
    pub fn address(&self) -> String {
        let parts: Vec<&str> = [self.name()].into_iter().chain(self.alias()).collect();
        parts.join(".")
    }

    /// An empty block is the old way for a child module to say that it expects a provider.
    pub fn is_empty(&self) -> bool {
        let mut names = self.block.attributes.iter().map(|it| it.name.as_str());
        self.block.blocks.is_empty() && names.all(|name| matches!(name, "alias" | "version"))
    }
}

/// The declarations of one module, with its override files merged in.
#[derive(Default)]
pub struct Module {
    pub files: Vec<Rc<ParsedFile>>,
    pub locals: BTreeMap<String, Expression>,
    pub variables: BTreeMap<String, Block>,
    pub outputs: BTreeMap<String, Block>,
    /// The `module` blocks, and a stack's components.
    pub calls: BTreeMap<String, Block>,
    /// The `data` and `ephemeral` blocks, by an address such as `data.aws_region.this`.
    pub lookups: BTreeMap<String, Block>,
    pub providers: Vec<ProviderBlock>,
    /// The source address that each local name of a provider stands for.
    pub requirements: BTreeMap<String, String>,
    /// Its `backend` or `cloud` block.
    pub backend: Option<Block>,
    pub is_read_whole: bool,
    test_references: Vec<AuthReference>,
}

impl Module {
    pub fn new(folder: &Folder, tool: Tool) -> Self {
        let files = tool.loads(&folder.files);
        let mut module = Self {
            // Terramate decides which other files a stack has.
            is_read_whole: folder.is_read_whole() && tool != Tool::Terramate,
            test_references: folder.test_references.clone(),
            ..Self::default()
        };
        for block in files.iter().flat_map(|file| &file.blocks) {
            module.add(block.clone());
        }
        for index in 0..module.providers.len() {
            module.providers[index].kind = module.provider_kind(module.providers[index].name());
        }
        module.files = files;
        module
    }

    pub fn provider_kind(&self, local_name: &str) -> ProviderKind {
        ProviderKind::of_source(
            self.requirements
                .get(local_name)
                .map_or(local_name, String::as_str),
        )
    }

    /// The provider block with an address such as `aws.east`.
    pub fn provider(&self, address: &str) -> Option<&ProviderBlock> {
        self.providers.iter().find(|it| it.address() == address)
    }

    pub fn resource(&self, address: &str) -> Option<&Place> {
        self.files
            .iter()
            .find_map(|file| file.resources.get(address))
    }

    pub fn auth_references(&self, address: &str) -> impl Iterator<Item = &AuthReference> {
        let references = self.files.iter().flat_map(|file| &file.auth_references);
        let references = references.chain(&self.test_references);
        references.filter(move |reference| reference.address == address)
    }

    /// What an expression stands for, behind any locals, parentheses and `"${...}"`.
    pub fn resolve<'a>(&'a self, mut expression: &'a Expression) -> &'a Expression {
        for _ in 0..MAX_HOPS {
            let next = match (expression.node(), expression.names().as_slice()) {
                (Node::Parenthesis(inner), _) => Some(inner),
                (Node::Traversal(_, steps), ["local", name]) if steps.len() == 1 => {
                    self.locals.get(*name)
                }
                _ => None,
            };
            let Some(next) = next else { break };
            expression = next;
        }
        expression
    }

    fn add(&mut self, block: Block) {
        let label = block.label(0).to_owned();
        let (declarations, name) = match block.name.as_str() {
            "variable" => (&mut self.variables, label),
            "output" => (&mut self.outputs, label),
            "module" | "component" => (&mut self.calls, label),
            "data" | "ephemeral" => (
                &mut self.lookups,
                format!("{}.{label}.{}", block.name, block.label(1)),
            ),
            _ => return self.add_unnamed(block),
        };
        match declarations.get_mut(&name) {
            Some(earlier) => earlier.merge(block),
            None => drop(declarations.insert(name, block)),
        }
    }

    fn add_unnamed(&mut self, block: Block) {
        match block.name.as_str() {
            "locals" => self
                .locals
                .extend(block.attributes.into_iter().map(|it| (it.name, it.value))),
            "terraform" => block
                .blocks
                .into_iter()
                .for_each(|inner| self.add_unnamed(inner)),
            "backend" | "cloud" => self.backend = Some(block),
            "required_providers" => {
                for requirement in &block.attributes {
                    let name = &requirement.name;
                    let source = Block::of(requirement)
                        .literal("source")
                        .unwrap_or(name)
                        .to_owned();
                    self.requirements.insert(name.clone(), source);
                }
            }
            "provider" => {
                let provider = ProviderBlock {
                    kind: ProviderKind::of_source(block.label(0)),
                    block,
                };
                let mut earlier = self.providers.iter_mut();
                if provider.block.is_overridden
                    && let Some(earlier) = earlier.find(|it| it.address() == provider.address())
                {
                    return earlier.block.merge(provider.block);
                }
                self.providers.push(provider);
            }
            _ => {}
        }
    }
}
