//! Whether this run is part of a plan or an apply, and the evidence for it.

use std::fmt;
use std::str::FromStr;

use super::verb;
use crate::os::ancestry::Ancestry;
use crate::os::env::Environment;

/// What one signal says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    Plan,
    Apply,
}

impl FromStr for Stage {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        clap::ValueEnum::from_str(text, true).map_err(|_| "the phase is plan or apply".to_owned())
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Apply {
            "apply"
        } else {
            "plan"
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Signal {
    pub says: Stage,
    /// Such as "`terraform apply` (process 41)". Never the other arguments, which may hold secrets.
    pub source: String,
}

/// What the signals say together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    /// No signal, as under plain kubectl.
    None,
    Plan,
    Apply,
    /// A provider started us, so Terraform is running, but nothing says what it is doing.
    Unknown,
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

/// Each platform's variable, its values that mean an apply, and its value that means a plan.
const PLATFORM_VARIABLES: [(&str, &[&str], &str); 3] = [
    ("SCALR_TERRAFORM_OPERATION", &["apply"], "plan"),
    ("TG_CTX_COMMAND", &["apply", "destroy"], "plan"),
    (
        "TF_VAR_spacelift_run_state",
        &["APPLYING", "DESTROYING"],
        "PLANNING",
    ),
];

#[derive(Clone, Debug, Default)]
pub struct Evidence {
    pub signals: Vec<Signal>,
    pub under_provider: bool,
}

impl Evidence {
    /// `declared` holds the signals of `--phase` and `EKSTOKEN_PHASE`.
    pub fn collect(
        declared: &[Signal],
        env: &Environment,
        ancestry: &Ancestry,
        under_provider: bool,
    ) -> Self {
        let ancestors = ancestry
            .iter()
            .filter_map(|process| verb::signal(process, env));
        let platforms = PLATFORM_VARIABLES
            .iter()
            .filter_map(|&(name, apply, plan)| {
                let value = env.get(name)?.trim();
                let is_value = |word: &str| word.eq_ignore_ascii_case(value);
                let says = if apply.iter().copied().any(is_value) {
                    Stage::Apply
                } else {
                    is_value(plan).then_some(Stage::Plan)?
                };
                Some(Signal {
                    says,
                    source: format!("{name}={value}"),
                })
            });
        Self {
            signals: ancestors
                .chain(declared.iter().cloned())
                .chain(platforms)
                .collect(),
            under_provider,
        }
    }

    /// Nothing overrides a signal that says apply, because a saved plan replays the flags it was made with.
    pub fn apply_signal(&self) -> Option<&Signal> {
        self.signals
            .iter()
            .find(|signal| signal.says == Stage::Apply)
    }

    pub fn phase(&self) -> Phase {
        match (
            self.apply_signal(),
            self.signals.is_empty(),
            self.under_provider,
        ) {
            (Some(_), _, _) => Phase::Apply,
            (None, false, _) => Phase::Plan,
            (None, true, true) => Phase::Unknown,
            (None, true, false) => Phase::None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::os::ancestry::Process;

    fn phase(variables: &[(&str, &str)], commands: &[&str], under_provider: bool) -> Phase {
        let ancestry = commands
            .iter()
            .map(|command| Process::typed(command))
            .collect();
        Evidence::collect(
            &[],
            &variables.iter().copied().collect(),
            &ancestry,
            under_provider,
        )
        .phase()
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
                phase(&[(name, value)], &[], false),
                expected,
                "{name}={value}"
            );
        }
    }

    #[test]
    fn any_apply_signal_wins() {
        assert_eq!(
            phase(&[("TG_CTX_COMMAND", "plan")], &["terraform apply"], true),
            Phase::Apply
        );
        assert_eq!(
            phase(&[("TG_CTX_COMMAND", "apply")], &["terraform plan"], true),
            Phase::Apply
        );
        assert_eq!(
            phase(&[], &["terraform plan", "sh -c x", "tofu destroy"], true),
            Phase::Apply
        );
    }

    #[test]
    fn silence_under_a_provider_is_not_a_plan() {
        assert_eq!(phase(&[], &["kubectl apply", "bash"], false), Phase::None);
        assert_eq!(
            phase(&[], &["terraform-provider-helm"], true),
            Phase::Unknown
        );
        assert_eq!(phase(&[], &["terraform"], true), Phase::Unknown);
    }
}
