//! The record of which search wrote a context, which `--prune` goes by.
//!
//! It is kept among the context's `extensions`, which kubectl preserves when it rewrites a file.

use ekstoken_yaml::Node;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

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
