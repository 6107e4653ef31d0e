//! Where an identity's rights are checked, and whether Terraform's needs count.

use ekstoken_guard::{Guard, Phase};

use crate::check::Check;

pub struct RightsScope {
    /// The namespaces that the user named, each of which must have the rights.
    pub namespaces: Vec<String>,
    pub workload: Workload,
}

/// What the identity is used for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Workload {
    /// kubectl, inside the named namespaces.
    Kubectl,
    /// Terraform too, as far as anything says.
    Any,
}

impl RightsScope {
    pub fn new(namespaces: Vec<String>, guard: &Guard) -> Self {
        let policy = guard.policy();
        let is_guarded = guard.phase() != Phase::None
            || policy.depends_on_phase()
            || !policy.expected_roles().is_empty();
        let workload = if namespaces.is_empty() || is_guarded {
            Workload::Any
        } else {
            Workload::Kubectl
        };
        Self {
            namespaces,
            workload,
        }
    }

    /// The checks of rights that apply, in their order.
    pub fn checks(&self) -> &'static [Check] {
        match self.workload {
            Workload::Kubectl => &[Check::Read, Check::ReadSecrets, Check::Write],
            Workload::Any => &[
                Check::Read,
                Check::ReadSecrets,
                Check::ListCrds,
                Check::Write,
            ],
        }
    }
}
