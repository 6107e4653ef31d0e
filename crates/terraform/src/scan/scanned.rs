//! What a scan says about one file. The names in JSON are a public contract.

use chrono::{DateTime, Utc};
use ekstoken_base::names::{ClusterName, Region};
use serde::Serialize;

use crate::analysis::ProviderRecord;
use crate::finding::{Finding, Level, Location};

/// A file that was read to its end.
#[derive(Debug)]
pub struct ScannedFile {
    pub kind: ScannedKind,
    /// One for each token at each address, the replayed ones first.
    pub tokens: Vec<FoundToken>,
    /// Those that are not about a token.
    pub findings: Vec<Finding>,
    pub providers: Vec<ProviderRecord>,
    pub waived: usize,
    /// Whether there were more tokens than are listed.
    pub truncated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ScannedKind {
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
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FoundToken {
    pub address: String,
    /// A warning if only the plan's previous state has it.
    pub effect: Level,
    pub expires: Option<DateTime<Utc>>,
    /// Masked.
    pub access_key: Option<String>,
    pub region: Option<Region>,
    /// A token does not name its cluster, but the data source that made it does.
    pub cluster: Option<ClusterName>,
    /// The providers' settings that use the token, or else the block that holds it.
    pub places: Vec<Location>,
    pub signer: SignerFlags,
    pub(super) fingerprint: u32,
}

/// How `token` can sign as the AWS provider that made a token.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SignerFlags {
    /// With these flags. There are none when the environment decides, or the plan does not say.
    Flags(Vec<String>),
    /// Only through a profile, since flags cannot say it.
    NeedsProfile,
}

impl Default for SignerFlags {
    fn default() -> Self {
        Self::Flags(Vec::new())
    }
}
