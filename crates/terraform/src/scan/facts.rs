//! What a plan says about its apply, noted while it is searched for tokens.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::limits::{MAX_FINDINGS, MAX_KEPT_SOURCE, MAX_KEPT_VALUES};
use super::value::Value;
use crate::source::Folder;

/// The type of the data source and the ephemeral resource that sign a token.
pub(super) const CLUSTER_AUTH: &str = "aws_eks_cluster_auth";

#[derive(Default)]
pub(super) struct PlanFacts {
    pub is_destroy: bool,
    pub is_opentofu: bool,
    /// The root module's variables, apart from those left at their defaults.
    pub variables: BTreeMap<String, Value>,
    /// The instances of each data source, by its address and then by their index: nothing, `[0]`
    /// or `["a"]`.
    pub data_sources: BTreeMap<String, Vec<(String, Value)>>,
    /// The source of each module, by its key: nothing for the root, or such as `a.b`.
    pub modules: BTreeMap<String, ModuleSource>,
    /// The `provider_config` of `show -json`, which has no source.
    pub shown_providers: Option<Value>,
    /// The addresses of the `helm_release` resources that the refresh did not find.
    pub deleted_releases: BTreeSet<String>,
    /// Whether a variable or a data source was left out to keep within the limit.
    pub lacks_values: bool,
    /// Whether a source file was left out to keep within a limit.
    pub lacks_source: bool,
    kept_values: usize,
    kept_source: usize,
}

/// The files of one module. They are parsed only if they are needed.
#[derive(Default)]
pub(super) struct ModuleSource {
    /// Where the module is, seen from the root module.
    pub folder: PathBuf,
    pub files: Vec<(String, Vec<u8>)>,
    parsed: OnceCell<Folder>,
}

/// An entry of `tfconfig/modules.json`.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct ManifestEntry {
    key: String,
    dir: String,
}

impl PlanFacts {
    /// Counts `size` bytes of values towards the limit, and says whether they may be kept.
    pub fn has_room_for(&mut self, size: usize) -> bool {
        self.kept_values = self.kept_values.saturating_add(size);
        self.lacks_values = self.kept_values > MAX_KEPT_VALUES;
        !self.lacks_values
    }

    /// Notes a resource that the refresh did not find, if it is a Helm release.
    pub fn add_deleted(&mut self, address: &str) {
        let is_release = Address::parse(address).type_name == "helm_release";
        if is_release && self.deleted_releases.len() < MAX_FINDINGS {
            self.deleted_releases.insert(address.to_owned());
        }
    }

    /// Keeps a member of a saved plan, named by its path under `tfconfig/`.
    pub fn add_source(&mut self, path: &str, bytes: Vec<u8>) {
        self.kept_source += bytes.len();
        if self.kept_source > MAX_KEPT_SOURCE {
            self.lacks_source = true;
        } else if let Some(path) = path.strip_prefix("m-")
            && let Some((key, name)) = path.split_once('/')
        {
            let module = self.modules.entry(key.to_owned()).or_default();
            module.files.push((name.to_owned(), bytes));
        } else if let Ok(manifest) = serde_json::from_slice::<Vec<ManifestEntry>>(&bytes) {
            for entry in manifest.into_iter().filter(|entry| entry.dir != ".") {
                self.modules.entry(entry.key).or_default().folder = entry.dir.into();
            }
        }
    }
}

impl ModuleSource {
    pub fn size(&self) -> usize {
        self.files.iter().map(|(_, bytes)| bytes.len()).sum()
    }

    /// Whether it may have a provider block: somewhere, `provider` is a word with no `=` after it.
    pub fn may_configure_providers(&self) -> bool {
        self.files.iter().any(|(_, bytes)| {
            memchr::memmem::find_iter(bytes, "provider").any(|start| {
                let rest = &bytes[start + "provider".len()..];
                !rest.starts_with(b"s") && !rest.trim_ascii_start().starts_with(b"=")
            })
        })
    }

    pub fn parsed(&self) -> &Folder {
        self.parsed.get_or_init(|| {
            let mut folder = Folder::default();
            for (name, bytes) in &self.files {
                folder.add(&self.folder.join(Path::new(name)), bytes.clone());
            }
            folder
        })
    }
}

/// The block that declares a resource instance.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Address {
    /// The module's key.
    pub module: String,
    pub is_data_source: bool,
    pub type_name: String,
    pub name: String,
}

impl Address {
    /// Reads an address such as `module.a["x"].data.t.n[0]`. Any other text gives empty names.
    pub fn parse(address: &str) -> Self {
        let plain = without_indexes(address);
        let names: Vec<&str> = plain.split('.').collect();
        let mut rest = names.as_slice();
        let mut modules: Vec<&str> = Vec::new();
        while let ["module", name, after @ ..] = rest {
            modules.push(name);
            rest = after;
        }
        let (["data", type_name, name] | [type_name, name]) = rest else {
            return Self::default();
        };
        Self {
            module: modules.join("."),
            is_data_source: rest.len() == 3,
            type_name: (*type_name).to_owned(),
            name: (*name).to_owned(),
        }
    }
}

fn without_indexes(address: &str) -> String {
    let mut plain = String::new();
    let mut is_in_index = false;
    let mut is_in_quotes = false;
    let mut characters = address.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => drop(characters.next()),
            '"' => is_in_quotes = !is_in_quotes,
            '[' | ']' if !is_in_quotes => is_in_index = character == '[',
            _ if !is_in_index => plain.push(character),
            _ => {}
        }
    }
    plain
}

/// What comes before the addresses in the module with this key, such as `module.a.module.b.`.
pub(super) fn module_prefix(key: &str) -> String {
    let names = key.split('.').filter(|name| !name.is_empty());
    names.map(|name| format!("module.{name}.")).collect()
}

/// The key of a module's parent, and the name of its call there. `None` for the root module.
pub(super) fn parent_and_call(key: &str) -> Option<(&str, &str)> {
    if key.is_empty() {
        return None;
    }
    Some(key.rsplit_once('.').unwrap_or(("", key)))
}
