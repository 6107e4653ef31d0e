//! The signals that say whether this run is part of a plan or an apply, and how they add up.

use std::fmt;
use std::str::FromStr;

use ekstoken_base::error::Result;
use ekstoken_base::os::host::Host;

use crate::job::{self, Job};
use crate::terraform_command::{TerraformCommand, VerbKind};

const PHASE_VARIABLE: &str = "EKSTOKEN_PHASE";
/// The variables in which a hosted platform, or Terragrunt for its hooks, names the stage.
const PLATFORM_VARIABLES: [&str; 3] = [
    "SCALR_TERRAFORM_OPERATION",
    "TG_CTX_COMMAND",
    "TF_VAR_spacelift_run_state",
];

/// Whether a variable names the stage, and so differs between the jobs of a pipeline.
pub fn is_phase_variable(name: &str) -> bool {
    name == PHASE_VARIABLE || PLATFORM_VARIABLES.contains(&name)
}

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

#[derive(Clone, Debug)]
pub struct Evidence {
    signals: Vec<Signal>,
    is_under_provider: bool,
}

impl Evidence {
    /// `flags` are the stages that `--phase` names.
    pub(super) fn collect(flags: &[Stage], job: &Job, host: &Host) -> Result<Self> {
        let commands = TerraformCommand::above(host).into_iter();
        let verbs = commands.map(|command| (command.verb_kind(), command.describe()));
        let mut evidence = Self::of(verbs.collect(), flags, job)?;
        evidence.is_under_provider = job::is_under_provider(host);
        Ok(evidence)
    }

    /// What a provider's plugin would find under `terraform plan` or `terraform apply`.
    pub(super) fn foreseen(flags: &[Stage], job: &Job, stage: Stage) -> Result<Self> {
        let verb = VerbKind::of(&stage.to_string());
        Self::of(vec![(verb, format!("`terraform {stage}`"))], flags, job)
    }

    /// `commands` has the kind and the description of each Terraform command above.
    fn of(commands: Vec<(VerbKind, String)>, flags: &[Stage], job: &Job) -> Result<Self> {
        let declared = declared_signals(flags, job)?;
        let job_says_plan = declared.iter().any(|signal| {
            signal.says == Phase::Plan && signal.authority == Authority::DeclaredByJob
        });
        let phase_of = |verb: VerbKind| match verb {
            VerbKind::Planning => Phase::Plan,
            VerbKind::Testing if job_says_plan => Phase::Plan,
            VerbKind::Applying | VerbKind::Testing => Phase::Apply,
            VerbKind::Unknown => Phase::Unknown,
        };

        let mut signals: Vec<Signal> = Vec::new();
        for (verb, source) in commands {
            signals.push(Signal {
                says: phase_of(verb),
                source,
                authority: Authority::Observed,
            });
        }
        signals.extend(declared);
        for name in PLATFORM_VARIABLES {
            for env in job.setting(name) {
                let value = env.get(name).unwrap_or_default().trim();
                if let Some(verb) = platform_verb(value) {
                    signals.push(Signal {
                        says: phase_of(verb),
                        source: format!("{name}={value}"),
                        authority: Authority::Observed.if_set_by_job(job.agrees_with(env, name)),
                    });
                }
            }
        }
        Ok(Self {
            signals,
            is_under_provider: true,
        })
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

impl Authority {
    fn if_set_by_job(self, is_the_jobs: bool) -> Self {
        if is_the_jobs { self } else { Self::Replayable }
    }
}

/// The signals of `--phase` and of each value that `EKSTOKEN_PHASE` has.
fn declared_signals(flags: &[Stage], job: &Job) -> Result<Vec<Signal>> {
    let mut signals: Vec<Signal> = Vec::new();
    for &stage in flags {
        signals.push(Signal {
            says: stage.into(),
            source: format!("--phase {stage}"),
            authority: Authority::Replayable,
        });
    }
    for env in job.setting(PHASE_VARIABLE) {
        let is_the_jobs = job.agrees_with(env, PHASE_VARIABLE);
        for stage in env.list::<Stage>(PHASE_VARIABLE)? {
            signals.push(Signal {
                says: stage.into(),
                source: format!("{PHASE_VARIABLE}={stage}"),
                authority: Authority::DeclaredByJob.if_set_by_job(is_the_jobs),
            });
        }
    }
    Ok(signals)
}

/// What a platform's word for the stage means. One such as `init` may come before either stage.
fn platform_verb(value: &str) -> Option<VerbKind> {
    match value.to_ascii_lowercase().as_str() {
        "plan" | "planning" => Some(VerbKind::Planning),
        "applying" | "destroying" => Some(VerbKind::Applying),
        verb => match VerbKind::of(verb) {
            VerbKind::Planning | VerbKind::Unknown => None,
            applying => Some(applying),
        },
    }
}

/// One of the two stages of a pipeline, as `--phase` names them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    Plan,
    Apply,
}

impl FromStr for Stage {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.to_ascii_lowercase().as_str() {
            "plan" => Ok(Self::Plan),
            "apply" => Ok(Self::Apply),
            _ => Err("the phase is plan or apply".to_owned()),
        }
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Phase::from(*self).fmt(f)
    }
}

/// What is known about the stage that this run belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    /// There is no signal, as under plain kubectl.
    None,
    Plan,
    Apply,
    /// Terraform is running, but it is not known to be planning.
    Unknown,
}

impl From<Stage> for Phase {
    fn from(stage: Stage) -> Self {
        match stage {
            Stage::Plan => Self::Plan,
            Stage::Apply => Self::Apply,
        }
    }
}

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::None => "none",
            Self::Plan => "plan",
            Self::Apply => "apply",
            Self::Unknown => "unknown",
        })
    }
}

#[cfg(test)]
mod tests {
    use ekstoken_base::os::process::Process;

    use super::*;

    const COOKIE: (&str, &str) = ("TF_PLUGIN_MAGIC_COOKIE", "x");
    const JOB_PLANS: (&str, &str) = (PHASE_VARIABLE, "plan");

    fn phase_among(flags: &[Stage], variables: &[(&str, &str)], ancestors: Vec<Process>) -> Phase {
        let host = Host::simulated(variables, ancestors);
        Evidence::collect(flags, &Job::of(&host), &host)
            .unwrap()
            .phase()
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
            ("TG_CTX_COMMAND", "refresh", Phase::Apply),
            ("TG_CTX_COMMAND", "test", Phase::Apply),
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
    fn a_real_binary_outranks_a_script_above_it() {
        for (commands, expected) in [
            (
                &["terraform plan", "sh bin/terraform prod plan"][..],
                Phase::Plan,
            ),
            (&["terraform plan", "sh bin/terraform apply"], Phase::Plan),
            (&["terraform apply", "sh bin/terraform plan"], Phase::Apply),
            (
                &["terraform output", "sh bin/terragrunt apply"],
                Phase::Apply,
            ),
            (&["sh bin/terraform apply", "terraform plan"], Phase::Apply),
            (&["deployer", "sh bin/terraform prod plan"], Phase::Unknown),
        ] {
            assert_eq!(phase(&[], &[], commands), expected, "{commands:?}");
        }
    }

    #[test]
    fn only_the_job_makes_a_plan_of_a_test() {
        let test =
            |variables: &[_]| vec![Process::typed("terraform test").with_variables(variables)];
        assert_eq!(
            phase_among(&[], &[JOB_PLANS], test(&[JOB_PLANS])),
            Phase::Plan
        );
        assert_eq!(
            phase_among(&[Stage::Plan], &[JOB_PLANS], test(&[COOKIE])),
            Phase::Apply
        );
        for verb in ["apply", "destroy", "refresh"] {
            assert_eq!(
                phase(&[], &[JOB_PLANS], &[&format!("tofu {verb}")]),
                Phase::Apply
            );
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
