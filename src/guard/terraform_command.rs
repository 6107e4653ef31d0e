//! Recognising Terraform and OpenTofu among the ancestors, and reading their command.

use crate::base::text::shortened;
use crate::os::env::Environment;
use crate::os::process::{Process, program_name};

/// `refresh` is short for `apply -refresh-only`, and `test` creates and destroys real resources.
const APPLYING_VERBS: &str = "apply destroy refresh test";
/// The verbs that are known never to apply. Some others, such as `stacks`, may do so.
const PLANNING_VERBS: &str = "plan import console query validate init show output state graph \
    providers get fmt modules metadata taint untaint workspace env force-unlock login logout \
    version";
const SHELLS: &str = "sh ash bash dash ksh zsh";

/// What a verb does to the infrastructure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VerbKind {
    Planning,
    Applying,
    Unknown,
}

/// The command that a Terraform or OpenTofu process runs. It has no `Debug`, because arguments hold
/// secrets.
pub struct TerraformCommand {
    program: String,
    pid: u32,
    verb: Option<String>,
    /// From the command line and from `TF_CLI_ARGS`, with those for this verb alone.
    args: Vec<String>,
}

impl TerraformCommand {
    /// `inherited` stands in for Terraform's own variables where those cannot be read.
    pub fn of(process: &Process, inherited: &Environment) -> Option<Self> {
        let invocation = process.running(is_terraform)?;
        let env = process.environment().unwrap_or(inherited);
        let mut args = without_repeated_name(invocation.args).to_vec();
        args.extend(words_in(env, "TF_CLI_ARGS"));
        let verb = find_verb(&args).map(str::to_owned);
        if let Some(verb) = &verb {
            args.extend(words_in(env, &format!("TF_CLI_ARGS_{verb}")));
        }
        let command = Self {
            program: invocation.name,
            pid: process.id().pid,
            verb,
            args,
        };

        // An editor that was given a folder called `terraform` looks like an interpreter too.
        let is_doubtful = invocation
            .interpreter
            .is_some_and(|interpreter| !is_listed(SHELLS, &interpreter));
        if is_doubtful && command.verb_kind() == VerbKind::Unknown {
            return None;
        }
        Some(command)
    }

    pub fn verb_kind(&self) -> VerbKind {
        match &self.verb {
            Some(verb) if is_listed(APPLYING_VERBS, verb) => VerbKind::Applying,
            Some(verb) if is_listed(PLANNING_VERBS, verb) => VerbKind::Planning,
            _ => VerbKind::Unknown,
        }
    }

    /// Whether this is an ordinary plan or apply, the only runs that replace a resource.
    pub fn can_replace_resources(&self) -> bool {
        let is_plan_or_apply = matches!(self.verb.as_deref(), Some("plan" | "apply"));
        is_plan_or_apply && !self.has_switch("destroy") && !self.has_switch("refresh-only")
    }

    /// Such as "`terraform apply` (process 41)". It never holds the other arguments.
    pub fn describe(&self) -> String {
        let Self { program, pid, .. } = self;
        match &self.verb {
            Some(verb) => format!("`{program} {}` (process {pid})", shortened(verb, 20)),
            None => format!("`{program}` (process {pid})"),
        }
    }

    fn has_switch(&self, name: &str) -> bool {
        self.args.iter().any(|arg| {
            let (option, value) = arg.split_once('=').unwrap_or((arg, "true"));
            option.starts_with('-') && option.trim_start_matches('-') == name && value != "false"
        })
    }
}

/// Version managers and CI wrappers rename the program: `terraform1.9.5`, `terraform-bin`.
pub fn is_terraform(name: &str) -> bool {
    let rest = ["terraform", "tofu", "opentofu"]
        .iter()
        .find_map(|program| name.strip_prefix(program));
    let Some(rest) = rest else {
        return false;
    };
    let suffix = rest.trim_start_matches(['-', '_', '.', '@']);
    let version = suffix.trim_start_matches('v');
    matches!(suffix, "" | "bin" | "real") || version.starts_with(|c: char| c.is_ascii_digit())
}

pub fn is_provider(name: &str) -> bool {
    name.starts_with("terraform-provider-")
}

fn is_listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

/// An emulator passes the name that the program was called by after the program's path.
fn without_repeated_name(mut args: &[String]) -> &[String] {
    while let Some((first, rest)) = args.split_first()
        && !first.starts_with('-')
        && is_terraform(&program_name(first))
    {
        args = rest;
    }
    args
}

fn words_in(env: &Environment, variable: &str) -> Vec<String> {
    let text = env.get(variable).unwrap_or_default();
    shlex::split(text).unwrap_or_else(|| text.split_whitespace().map(str::to_owned).collect())
}

/// The first argument that is neither an option nor the folder after a detached `-chdir`.
fn find_verb(args: &[String]) -> Option<&str> {
    let mut args = args.iter().map(String::as_str);
    while let Some(arg) = args.next() {
        if matches!(arg, "-chdir" | "--chdir") {
            args.next();
        } else if !arg.is_empty() && !arg.starts_with('-') {
            return Some(arg);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::VerbKind::{Applying, Planning, Unknown};
    use super::*;

    fn read(command: &str, extra: &str) -> Option<TerraformCommand> {
        let env = Environment::from_iter([("TF_CLI_ARGS", extra)]);
        TerraformCommand::of(&Process::typed(command), &env)
    }

    fn kind(command: &str, extra: &str) -> Option<VerbKind> {
        read(command, extra).map(|command| command.verb_kind())
    }

    #[test]
    fn renamed_and_emulated_programs_count() {
        for program in [
            "/bin/terraform",
            "terraform1.9.5",
            "terraform_v1.5",
            "tofu-1.8",
            "terraform-bin",
            "Terraform.EXE",
            "sh ./terraform",
            "node /bin/terraform",
            "qemu-x86_64 /path/terraform terraform",
            "qemu-x86_64 /path/terraform /path/terraform",
            "qemu-x86_64-static -L /sysroot terraform",
            "/run/rosetta/rosetta /path/tofu tofu",
            "/usr/bin/qemu-x86_64 /bin/sh /bin/sh ./terraform",
            "unheard-of-emulator /path/terraform terraform",
            "terraform terraform",
        ] {
            assert_eq!(
                kind(&format!("{program} apply"), ""),
                Some(Applying),
                "{program}"
            );
            assert_eq!(
                kind(&format!("{program} plan"), ""),
                Some(Planning),
                "{program}"
            );
        }
    }

    #[test]
    fn neighbours_do_not_count() {
        for command in [
            "terraform-provider-helm_v3 apply",
            "terraform-ls apply",
            "terraform-docs apply",
            "tofuenv apply",
            "kubectl apply",
            "make terraform apply",
            "code /home/me/terraform",
            "vim /home/me/terraform notes",
        ] {
            assert_eq!(kind(command, ""), None, "{command}");
        }
    }

    #[test]
    fn the_variable_supplies_only_a_missing_verb() {
        assert_eq!(
            kind("terraform", "-no-color apply -auto-approve"),
            Some(Applying)
        );
        assert_eq!(
            kind("terraform -chdir=x", "'destroy' -var 'a=b c'"),
            Some(Applying)
        );
        assert_eq!(kind("terraform plan", "apply"), Some(Planning));
        assert_eq!(kind("terraform", "-no-color"), Some(Unknown));
    }

    #[test]
    fn only_an_ordinary_plan_or_apply_replaces() {
        for (args, extra, expected) in [
            ("plan", "", true),
            ("apply -auto-approve destroy", "", true),
            ("apply -destroy=false", "", true),
            ("destroy", "", false),
            ("refresh", "", false),
            ("import a b", "", false),
            ("plan -destroy", "", false),
            ("apply --refresh-only=true", "", false),
            ("apply", "-destroy", false),
        ] {
            let command = read(&format!("terraform {args}"), extra).unwrap();
            assert_eq!(command.can_replace_resources(), expected, "{args} {extra}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn only_the_verb_decides(
            before in "(-chdir=(apply|plan|x/terraform) |-chdir (apply|plan) |-no-color ){0,2}",
            verb in "apply|destroy|test|refresh|plan|import|console|rpcapi|stacks|planx",
            after in "( apply| plan| -destroy| -out=apply| -var| a=b){0,4}",
            in_variable: bool,
        ) {
            let found = if in_variable {
                kind(&format!("tofu {before}"), &format!("{verb}{after}"))
            } else {
                kind(&format!("terraform {before}{verb}{after}"), &after)
            };
            let expected = match &*verb {
                "apply" | "destroy" | "test" | "refresh" => Applying,
                "plan" | "import" | "console" => Planning,
                _ => Unknown,
            };
            prop_assert_eq!(found, Some(expected));
        }
    }
}
