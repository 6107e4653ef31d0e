//! The record of which search wrote a context, and removing what it wrote for deleted clusters.
//!
//! It is kept among the context's `extensions`, which kubectl preserves when it rewrites a file.

use ekstoken_base::iam::ClusterArn;
use ekstoken_yaml::Node;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::placement::Placement;
use crate::store::KubeconfigSet;

const EXTENSION_NAME: &str = "ekstoken/search";
const VERSION: u64 = 1;

/// The part of a command that tells one search from another.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SearchCommand(pub String);

/// What a search wrote for one context. Kubeconfigs hold this format, so it must not change.
#[derive(Serialize, Deserialize)]
pub struct SearchRecord {
    version: u64,
    command: SearchCommand,
    /// The cluster's name in the kubeconfig, which is its ARN.
    pub cluster: String,
    pub user: String,
}

impl SearchRecord {
    pub fn new(command: &SearchCommand, cluster: &str, user: &str) -> Self {
        Self {
            version: VERSION,
            command: command.clone(),
            cluster: cluster.to_owned(),
            user: user.to_owned(),
        }
    }

    /// The record of an item of `contexts` that this search wrote. A record that is damaged or of
    /// another version does not count, nor one whose context has been pointed elsewhere since.
    pub fn written_by(command: &SearchCommand, item: Node) -> Option<Self> {
        let context = item.get("context")?;
        let mut extensions = context.get("extensions")?.items();
        let found = extensions.find(|found| found.get_str("name") == Some(EXTENSION_NAME))?;
        let Ok(record) = serde_json::from_value::<Self>(found.get("extension")?.value()) else {
            return None;
        };
        let is_as_written = context.get_str("cluster") == Some(&record.cluster)
            && context.get_str("user") == Some(&record.user);
        if record.version != VERSION || record.command != *command || !is_as_written {
            return None;
        }
        Some(record)
    }

    /// The record as an item of `extensions`.
    pub fn to_extension(&self) -> Value {
        json!({ "name": EXTENSION_NAME, "extension": self })
    }

    pub fn is_extension(item: &Value) -> bool {
        item["name"] == EXTENSION_NAME
    }
}

/// A context that a search wrote.
pub struct RecordedContext {
    pub name: String,
    /// The index of its file in the set.
    pub file: usize,
    pub cluster: ClusterArn,
    record: SearchRecord,
}

/// The contexts that this search wrote, in every file.
pub fn recorded_contexts(
    search: &SearchCommand,
    kubeconfigs: &KubeconfigSet,
) -> Vec<RecordedContext> {
    let mut contexts = Vec::new();
    for (file, kubeconfig) in kubeconfigs.files.iter().enumerate() {
        for item in kubeconfig.items("contexts") {
            if let Some(name) = item.get_str("name")
                && let Some(record) = SearchRecord::written_by(search, item)
                && let Ok(cluster) = record.cluster.parse()
            {
                contexts.push(RecordedContext {
                    name: name.to_owned(),
                    file,
                    cluster,
                    record,
                });
            }
        }
    }
    contexts
}

/// Removes these contexts, and those of their clusters and users that no other context refers to.
/// A context that the placement has given to another cluster stays, and is not returned.
pub fn prune(placement: &mut Placement, stale: Vec<RecordedContext>) -> Vec<RecordedContext> {
    let mut removed = Vec::new();
    let mut clusters = Vec::new();
    let mut users = Vec::new();
    for context in stale {
        clusters.push(context.record.cluster.clone());
        users.push(context.record.user.clone());
        let item = placement.item(context.file, "contexts", &context.name);
        if item["context"]["cluster"] == context.record.cluster {
            placement.remove(context.file, "contexts", &context.name);
            removed.push(context);
        }
    }

    let links = placement.remaining_links();
    clusters.retain(|cluster| !links.has_cluster(cluster));
    users.retain(|user| !links.has_user(user) && is_as_written(user, placement));
    for (list, names) in [("clusters", clusters), ("users", users)] {
        for name in names {
            if let Some(file) = placement.file_with(list, &name) {
                placement.remove(file, list, &name);
            }
        }
    }
    removed
}

/// Whether a user still has nothing but the exec entry that a search gave it.
fn is_as_written(name: &str, placement: &mut Placement) -> bool {
    let Some(file) = placement.file_with("users", name) else {
        return false;
    };
    let user = &placement.item(file, "users", name)["user"];
    let has_only_exec = user.as_object().is_some_and(|fields| fields.len() == 1);
    has_only_exec && user["exec"]["args"][0] == "token"
}
