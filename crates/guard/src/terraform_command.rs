//! Recognising Terraform, OpenTofu and Terragrunt among the ancestors, and reading their command.

use ekstoken_base::os::env::Environment;
use ekstoken_base::os::host::Host;
use ekstoken_base::os::process::{Invocation, Process, program_name};
use ekstoken_base::text::shortened;

/// `refresh` is short for `apply -refresh-only`.
const APPLYING_VERBS: [&str; 3] = ["apply", "destroy", "refresh"];
/// The verbs that are known never to apply. Some others, such as `stacks`, may do so.
const PLANNING_VERBS: &[&str] = &[
    "plan",
    "import",
    "console",
    "query",
    "validate",
    "init",
    "show",
    "output",
    "state",
    "graph",
    "providers",
    "get",
    "fmt",
    "modules",
    "metadata",
    "taint",
    "untaint",
    "workspace",
    "env",
    "force-unlock",
    "login",
    "logout",
    "version",
];
const SHELLS: [&str; 6] = ["sh", "ash", "bash", "dash", "ksh", "zsh"];
/// The words that Terragrunt takes before Terraform's verb.
const TERRAGRUNT_RUNNERS: [&str; 4] = ["run", "run-all", "stack", "graph"];
/// How the names end of those Terragrunt options whose value could be a word such as `plan`.
const TERRAGRUNT_VALUE_OPTIONS: &[&str] = &[
    "-dir",
    "-root",
    "-path",
    "-file",
    "-name",
    "-cmd",
    "-config",
    "-source",
    "-filter",
    "-feature",
    "-role",
    "-tfpath",
    "-including",
    "-reading",
    "-unit",
];

/// What a verb does to the infrastructure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VerbKind {
    Planning,
    Applying,
    /// `test` may create and destroy real resources, but it replays no saved plan.
    Testing,
    Unknown,
}

impl VerbKind {
    pub fn of(verb: &str) -> Self {
        if APPLYING_VERBS.contains(&verb) {
            Self::Applying
        } else if PLANNING_VERBS.contains(&verb) {
            Self::Planning
        } else if verb == "test" {
            Self::Testing
        } else {
            Self::Unknown
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Runner {
    /// Terraform or OpenTofu.
    Terraform,
    Terragrunt,
}

/// The command that a Terraform, OpenTofu or Terragrunt process runs.
pub struct TerraformCommand<'a> {
    pub process: &'a Process,
    tool: Runner,
    program: String,
    verb: Option<String>,
    is_script: bool,
}

impl<'a> TerraformCommand<'a> {
    /// The commands that this process runs under, the nearest first. A script that is named after
    /// the program counts only if the real binary is not below it, since it may take other words.
    pub fn above(host: &'a Host) -> Vec<Self> {
        let mut commands: Vec<Self> = Vec::new();
        for process in host.ancestors() {
            let Some(command) = Self::of(process, &host.env) else {
                continue;
            };
            let has_binary_below = commands
                .iter()
                .any(|below| below.tool == command.tool && !below.is_script);
            if !command.is_script || !has_binary_below {
                commands.push(command);
            }
        }
        commands
    }

    /// `inherited` stands in for Terraform's own variables where those cannot be read.
    fn of(process: &'a Process, inherited: &Environment) -> Option<Self> {
        let invocation = process.running(|name| tool_named(name).is_some())?;
        let (tool, suffix) = tool_named(&invocation.name)?;
        let args = without_repeated_name(invocation.args);
        let verb = match tool {
            Runner::Terraform => terraform_verb(args, process.environment().unwrap_or(inherited)),
            Runner::Terragrunt => terragrunt_verb(args),
        };
        let is_certain =
            tool == Runner::Terraform && is_usual_suffix(suffix) && !is_edited(&invocation);
        let command = Self {
            process,
            tool,
            verb,
            is_script: invocation.interpreter.is_some(),
            program: invocation.name,
        };
        // Anything else shows what it is by a verb that we know.
        if !is_certain && command.verb_kind() == VerbKind::Unknown {
            return None;
        }
        Some(command)
    }

    pub fn verb_kind(&self) -> VerbKind {
        VerbKind::of(self.verb.as_deref().unwrap_or_default())
    }

    /// Whether its verb can create or update a resource, or is not known.
    pub fn may_create(&self) -> bool {
        let only_reads_or_deletes = matches!(self.verb.as_deref(), Some("destroy" | "refresh"));
        self.verb_kind() != VerbKind::Planning && !only_reads_or_deletes
    }

    /// Such as "`terraform apply` (process 41)". It never holds the other arguments.
    pub fn describe(&self) -> String {
        let program = &self.program;
        let pid = self.process.id().pid;
        match &self.verb {
            Some(verb) => format!("`{program} {}` (process {pid})", shortened(verb, 20)),
            None => format!("`{program}` (process {pid})"),
        }
    }
}

/// The tool that a program may be, and the rest of its name. Packagers and version managers rename
/// it: `terraform1.9.5`, `terraform-latest`, `.terraform-wrapped`, `terragrunt_linux_amd64`.
fn tool_named(name: &str) -> Option<(Runner, &str)> {
    const NAMES: [(&str, Runner); 4] = [
        ("terraform", Runner::Terraform),
        ("tofu", Runner::Terraform),
        ("opentofu", Runner::Terraform),
        ("terragrunt", Runner::Terragrunt),
    ];
    let name = name.trim_start_matches('.');
    let (tool, rest) = NAMES
        .iter()
        .find_map(|&(start, tool)| Some((tool, name.strip_prefix(start)?)))?;
    let is_longer_word = rest.starts_with(|c: char| c.is_alphabetic()) && !is_usual_suffix(rest);
    let suffix = rest.trim_start_matches(['-', '_', '.', '@']);
    if is_longer_word || is_provider(name) || matches!(suffix, "ls" | "docs") {
        return None;
    }
    Some((tool, suffix))
}

/// Whether only Terraform itself would have this after its name.
fn is_usual_suffix(suffix: &str) -> bool {
    let version = suffix.trim_start_matches('v');
    matches!(suffix, "" | "bin" | "real" | "latest" | "wrapped")
        || version.starts_with(|c: char| c.is_ascii_digit())
}

/// An editor that was given a folder called `terraform` looks like a script's interpreter.
fn is_edited(invocation: &Invocation) -> bool {
    let interpreter = invocation.interpreter.as_deref();
    interpreter.is_some_and(|name| !SHELLS.contains(&name))
}

pub fn is_provider(name: &str) -> bool {
    name.starts_with("terraform-provider-")
}

/// An emulator passes the name that the program was called by after the program's path.
fn without_repeated_name(mut args: &[String]) -> &[String] {
    while let Some((first, rest)) = args.split_first()
        && !first.starts_with('-')
        && tool_named(&program_name(first)).is_some()
    {
        args = rest;
    }
    args
}

/// The first argument that is neither an option nor the folder after a detached `-chdir`. It may be
/// in `TF_CLI_ARGS`.
fn terraform_verb(args: &[String], env: &Environment) -> Option<String> {
    let text = env.get("TF_CLI_ARGS").unwrap_or_default();
    let words = shlex::split(text);
    let extra = words.unwrap_or_else(|| text.split_whitespace().map(str::to_owned).collect());
    let mut args = args.iter().chain(&extra);
    while let Some(arg) = args.next() {
        if arg == "-chdir" || arg == "--chdir" {
            args.next();
        } else if !arg.is_empty() && !arg.starts_with('-') {
            return Some(arg.clone());
        }
    }
    None
}

/// Terraform's verb in `apply`, `apply-all`, `run-all apply`, `run --all -- apply` and the like.
/// There is none in Terragrunt's own commands, such as `exec`.
fn terragrunt_verb(args: &[String]) -> Option<String> {
    let mut previous = "";
    for arg in args {
        let follows_option =
            previous.starts_with('-') && previous != "--" && !previous.contains('=');
        let mut value_options = TERRAGRUNT_VALUE_OPTIONS.iter();
        let is_value = follows_option && value_options.any(|end| previous.ends_with(end));
        previous = arg;
        if is_value || arg.starts_with('-') || TERRAGRUNT_RUNNERS.contains(&arg.as_str()) {
            continue;
        }
        let verb = arg.trim_end_matches("-all");
        if VerbKind::of(verb) != VerbKind::Unknown {
            return Some(verb.to_owned());
        }
        // After an option, any other word but `exec` is taken for its value.
        if !follows_option || arg == "exec" {
            return None;
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::VerbKind::{Applying, Planning, Testing, Unknown};
    use super::*;

    fn kind(command: &str, extra: &str) -> Option<VerbKind> {
        let env = Environment::from_iter([("TF_CLI_ARGS", extra)]);
        TerraformCommand::of(&Process::typed(command), &env).map(|command| command.verb_kind())
    }

    #[test]
    fn renamed_and_emulated_programs_count() {
        for program in [
            "/bin/terraform",
            "terraform1.9.5",
            "terraform_v1.5",
            "tofu-1.8",
            "terraform-bin",
            "terraform-latest",
            "terraform-stable",
            "terraform.orig",
            "terraform_linux_amd64",
            "/nix/store/x/bin/.terraform-wrapped",
            "tofu-nightly",
            "terragrunt",
            "terragrunt_linux_amd64",
            "qemu-x86_64 /path/terragrunt terragrunt",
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
            "terraformer import",
            "terraform-mcp-server stdio",
            "terragrunt exec -- kubectl apply",
            "terragrunt --non-interactive exec -- kubectl apply",
            "terragrunt hcl validate",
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
    fn terragrunts_verb_is_found_in_each_spelling() {
        for line in [
            "VERB",
            "VERB-all",
            "VERB --all",
            "run-all VERB",
            "run VERB",
            "run --all VERB",
            "run --all --non-interactive -- VERB",
            "run --graph VERB",
            "graph VERB",
            "stack run VERB",
            "--log-level debug --non-interactive VERB",
            "--working-dir OTHER VERB",
            "--terragrunt-working-dir=OTHER VERB",
            "run --filter OTHER --queue-exclude-dir test VERB",
            "--non-interactive VERB OTHER",
        ] {
            for (verb, other, expected) in
                [("apply", "plan", Applying), ("plan", "apply", Planning)]
            {
                let args = line.replace("VERB", verb).replace("OTHER", other);
                assert_eq!(
                    kind(&format!("terragrunt {args}"), ""),
                    Some(expected),
                    "{args}"
                );
            }
        }
    }

    proptest! {
        #![proptest_config(ekstoken_base::testing::seeded())]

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
                "apply" | "destroy" | "refresh" => Applying,
                "test" => Testing,
                "plan" | "import" | "console" => Planning,
                _ => Unknown,
            };
            prop_assert_eq!(found, Some(expected));
        }
    }
}
