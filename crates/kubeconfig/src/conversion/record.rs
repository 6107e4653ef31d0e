//! The record that `--revert` restores an entry from.
//!
//! It is kept among the user's `extensions`, which kubectl preserves when it rewrites a file.

use std::collections::BTreeMap;

use ekstoken_entry::Unwrapped;
use ekstoken_yaml::Node;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const EXTENSION_NAME: &str = "ekstoken/revert";
/// The version for an entry with no wrapper, which every release can revert.
const PLAIN_VERSION: u64 = 1;
/// In this version, the old command belongs inside the entry's wrappers, among its `args`.
const WRAPPED_VERSION: u64 = 2;

/// The fields of a user that a conversion may replace. None of them holds a secret.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Field {
    /// The command inside any wrappers.
    Command,
    ApiVersion,
    InstallHint,
    /// Recorded only if the user had the key, with nothing in it.
    Extensions,
}

impl Field {
    /// The field's value in this user, whose entry is `entry`.
    pub fn node_in<'a>(self, user: Node<'a>, entry: &Unwrapped) -> Option<Node<'a>> {
        match self {
            Self::Command => match entry.command_index() {
                Some(index) => user.get("exec")?.get("args")?.items().nth(index),
                None => user.get("exec")?.get("command"),
            },
            Self::ApiVersion => user.get("exec")?.get("apiVersion"),
            Self::InstallHint => user.get("exec")?.get("installHint"),
            Self::Extensions => user.get("extensions"),
        }
    }
}

/// What a conversion replaced in one user. Kubeconfigs hold this format, so it must not change.
#[derive(Serialize, Deserialize)]
pub struct RevertRecord {
    version: u64,
    pub replaced: BTreeMap<Field, Value>,
    /// The text of each old value that we would write in another way, such as a quoted one.
    #[serde(
        rename = "spelling",
        default,
        skip_serializing_if = "BTreeMap::is_empty"
    )]
    pub exact_texts: BTreeMap<Field, String>,
}

impl RevertRecord {
    /// An empty record for this entry.
    pub fn new(entry: &Unwrapped) -> Self {
        let version = if entry.wrappers.is_empty() {
            PLAIN_VERSION
        } else {
            WRAPPED_VERSION
        };
        Self {
            version,
            replaced: BTreeMap::new(),
            exact_texts: BTreeMap::new(),
        }
    }

    /// A user's record, if it has one. The error is the reason for leaving the user alone.
    pub fn find(user: Node) -> Result<Option<Self>, String> {
        let Some(extensions) = user.get("extensions") else {
            return Ok(None);
        };
        let mut items = extensions.items();
        let Some(item) = items.find(|item| item.get_str("name") == Some(EXTENSION_NAME)) else {
            return Ok(None);
        };
        let record = item.get("extension").map(Node::value).unwrap_or_default();
        if let Some(version) = record["version"].as_u64()
            && version > WRAPPED_VERSION
        {
            return Err("a newer ekstoken converted it".to_owned());
        }
        match serde_json::from_value(record) {
            Ok(record) => Ok(Some(record)),
            Err(_) => Err(format!("its {EXTENSION_NAME} extension is damaged")),
        }
    }

    /// Records the value that a field has before it is replaced.
    pub fn remember(&mut self, field: Field, old: Node) {
        self.replaced.insert(field, old.value());
        if let Some(text) = old.unusual_source() {
            self.exact_texts.insert(field, text.to_owned());
        }
    }

    /// The record as an item of `extensions`.
    pub fn to_extension(&self) -> Value {
        json!({ "name": EXTENSION_NAME, "extension": self })
    }
}

/// The items of a user's `extensions`, other than the record.
pub fn without_record(extensions: &Value) -> Vec<Value> {
    let mut items = extensions.as_array().cloned().unwrap_or_default();
    items.retain(|item| item["name"] != EXTENSION_NAME);
    items
}
