//! The signals that say whether this run is part of a plan or an apply, and how they add up.

use super::job;
use super::phase::{Phase, Stage};
use super::terraform_command::{TerraformCommand, VerbKind, is_provider};
use crate::os::host::Host;

pub const PHASE_VARIABLE: &str = "EKSTOKEN_PHASE";

/// The variable in which a hosted platform or a wrapper names the stage.
struct PlatformVariable {
    name: &'static str,
    plan_value: &'static str,
    apply_values: &'static [&'static str],
}

const PLATFORM_VARIABLES: [PlatformVariable; 3] = [
    PlatformVariable {
        name: "SCALR_TERRAFORM_OPERATION",
        plan_value: "plan",
        apply_values: &["apply"],
    },
    PlatformVariable {
        name: "TG_CTX_COMMAND",
        plan_value: "plan",
        apply_values: &["apply", "destroy"],
    },
    PlatformVariable {
        name: "TF_VAR_spacelift_run_state",
        plan_value: "PLANNING",
        apply_values: &["APPLYING", "DESTROYING"],
    },
];

/// One piece of evidence. `whoami` prints it as JSON, so its field names are a public contract.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Signal {
    pub says: Phase,
    /// Such as "`terraform apply` (process 41)".
    pub source: String,
    #[serde(skip)]
    authority: Authority,
}

/// How far a signal is believed when it says plan. One that says apply is always believed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Authority {
    /// A flag, or a variable that a module set. A saved plan replays these in the apply.
    Replayable,
    /// Terraform's own command, or a platform's variable.
    Observed,
    /// `EKSTOKEN_PHASE` in the job's environment, which also settles an unknown command.
    DeclaredByJob,
}

/// The stages that the user named.
#[derive(Clone, Debug)]
pub struct DeclaredStages {
    pub in_flags: Vec<Stage>,
    pub in_variable: Vec<Stage>,
}

#[derive(Clone, Debug)]
pub struct Evidence {
    signals: Vec<Signal>,
    is_under_provider: bool,
}

impl Evidence {
    pub(super) fn collect(declared: &DeclaredStages, host: &Host) -> Self {
        let mut signals: Vec<Signal> = Vec::new();
        let mut is_under_provider = host.is_under_provider();
        for process in host.ancestors() {
            is_under_provider |= process.running(is_provider).is_some();
            if let Some(command) = TerraformCommand::of(process, &host.env) {
                signals.push(command_signal(&command));
            }
        }
        for &stage in &declared.in_flags {
            signals.push(Signal {
                says: stage.into(),
                source: format!("--phase {stage}"),
                authority: Authority::Replayable,
            });
        }
        for &stage in &declared.in_variable {
            signals.push(Signal {
                says: stage.into(),
                source: format!("{PHASE_VARIABLE}={stage}"),
                authority: unless_replayable(Authority::DeclaredByJob, PHASE_VARIABLE, host),
            });
        }
        for variable in &PLATFORM_VARIABLES {
            signals.extend(variable.signal(host));
        }
        Self {
            signals,
            is_under_provider,
        }
    }

    /// Adds a signal that says apply, which can only make the guard stricter.
    pub(super) fn add_apply_signal(&mut self, source: &str) {
        self.signals.push(Signal {
            says: Phase::Apply,
            source: source.to_owned(),
            authority: Authority::Observed,
        });
    }

    pub fn signals(&self) -> &[Signal] {
        &self.signals
    }

    pub fn apply_signal(&self) -> Option<&Signal> {
        self.first_saying(Phase::Apply)
    }

    /// The Terraform command whose verb is not known to plan or to apply.
    pub fn unknown_command(&self) -> Option<&Signal> {
        self.first_saying(Phase::Unknown)
    }

    pub fn phase(&self) -> Phase {
        if self.apply_signal().is_some() {
            Phase::Apply
        } else if self.says_plan(Authority::DeclaredByJob) {
            Phase::Plan
        } else if self.unknown_command().is_some() {
            Phase::Unknown
        } else if self.says_plan(Authority::Observed) {
            Phase::Plan
        } else if self.is_under_provider {
            Phase::Unknown
        } else if self.says_plan(Authority::Replayable) {
            Phase::Plan
        } else {
            Phase::None
        }
    }

    fn first_saying(&self, phase: Phase) -> Option<&Signal> {
        self.signals.iter().find(|signal| signal.says == phase)
    }

    fn says_plan(&self, authority: Authority) -> bool {
        self.signals
            .iter()
            .any(|signal| signal.says == Phase::Plan && signal.authority == authority)
    }
}

impl PlatformVariable {
    fn signal(&self, host: &Host) -> Option<Signal> {
        let value = host.env.get(self.name)?.trim();
        let mut apply_values = self.apply_values.iter();
        let says = if apply_values.any(|word| word.eq_ignore_ascii_case(value)) {
            Phase::Apply
        } else if self.plan_value.eq_ignore_ascii_case(value) {
            Phase::Plan
        } else {
            return None;
        };
        Some(Signal {
            says,
            source: format!("{}={value}", self.name),
            authority: unless_replayable(Authority::Observed, self.name, host),
        })
    }
}

fn command_signal(command: &TerraformCommand) -> Signal {
    Signal {
        says: match command.verb_kind() {
            VerbKind::Planning => Phase::Plan,
            VerbKind::Applying => Phase::Apply,
            VerbKind::Unknown => Phase::Unknown,
        },
        source: command.describe(),
        authority: Authority::Observed,
    }
}

fn unless_replayable(authority: Authority, variable: &str, host: &Host) -> Authority {
    if job::is_set_by_module(host, variable) {
        Authority::Replayable
    } else {
        authority
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::os::process::Process;

    const COOKIE: (&str, &str) = ("TF_PLUGIN_MAGIC_COOKIE", "x");
    const JOB_PLANS: (&str, &str) = (PHASE_VARIABLE, "plan");

    fn phase_among(flags: &[Stage], variables: &[(&str, &str)], ancestors: Vec<Process>) -> Phase {
        let host = Host::simulated(variables, ancestors);
        let declared = DeclaredStages {
            in_flags: flags.to_vec(),
            in_variable: host.env.list(PHASE_VARIABLE).unwrap(),
        };
        Evidence::collect(&declared, &host).phase()
    }

    fn phase(flags: &[Stage], variables: &[(&str, &str)], commands: &[&str]) -> Phase {
        let ancestors = commands.iter().map(|command| Process::typed(command));
        phase_among(flags, variables, ancestors.collect())
    }

    #[test]
    fn platform_variables_are_signals() {
        for (name, value, expected) in [
            ("SCALR_TERRAFORM_OPERATION", "apply", Phase::Apply),
            ("SCALR_TERRAFORM_OPERATION", "plan", Phase::Plan),
            ("TG_CTX_COMMAND", "Destroy", Phase::Apply),
            ("TG_CTX_COMMAND", "plan", Phase::Plan),
            ("TG_CTX_COMMAND", "init", Phase::None),
            ("TF_VAR_spacelift_run_state", "APPLYING", Phase::Apply),
            ("TF_VAR_spacelift_run_state", "DESTROYING", Phase::Apply),
            ("TF_VAR_spacelift_run_state", "PLANNING", Phase::Plan),
        ] {
            assert_eq!(
                phase(&[], &[(name, value)], &[]),
                expected,
                "{name}={value}"
            );
        }
    }

    #[test]
    fn any_apply_signal_wins() {
        for (variable, commands) in [
            (("TG_CTX_COMMAND", "plan"), &["terraform apply"][..]),
            (("TG_CTX_COMMAND", "apply"), &["terraform plan"]),
            (JOB_PLANS, &["terraform plan", "sh -c x", "tofu destroy"]),
        ] {
            assert_eq!(phase(&[Stage::Plan], &[variable], commands), Phase::Apply);
        }
    }

    #[test]
    fn what_is_not_known_to_be_a_plan_is_unknown() {
        assert_eq!(phase(&[], &[], &["kubectl apply", "bash"]), Phase::None);
        assert_eq!(phase(&[Stage::Plan], &[], &["kubectl"]), Phase::Plan);
        for (variables, commands) in [
            (&[COOKIE][..], &[][..]),
            (&[], &["terraform-provider-helm"]),
            (&[], &["terraform"]),
            (&[], &["terraform rpcapi"]),
            (&[("TG_CTX_COMMAND", "plan")], &["terraform stacks plan"]),
            (&[COOKIE], &["terraform plan", "terraform stacks"]),
        ] {
            assert_eq!(phase(&[], variables, commands), Phase::Unknown);
            assert_eq!(phase(&[Stage::Plan], variables, commands), Phase::Unknown);
            let from_job = [variables, &[JOB_PLANS]].concat();
            assert_eq!(phase(&[], &from_job, commands), Phase::Plan);
        }
    }

    #[test]
    fn a_variable_that_the_module_set_settles_nothing() {
        for variable in [JOB_PLANS, ("SCALR_TERRAFORM_OPERATION", "plan")] {
            for (in_provider, expected) in [(COOKIE, Phase::Unknown), (variable, Phase::Plan)] {
                let provider = Process::typed("terraform-provider-helm");
                let ancestors = vec![provider.with_variables(&[in_provider])];
                assert_eq!(phase_among(&[], &[variable], ancestors), expected);
            }
        }
    }
}
