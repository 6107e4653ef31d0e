//! The record of the contexts that `kubeconfig remove` took out, which `sync` does not bring back.
//!
//! It is among the file's own `extensions`, which kubectl preserves when it rewrites the file.

use std::collections::HashSet;

use ekstoken_yaml::Node;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::addition::remove_key;
use crate::placement::Placement;
use crate::search_record::Find;
use crate::store::{Kubeconfig, KubeconfigSet};

const EXTENSION_NAME: &str = "ekstoken/removed";
const VERSION: u64 = 1;

/// Kubeconfigs hold this format, so it must not change.
#[derive(Serialize, Deserialize)]
struct Record {
    version: u64,
    contexts: Vec<RemovedContext>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct RemovedContext {
    pub name: String,
    /// The cluster's ARN.
    pub cluster: String,
    /// `None` for a context that no search wrote.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub found: Option<Find>,
}

/// Some contexts, to compare others with. Two are the same if they have one name and one cluster,
/// or if one search found both.
#[derive(Default)]
pub struct ContextSet {
    named: HashSet<(String, String)>,
    found: HashSet<Find>,
}

impl ContextSet {
    pub fn removed_from(kubeconfigs: &KubeconfigSet) -> Self {
        kubeconfigs.files.iter().flat_map(read).collect()
    }

    pub fn contains(&self, context: &RemovedContext) -> bool {
        self.named
            .contains(&(context.name.clone(), context.cluster.clone()))
            || context
                .found
                .as_ref()
                .is_some_and(|it| self.found.contains(it))
    }
}

impl FromIterator<RemovedContext> for ContextSet {
    fn from_iter<I: IntoIterator<Item = RemovedContext>>(contexts: I) -> Self {
        let mut set = Self::default();
        for context in contexts {
            set.named.insert((context.name, context.cluster));
            set.found.extend(context.found);
        }
        set
    }
}

/// Adds to one file's record.
pub fn remember(
    contexts: Vec<RemovedContext>,
    file: usize,
    kubeconfigs: &KubeconfigSet,
    placement: &mut Placement,
) {
    let repeated: ContextSet = contexts.iter().cloned().collect();
    let mut all = read(&kubeconfigs.files[file]);
    all.retain(|context| !repeated.contains(context));
    all.extend(contexts);
    write(all, placement.data(file));
}

/// Takes some contexts out of every file's record.
pub fn forget(
    is_forgotten: impl Fn(&RemovedContext) -> bool,
    kubeconfigs: &KubeconfigSet,
    placement: &mut Placement,
) {
    for (index, file) in kubeconfigs.files.iter().enumerate() {
        let mut contexts = read(file);
        let count = contexts.len();
        contexts.retain(|context| !is_forgotten(context));
        if contexts.len() < count {
            write(contexts, placement.data(index));
        }
    }
}

/// A record that is damaged or of a later version does not count.
fn read(file: &Kubeconfig) -> Vec<RemovedContext> {
    let mut extensions = file.items("extensions");
    let item = extensions.find(|item| item.get_str("name") == Some(EXTENSION_NAME));
    let value = item.and_then(|item| item.get("extension")).map(Node::value);
    match serde_json::from_value::<Record>(value.unwrap_or_default()) {
        Ok(record) if record.version == VERSION => record.contexts,
        _ => Vec::new(),
    }
}

fn write(contexts: Vec<RemovedContext>, data: &mut Value) {
    let old = data.get("extensions").and_then(Value::as_array);
    let mut extensions = old.cloned().unwrap_or_default();
    extensions.retain(|item| item["name"] != EXTENSION_NAME);
    if !contexts.is_empty() {
        let record = Record {
            version: VERSION,
            contexts,
        };
        extensions.push(json!({ "name": EXTENSION_NAME, "extension": record }));
    }
    if extensions.is_empty() {
        remove_key(data, "extensions");
    } else {
        data["extensions"] = Value::Array(extensions);
    }
}
