//! What a plan says about its apply, noted while it is searched for tokens.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::Deserialize;

use super::limits::{MAX_KEPT_SOURCE, MAX_KEPT_VALUES};
use crate::analysis::{Address, PlannedValues, Source, Value};
use crate::source::Folder;

#[derive(Default)]
pub(super) struct PlanFacts {
    pub is_destroy: bool,
    pub is_errored: bool,
    /// The text of its `.terraform.lock.hcl`.
    pub lock_file: String,
    pub values: PlannedValues,
    /// The source of each module, by its key: nothing for the root, or such as `a.b`.
    pub modules: BTreeMap<String, ModuleSource>,
    /// The `provider_config` of `show -json`, which has no source.
    pub shown_providers: Option<Value>,
    /// The addresses of the `helm_release` resources in the state that is being read.
    pub releases: BTreeSet<String>,
    /// Those that the refresh did not find.
    pub deleted_releases: BTreeSet<String>,
    /// Whether a source file was left out to keep within a limit.
    pub lacks_source: bool,
    kept_values: usize,
    kept_source: usize,
}

/// The files of one module.
#[derive(Default)]
pub(super) struct ModuleSource {
    /// Where the module is, seen from the root module.
    pub folder: PathBuf,
    pub files: Vec<(String, Vec<u8>)>,
}

/// An entry of `tfconfig/modules.json`.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct ManifestEntry {
    key: String,
    dir: String,
}

impl PlanFacts {
    /// The lock file's first line names the program that wrote it.
    pub fn is_opentofu(&self) -> bool {
        self.lock_file.contains("tofu init")
    }

    /// Whether the plan was made with helm 2.x. Plan JSON has no lock file, but there only 2.x has
    /// `kubernetes` as a block.
    pub fn has_helm_2(&self) -> bool {
        if let Some(config) = &self.shown_providers {
            let has_block = |entry: &Value| {
                let kubernetes = entry.get("expressions").get("kubernetes");
                entry.get("name").as_text() == Some("helm") && kubernetes.items().is_some()
            };
            return config.known_members().values().any(has_block);
        }
        let (_, entry) = self
            .lock_file
            .split_once("/hashicorp/helm\"")
            .unwrap_or_default();
        let version = entry.split('"').nth(1);
        version.is_some_and(|version| version.starts_with("2."))
    }

    /// Counts `size` bytes of values towards the limit, and says whether they may be kept.
    pub fn has_room_for(&mut self, size: usize) -> bool {
        self.kept_values = self.kept_values.saturating_add(size);
        self.values.is_partial = self.kept_values > MAX_KEPT_VALUES;
        !self.values.is_partial
    }

    /// Keeps the instances of a data source, each with its index: nothing, `[0]` or `["a"]`.
    pub fn add_data_source(&mut self, address: &str, instances: Vec<(String, Value)>) {
        let mut counted: Vec<Value> = Vec::new();
        let mut keyed: Vec<(String, Value)> = Vec::new();
        let is_single = instances.iter().all(|(index, _)| index.is_empty());
        for (index, attributes) in instances {
            let instance = attributes.with([Source::Frozen(format!("{address}{index}").into())]);
            match serde_json::from_str::<[String; 1]>(&index) {
                Ok([key]) => keyed.push((key, instance)),
                Err(_) => counted.push(instance),
            }
        }
        let value = match (is_single, keyed.is_empty()) {
            // The instances of a module are not told apart.
            _ if address.contains('[') => {
                Value::unfollowed(address).with([Source::Frozen(address.into())])
            }
            (true, _) => Value::one_of(counted),
            (false, true) => Value::list(counted),
            (false, false) => Value::map(keyed),
        };
        self.values
            .data_sources
            .insert(Address::parse(address), value);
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

    pub fn parse(self) -> Folder {
        let mut folder = Folder::default();
        for (name, bytes) in self.files {
            folder.add(&self.folder.join(name), bytes);
        }
        folder
    }
}

pub(super) const RELEASE_TYPE: &str = "helm_release";
