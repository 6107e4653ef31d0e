//! What `--revert` needs. It is kept among the user's `extensions`, which kubectl preserves when it rewrites a file.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::kube::yaml::Node;

const NAME: &str = "ekstoken/revert";
const VERSION: u64 = 1;

/// The fields that a conversion may replace. None of them holds a secret.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Field {
    Command,
    ApiVersion,
    InstallHint,
    /// The user's own, when it was there but empty.
    Extensions,
}

/// A released format: files hold it.
#[derive(Serialize, Deserialize)]
pub struct Record {
    version: u64,
    pub replaced: BTreeMap<Field, Value>,
    /// The exact text of those values that were quoted, folded or otherwise not written as we would write them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub spelling: BTreeMap<Field, String>,
}

impl Field {
    pub fn of(self, user: Node<'_>) -> Option<Node<'_>> {
        match self {
            Self::Command => user.get("exec")?.get("command"),
            Self::ApiVersion => user.get("exec")?.get("apiVersion"),
            Self::InstallHint => user.get("exec")?.get("installHint"),
            Self::Extensions => user.get("extensions"),
        }
    }
}

impl Record {
    pub fn new() -> Self {
        Self {
            version: VERSION,
            replaced: BTreeMap::new(),
            spelling: BTreeMap::new(),
        }
    }

    /// The error is the reason to give the user.
    pub fn find(user: Node) -> Result<Option<Self>, String> {
        let mut items = Field::Extensions.of(user).into_iter().flat_map(Node::items);
        let Some(item) = items.find(|item| item.text("name") == Some(NAME)) else {
            return Ok(None);
        };
        let record = item.get("extension").map(Node::value).unwrap_or_default();
        if record["version"]
            .as_u64()
            .is_some_and(|version| version > VERSION)
        {
            return Err("a newer ekstoken converted it".to_owned());
        }
        serde_json::from_value(record)
            .map(Some)
            .map_err(|_| format!("its {NAME} extension is damaged"))
    }

    pub fn note(&mut self, field: Field, node: Node) {
        self.replaced.insert(field, node.value());
        self.spelling.extend(
            node.unusual_spelling()
                .map(|spelling| (field, spelling.to_owned())),
        );
    }

    pub fn as_extension(&self) -> Value {
        json!({ "name": NAME, "extension": self })
    }
}

/// The other items of a user's `extensions`.
pub fn without_record(extensions: &Value) -> Vec<Value> {
    extensions
        .as_array()
        .into_iter()
        .flatten()
        .filter(|item| item["name"] != NAME)
        .cloned()
        .collect()
}
