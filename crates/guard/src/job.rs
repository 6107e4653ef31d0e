//! Telling the job's own environment from what a module made of it.
//!
//! A module can set variables for what it starts: in an `exec` block, a `local-exec` or
//! Terragrunt's `env_vars`. A saved plan freezes those and replays them in the apply. The job's
//! own are read afresh, from the processes above the module's reach.

use std::iter;

use ekstoken_base::os::env::Environment;
use ekstoken_base::os::host::Host;

use crate::terraform_command::{TerraformCommand, is_provider};

/// The variables of this process, and those of the job that it runs in.
#[derive(Clone)]
pub struct Job<'a> {
    own: &'a Environment,
    /// Those of each provider, Terraform and Terragrunt above, unless the system hides them.
    above: Vec<&'a Environment>,
}

impl<'a> Job<'a> {
    pub fn of(host: &'a Host) -> Self {
        let ancestors = host.ancestors().iter();
        let providers = ancestors.filter(|process| process.running(is_provider).is_some());
        let commands = TerraformCommand::above(host);
        let processes = providers.chain(commands.iter().map(|command| command.process));
        Self {
            own: &host.env,
            above: processes
                .filter_map(|process| process.environment())
                .collect(),
        }
    }

    /// A run that is not under Terraform.
    pub fn outside_terraform(env: &'a Environment) -> Self {
        Self {
            own: env,
            above: Vec::new(),
        }
    }

    /// A run that a provider would start with the variables `own`, in a job that has `of_job`.
    pub fn under_provider(own: &'a Environment, of_job: &'a Environment) -> Self {
        Self {
            own,
            above: vec![of_job],
        }
    }

    /// This process's variables, which a module may have changed.
    pub fn own(&self) -> &'a Environment {
        self.own
    }

    /// The job's variables, the nearest first.
    pub fn above(&self) -> &[&'a Environment] {
        &self.above
    }

    /// This process's variables, and then the job's.
    pub fn environments(&self) -> impl Iterator<Item = &'a Environment> {
        iter::once(self.own).chain(self.above.iter().copied())
    }

    /// One environment for each value that a variable has, the nearest first.
    pub fn setting(&self, variable: &str) -> Vec<&'a Environment> {
        let mut found: Vec<&Environment> = Vec::new();
        for env in self.environments() {
            let value = env.get(variable);
            if value.is_some() && found.iter().all(|seen| seen.get(variable) != value) {
                found.push(env);
            }
        }
        found
    }

    /// Whether the job itself gives a variable the value that it has in `env`. That is taken to be
    /// so where the job's variables cannot be read.
    pub fn agrees_with(&self, env: &Environment, variable: &str) -> bool {
        let value = env.get(variable);
        self.above.iter().all(|job| job.get(variable) == value)
    }

    /// Whether a variable got its value from a module.
    pub fn is_set_by_module(&self, variable: &str) -> bool {
        let is_set_aside = self.above.iter().any(|job| job.has_set_aside(variable));
        self.own.get(variable).is_some() && !self.agrees_with(self.own, variable) && !is_set_aside
    }
}

/// Whether Terraform or one of its providers started this process, however indirectly.
pub fn is_under_terraform(host: &Host) -> bool {
    is_under_provider(host) || !TerraformCommand::above(host).is_empty()
}

pub(super) fn is_under_provider(host: &Host) -> bool {
    let mut ancestors = host.ancestors().iter();
    host.is_under_provider() || ancestors.any(|process| process.running(is_provider).is_some())
}
