//! A module's declarations, by name.

use std::collections::{BTreeMap, BTreeSet};

use super::file::SourceFile;
use super::provider::{AwsProvider, ClusterProvider, ProviderKind};
use super::reference::Reference;
use super::section::{Section, Setting};

/// The program that loads a module. They differ in which files they read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    Terraform,
    OpenTofu,
}

/// A `variable` block.
pub struct Variable<'a> {
    pub default: Option<Setting<'a>>,
    /// A saved plan does not hold such a variable, so an apply reads it again.
    pub is_ephemeral: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LookupMode {
    /// Read at plan time, and kept in the plan.
    Data,
    /// Read again at apply.
    Ephemeral,
}

/// A `data` or `ephemeral` block.
pub struct Lookup<'a> {
    pub mode: LookupMode,
    /// Such as `aws_eks_cluster_auth`.
    pub type_name: &'a str,
    pub name: &'a str,
    pub block: Section<'a>,
}

/// A `module` block.
pub struct ModuleCall<'a> {
    pub name: &'a str,
    /// It has `source`, `providers` and the inputs.
    pub block: Section<'a>,
}

/// The declarations of one module, with its override files merged in.
#[derive(Default)]
pub struct Module<'a> {
    pub files: Vec<&'a SourceFile>,
    pub locals: BTreeMap<&'a str, Setting<'a>>,
    pub variables: BTreeMap<&'a str, Variable<'a>>,
    pub outputs: BTreeMap<&'a str, Section<'a>>,
    pub lookups: BTreeMap<(LookupMode, &'a str, &'a str), Lookup<'a>>,
    pub calls: Vec<ModuleCall<'a>>,
    pub aws_providers: Vec<AwsProvider<'a>>,
    pub cluster_providers: Vec<ClusterProvider<'a>>,
    /// The entries of `required_providers`, by local name.
    pub requirements: BTreeMap<&'a str, Setting<'a>>,
}

/// What an override must share with a block to be merged into it: type, labels and alias.
type BlockKey<'a> = (&'a str, [Option<&'a str>; 3]);

impl<'a> Module<'a> {
    pub fn new(files: &'a [SourceFile], tool: Tool) -> Self {
        let mut module = Self {
            files: loaded_by(tool, files),
            ..Self::default()
        };
        let mut blocks: Vec<Section> = Vec::new();
        let mut positions: BTreeMap<BlockKey, usize> = BTreeMap::new();
        for file in module.files.clone() {
            for block in file.body.blocks() {
                if block.has_ident("resource") {
                    continue;
                }
                let section = Section::of_block(file, block);
                if module.add_unnamed(&section) {
                    continue;
                }
                let alias = section.literal("alias");
                let key = (section.name, [section.label(0), section.label(1), alias]);
                match positions.get(&key) {
                    Some(position) if file.is_override() => blocks[*position].merge(section),
                    _ => {
                        positions.insert(key, blocks.len());
                        blocks.push(section);
                    }
                }
            }
        }
        for block in blocks {
            module.add_named(block);
        }
        module
    }

    /// The `data` or `ephemeral` block that a reference points into.
    pub fn lookup(&self, reference: &Reference) -> Option<&Lookup<'a>> {
        let (mode, type_name, name) = match reference.parts()[..] {
            ["data", type_name, name, ..] => (LookupMode::Data, type_name, name),
            ["ephemeral", type_name, name, ..] => (LookupMode::Ephemeral, type_name, name),
            _ => return None,
        };
        let mut lookups = self.lookups.values();
        lookups.find(|it| it.mode == mode && it.name == name && it.type_name == type_name)
    }

    /// The AWS provider block that a lookup uses. `None` means that this module has no such block:
    /// a parent module passes the provider in, or it is configured by the environment alone.
    pub fn aws_provider_of(&self, lookup: &Lookup<'a>) -> Option<&AwsProvider<'a>> {
        let address = match lookup.block.get("provider") {
            Some(setting) => match setting.value.as_str() {
                Some(quoted) => quoted.to_owned(),
                None => Reference::of(setting.value)?.names.join("."),
            },
            None => "aws".to_owned(),
        };
        let mut providers = self.aws_providers.iter();
        providers.find(|provider| provider.address() == address)
    }

    /// Takes in a `locals` or `terraform` block, whose settings are overridden one by one. Says
    /// whether the block was one of those.
    fn add_unnamed(&mut self, block: &Section<'a>) -> bool {
        match block.name {
            "locals" => self.locals.extend(by_name(block)),
            "terraform" => {
                for required in block.nested("required_providers") {
                    self.requirements.extend(by_name(&required));
                }
            }
            _ => return false,
        }
        true
    }

    fn add_named(&mut self, block: Section<'a>) {
        let Some(name) = block.label(0) else {
            return;
        };
        match block.name {
            "variable" => {
                let ephemeral = block.get("ephemeral");
                let variable = Variable {
                    default: block.settings.iter().find(|s| s.name == "default").cloned(),
                    is_ephemeral: ephemeral.is_some_and(|it| it.value.as_bool() == Some(true)),
                };
                self.variables.insert(name, variable);
            }
            "output" => {
                self.outputs.insert(name, block);
            }
            "module" => self.calls.push(ModuleCall { name, block }),
            "data" => self.add_lookup(LookupMode::Data, name, block),
            "ephemeral" => self.add_lookup(LookupMode::Ephemeral, name, block),
            "provider" => self.add_provider(name, block),
            _ => {}
        }
    }

    fn add_lookup(&mut self, mode: LookupMode, type_name: &'a str, block: Section<'a>) {
        let name = block.label(1).unwrap_or_default();
        let lookup = Lookup {
            mode,
            type_name,
            name,
            block,
        };
        self.lookups.insert((mode, type_name, name), lookup);
    }

    fn add_provider(&mut self, name: &'a str, block: Section<'a>) {
        let type_name = self.provider_type(name);
        if let Some(kind) = ProviderKind::of_type(type_name) {
            let provider = ClusterProvider::new(kind, block);
            self.cluster_providers.push(provider);
        } else if type_name.eq_ignore_ascii_case("aws") {
            let alias = block.literal("alias");
            self.aws_providers.push(AwsProvider { name, alias, block });
        }
    }

    /// The last part of the source address that a local name stands for.
    fn provider_type(&self, name: &'a str) -> &'a str {
        if let Some(requirement) = self.requirements.get(name)
            && let Some(source) = Section::of_setting(requirement).literal("source")
        {
            return source.rsplit('/').next().unwrap_or(source);
        }
        name
    }
}

fn by_name<'a>(block: &Section<'a>) -> Vec<(&'a str, Setting<'a>)> {
    let settings = block.settings.iter();
    settings.map(|it| (it.name, it.clone())).collect()
}

/// The files that a tool reads, in its order: by name, with the override files last.
fn loaded_by(tool: Tool, files: &[SourceFile]) -> Vec<&SourceFile> {
    let is_tofu = |file: &SourceFile| file.name.ends_with(".tofu");
    let tofu_files = files.iter().filter(|file| is_tofu(file));
    let shadowed: BTreeSet<&str> = tofu_files.map(SourceFile::stem).collect();
    let mut loaded: Vec<&SourceFile> = Vec::new();
    for file in files {
        let is_loaded = match tool {
            Tool::Terraform => !is_tofu(file),
            Tool::OpenTofu => is_tofu(file) || !shadowed.contains(file.stem()),
        };
        if is_loaded {
            loaded.push(file);
        }
    }
    loaded.sort_by(|a, b| (a.is_override(), &a.name).cmp(&(b.is_override(), &b.name)));
    loaded
}
