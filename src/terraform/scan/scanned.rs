//! What a scan says about one file. The names in JSON are a public contract.

use chrono::{DateTime, Utc};
use serde::Serialize;

use crate::base::names::{ClusterName, Region};

/// A file that was read to its end.
#[derive(Debug)]
pub struct ScannedFile {
    pub kind: FileKind,
    /// One for each token at each address, the replayed ones first.
    pub findings: Vec<Finding>,
    /// Whether there were more tokens than are listed.
    pub truncated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FileKind {
    /// What `plan -out` writes.
    Plan,
    /// What `show -json` prints for a plan.
    PlanJson,
    /// A state file.
    State,
    /// What `show -json` prints for a state.
    StateJson,
}

/// A token at an address, described without the token itself.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Finding {
    pub address: String,
    pub effect: Effect,
    pub expires: Option<DateTime<Utc>>,
    /// Masked.
    pub access_key: Option<String>,
    pub region: Option<Region>,
    /// A token does not name its cluster, but the data source that made it does.
    pub cluster: Option<ClusterName>,
    #[serde(skip)]
    pub(super) fingerprint: u32,
}

/// What becomes of a token in a file, the worse effect first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Effect {
    /// An apply takes this token from the plan, and does not get a new one.
    Replayed,
    /// An apply does not use it, but whoever reads the file can.
    Stored,
}
