//! The command line as help, man pages and completions show it.
//!
//! Every signing command accepts every shared option, so that the arguments of `token` can be given
//! to any of them. Each shows only those that act there.

use std::ffi::OsString;

use clap::builder::{PossibleValue, PossibleValuesParser};
use clap::{Arg, Command, CommandFactory};
use ekstoken_args::CommandHelp;
use ekstoken_base::os::terminal;

use super::version_command;
use crate::args::command::Cli;

/// Stands in for the spaces of an example, so that clap does not wrap it.
const NO_BREAK_SPACE: &str = "\u{a0}";

impl Cli {
    /// Every command, with all that it accepts.
    pub fn accepted() -> Command {
        Self::command().subcommand(version_command())
    }

    /// Builds `root`, and hides in each command the options that do nothing there.
    pub fn documented(mut root: Command) -> Command {
        root.build();
        adjust(root)
    }
}

/// The help that these arguments ask for, or `None` if they ask for none. It is wrapped only for a
/// terminal.
pub fn render(args: &[OsString]) -> Option<String> {
    let never_wrap = 0;
    let root = Cli::accepted().term_width(terminal::stdout_width().unwrap_or(never_wrap));
    let mut root = Cli::documented(root);
    if args.iter().any(|arg| arg == "-h") {
        root = shortened(root);
    }
    let root = keep_examples_whole(root);
    match root.try_get_matches_from(args) {
        Err(help) if !help.use_stderr() => {
            let text = help.render().ansi().to_string();
            Some(text.replace(NO_BREAK_SPACE, " "))
        }
        _ => None,
    }
}

/// What `-h` shows of the commands that take every option of `token`.
const EVERYDAY_OPTIONS: &[(&[&str], &[&str])] = &[
    (
        &["token", "get-token", "snippet"],
        &[
            "cluster-name",
            "region",
            "profile",
            "role-arn",
            "plan-role",
            "apply-role",
        ],
    ),
    (
        &["credentials"],
        &["profile", "role-arn", "oidc", "plan-role", "apply-role"],
    ),
    (&["whoami"], &["context", "profile", "output"]),
    (
        &["doctor"],
        &[
            "context",
            "cluster-name",
            "region",
            "profile",
            "namespace",
            "verbose",
            "output",
        ],
    ),
    (
        &["login"],
        &[
            "sso-session",
            "sso-start-url",
            "sso-region",
            "profile",
            "context",
            "no-browser",
            "force",
        ],
    ),
    (
        &["add", "update-kubeconfig"],
        &[
            "cluster-name",
            "region",
            "profile",
            "all",
            "regions",
            "sso-role",
            "alias",
            "force",
        ],
    ),
    (
        &["scan", "check"],
        &["plan-role", "fail-on", "output", "exclude"],
    ),
    (&["inspect"], &["cluster-name", "output"]),
    (
        &["convert"],
        &[
            "context",
            "revert",
            "cache-process",
            "dry-run",
            "plan-role",
            "apply-role",
        ],
    ),
];

/// The commands that only `--help` lists.
const RARE_COMMANDS: [&str; 8] = [
    "credentials",
    "inspect",
    "snippet",
    "cache",
    "eks",
    "completions",
    "version",
    "help",
];

/// Help that fits one screen.
fn shortened(mut command: Command) -> Command {
    let name = command.get_name().to_owned();
    let everyday = EVERYDAY_OPTIONS
        .iter()
        .find(|(commands, _)| commands.contains(&name.as_str()));
    if let Some((_, options)) = everyday {
        command = command.mut_args(|option| {
            let is_rare = option
                .get_long()
                .is_some_and(|long| !options.contains(&long));
            let is_hidden = option.is_hide_set() || is_rare;
            option.hide(is_hidden).help_heading(None)
        });
    }
    if everyday.is_some() || name == "ekstoken" {
        let example = command
            .get_after_help()
            .map(ToString::to_string)
            .unwrap_or_default();
        command = command.after_help(format!("{example}\n\n--help shows the rest."));
    }
    command.mut_subcommands(|subcommand| {
        let is_hidden = subcommand.is_hide_set() || RARE_COMMANDS.contains(&subcommand.get_name());
        shortened(subcommand).hide(is_hidden)
    })
}

fn adjust(command: Command) -> Command {
    let name = match command.get_name() {
        "update-kubeconfig" => "add".to_owned(),
        name => name.to_owned(),
    };
    command
        .mut_args(|option| adjust_option(&name, option))
        .mut_subcommands(adjust)
}

fn adjust_option(command: &str, mut option: Arg) -> Arg {
    let help = option.get::<CommandHelp>().cloned().unwrap_or_default();
    if help.unused_by.contains(&command) {
        return option.hide(true);
    }
    if let Some((_, description)) = help.described.iter().find(|(name, _)| *name == command) {
        option = option.help(description);
    }
    match (command, option.get_long().unwrap_or_default()) {
        ("whoami" | "doctor", "output") => option.value_parser(report_formats()),
        ("doctor" | "add", "namespace") => option.help_heading(None),
        _ => option,
    }
}

/// A report takes `yaml` too, and prints text for it.
fn report_formats() -> PossibleValuesParser {
    PossibleValuesParser::new([
        PossibleValue::new("text"),
        PossibleValue::new("json"),
        PossibleValue::new("off"),
        PossibleValue::new("yaml").hide(true),
    ])
}

fn keep_examples_whole(mut command: Command) -> Command {
    if let Some(example) = command.get_after_help() {
        let whole = example.to_string().replace(' ', NO_BREAK_SPACE);
        command = command.after_help(whole);
    }
    command.mut_subcommands(keep_examples_whole)
}
