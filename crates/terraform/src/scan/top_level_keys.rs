//! Telling what a JSON document is from the keys of its outermost object.

use super::scanned::ScannedKind;

/// Which keys have been seen.
#[derive(Default)]
pub(super) struct TopLevelKeys {
    version: bool,
    /// `lineage` or `serial`, which only a state file has.
    state_history: bool,
    values: bool,
    format_version: bool,
    terraform_version: bool,
    /// Any of the keys that only a plan has.
    plan_section: bool,
    encrypted_data: bool,
    sops: bool,
    other: bool,
}

impl TopLevelKeys {
    pub fn insert(&mut self, key: &str) {
        match key {
            "version" => self.version = true,
            "lineage" | "serial" => self.state_history = true,
            "values" => self.values = true,
            "format_version" => self.format_version = true,
            "terraform_version" => self.terraform_version = true,
            "planned_values" | "resource_changes" | "output_changes" | "prior_state"
            | "configuration" => {
                self.plan_section = true;
            }
            "encrypted_data" => self.encrypted_data = true,
            "sops" => self.sops = true,
            _ => self.other = true,
        }
    }

    /// Whether OpenTofu or SOPS encrypted it. SOPS keeps a state's keys and encrypts its values.
    pub fn is_encrypted(&self) -> bool {
        self.encrypted_data || (self.sops && self.file_kind().is_some())
    }

    /// The kind of file, or `None` when it is neither a plan nor a state.
    pub fn file_kind(&self) -> Option<ScannedKind> {
        if self.format_version {
            return self.kind_of_show_json();
        }
        if self.version && (self.terraform_version || self.state_history) {
            return Some(ScannedKind::State);
        }
        None
    }

    fn kind_of_show_json(&self) -> Option<ScannedKind> {
        if self.plan_section {
            return Some(ScannedKind::PlanJson);
        }
        // An empty state has `format_version` alone. `validate -json` has it beside other keys.
        if self.terraform_version || self.values || !self.other {
            return Some(ScannedKind::StateJson);
        }
        None
    }
}
