//! What a scan says about one file. The names in JSON are a public contract.

use chrono::{DateTime, Utc};
use ekstoken_base::names::{ClusterName, Region};
use ekstoken_base::redact::redacted;
use ekstoken_base::text::shortened;
use serde::Serialize;

use super::limits::MAX_ADDRESS;
use crate::diagnostic::Rule;

/// A file that was read to its end.
#[derive(Debug)]
pub struct ScannedFile {
    pub kind: ScannedKind,
    /// One for each token at each address, the replayed ones first.
    pub findings: Vec<Finding>,
    /// What else the plan freezes into its providers.
    pub frozen: Vec<Note>,
    pub warnings: Vec<Note>,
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
pub struct Finding {
    pub address: String,
    pub effect: Effect,
    pub expires: Option<DateTime<Utc>>,
    /// Masked.
    pub access_key: Option<String>,
    pub region: Option<Region>,
    /// A token does not name its cluster, but the data source that made it does.
    pub cluster: Option<ClusterName>,
    /// The providers' settings that use the token, or else the block that holds it.
    pub places: Vec<Place>,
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

/// A setting or a block in a plan's configuration, as far as the plan says where it is.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Place {
    /// As seen from the root module.
    pub file: Option<String>,
    pub line: Option<usize>,
    /// The address of the kubernetes, helm or kubectl provider that it concerns.
    pub provider: Option<String>,
}

/// A finding that is not a token, or a warning.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Note {
    pub place: Place,
    pub rule: Rule,
    pub address: String,
    pub message: String,
    pub remedy: &'static str,
}

impl Note {
    pub(super) fn new(
        rule: Rule,
        address: &str,
        place: Place,
        message: &str,
        remedy: &'static str,
    ) -> Self {
        Self {
            place,
            rule,
            address: shortened(&redacted(address), MAX_ADDRESS).into_owned(),
            message: shortened(&redacted(message), 2 * MAX_ADDRESS).into_owned(),
            remedy,
        }
    }
}

/// What becomes of a token in a file, the worse effect first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// An apply takes this token from the plan, and does not get a new one.
    Replayed,
    /// An apply does not use it, but whoever reads the file can.
    Stored,
}
