//! What the job that runs a gate says about its apply.

use ekstoken_base::error::Result;
use ekstoken_base::iam::RolePattern;
use ekstoken_base::os::env::Environment;
use ekstoken_guard::{GuardFlags, Job, Policy, is_phase_variable};

/// The variables that give a provider a credential, which beats its `exec`.
const CREDENTIAL_VARIABLES: [&str; 3] = ["KUBE_TOKEN", "KUBE_CLIENT_KEY_DATA", "KUBE_PASSWORD"];
const KUBECONFIG_VARIABLES: [&str; 2] = ["KUBE_CONFIG_PATH", "KUBE_CONFIG_PATHS"];

#[derive(Default)]
pub struct Pipeline {
    /// Those of `--plan-role`.
    pub(super) given_roles: Vec<RolePattern>,
    /// The roles that the job's own variables keep from every apply.
    pub(super) job_roles: Vec<RolePattern>,
    /// The job's variables, apart from those that name its stage.
    pub(super) env: Environment,
    /// The addresses of `scan --allow-deleted`.
    pub allowed_deletions: Vec<String>,
}

impl Pipeline {
    pub fn new(plan_roles: &[RolePattern], env: &Environment) -> Result<Self> {
        let policy = Policy::new(&GuardFlags::default(), &Job::outside_terraform(env))?;
        let lasting = env
            .iter()
            .filter(|(name, _)| !name.to_str().is_some_and(is_phase_variable));
        Ok(Self {
            given_roles: plan_roles.to_vec(),
            job_roles: policy.kept_from_apply().cloned().collect(),
            env: lasting.collect(),
            allowed_deletions: Vec::new(),
        })
    }

    /// Whether the job gives a root module's variable a value.
    pub(crate) fn sets_variable(&self, name: &str) -> bool {
        self.env.raw(&format!("TF_VAR_{name}")).is_some()
    }

    pub(super) fn credential_variable(&self) -> Option<&'static str> {
        self.env.first(&CREDENTIAL_VARIABLES).map(|(name, _)| name)
    }

    pub(super) fn kubeconfig_variable(&self) -> Option<&'static str> {
        self.env.first(&KUBECONFIG_VARIABLES).map(|(name, _)| name)
    }
}
