//! Recognising Terraform and OpenTofu among the ancestors, and finding their verb.

use super::phase::{Signal, Stage};
use crate::os::ancestry::Process;
use crate::os::env::Environment;

/// `test` is here because it creates and destroys real resources.
const APPLYING_VERBS: [&str; 3] = ["apply", "destroy", "test"];

/// Version managers and CI wrappers rename the program: `terraform1.9.5`, `tofu_1.8`, `terraform-bin`.
pub fn is_terraform(name: &str) -> bool {
    let Some(rest) = ["terraform", "tofu", "opentofu"]
        .iter()
        .find_map(|program| name.strip_prefix(program))
    else {
        return false;
    };
    let suffix = rest.trim_start_matches(['-', '_', '.', '@']);
    matches!(suffix, "" | "bin" | "real")
        || suffix
            .trim_start_matches('v')
            .starts_with(|c: char| c.is_ascii_digit())
}

pub(super) fn signal(process: &Process, env: &Environment) -> Option<Signal> {
    let (name, args) = process.running(is_terraform)?;
    // We inherit the variable, unless a process in between changed it, so Terraform's own copy comes first.
    let extra = process
        .terraform_args
        .as_deref()
        .or(env.get("TF_CLI_ARGS"))
        .unwrap_or_default();
    let extra = shlex::split(extra)
        .unwrap_or_else(|| extra.split_whitespace().map(str::to_owned).collect());
    let verb = verb(args).or_else(|| verb(&extra))?;
    let says = if APPLYING_VERBS.contains(&verb) {
        Stage::Apply
    } else {
        Stage::Plan
    };
    Some(Signal {
        says,
        source: format!(
            "`{name} {}` (process {})",
            crate::base::text::shortened(verb, 20),
            process.id
        ),
    })
}

/// The first argument that is neither an option nor the folder after a detached `-chdir`.
fn verb(args: &[String]) -> Option<&str> {
    let mut args = args.iter().map(String::as_str);
    loop {
        match args.next()? {
            "-chdir" | "--chdir" => drop(args.next()),
            option if option.is_empty() || option.starts_with('-') => {}
            verb => return Some(verb),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn says(command: &str, extra: &str) -> Option<Stage> {
        signal(
            &Process::typed(command),
            &Environment::from_iter([("TF_CLI_ARGS", extra)]),
        )
        .map(|signal| signal.says)
    }

    #[test]
    fn renamed_programs_count_and_neighbours_do_not() {
        for program in [
            "/bin/terraform",
            "terraform1.9.5",
            "terraform_v1.5",
            "tofu-1.8",
            "terraform-bin",
            "Terraform.EXE",
            "sh ./terraform",
        ] {
            assert_eq!(
                says(&format!("{program} apply"), ""),
                Some(Stage::Apply),
                "{program}"
            );
        }
        for program in [
            "terraform-provider-helm_v3",
            "terraform-ls",
            "terraform-docs",
            "tofuenv",
            "kubectl",
            "make terraform",
        ] {
            assert_eq!(says(&format!("{program} apply"), ""), None, "{program}");
        }
    }

    #[test]
    fn the_variable_supplies_only_a_missing_verb() {
        assert_eq!(
            says("terraform", "-no-color apply -auto-approve"),
            Some(Stage::Apply)
        );
        assert_eq!(
            says("terraform -chdir=x", "'destroy' -var 'a=b c'"),
            Some(Stage::Apply)
        );
        assert_eq!(says("terraform plan", "apply"), Some(Stage::Plan));
        assert_eq!(says("terraform", "-no-color"), None);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn only_the_verb_decides(
            before in "(-chdir=(apply|plan|x/y) |-chdir (apply|plan) |-no-color ){0,2}",
            verb in "apply|destroy|test|plan|refresh|import|console|applyx",
            after in "( apply| plan| -destroy| -out=apply| -var| a=b){0,4}",
            in_variable: bool,
        ) {
            let found = if in_variable {
                says(&format!("tofu {before}"), &format!("{verb}{after}"))
            } else {
                says(&format!("terraform {before}{verb}{after}"), &after)
            };
            let applies = matches!(&*verb, "apply" | "destroy" | "test");
            prop_assert_eq!(found, Some(if applies { Stage::Apply } else { Stage::Plan }));
        }
    }
}
