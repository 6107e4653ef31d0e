//! The command line as help, man pages and completions show it.
//!
//! Every signing command accepts every shared option, so that the arguments of `token` can be given
//! to any of them. Each shows only those that act there.

use std::ffi::OsString;

use clap::builder::{PossibleValue, PossibleValuesParser};
use clap::{Arg, Command, CommandFactory};

use super::version;
use crate::cli::args::command::Cli;
use crate::os::terminal;

/// Stands in for the spaces of an example, so that clap does not wrap it.
const NO_BREAK_SPACE: &str = "\u{a0}";

impl Cli {
    /// Every command, with all that it accepts.
    pub fn accepted() -> Command {
        Self::command().subcommand(version::command())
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
    let root = keep_examples_whole(Cli::documented(root));
    match root.try_get_matches_from(args) {
        Err(help) if !help.use_stderr() => {
            let text = help.render().ansi().to_string();
            Some(text.replace(NO_BREAK_SPACE, " "))
        }
        _ => None,
    }
}

/// The long names of the options that a command accepts and makes no use of.
fn idle_options(command: &str) -> &'static str {
    match command {
        "credentials" => {
            "cluster-id auto-login verify server ca-data namespace output query token-only \
             endpoint-url token-url"
        }
        "whoami" => {
            "auto-login verify server ca-data namespace query token-only debug endpoint-url \
             token-url"
        }
        "doctor" => "auto-login verify server ca-data query token-only debug",
        "login" => {
            "cluster-id auto-login verify server ca-data namespace output query token-only debug \
             endpoint-url token-url"
        }
        "add" | "update-kubeconfig" => "output query token-only debug",
        "snippet" => "auto-login output query token-only debug endpoint-url",
        _ => "",
    }
}

/// The description of an option that means something else here than it does to `token`.
fn own_description(command: &str, option: &str) -> Option<&'static str> {
    Some(match (command, option) {
        ("credentials" | "login", "cluster-name") => {
            "A cluster's ARN, to take the region and the account from"
        }
        ("doctor", "cluster-name") => "The cluster to ask [default: the current context's]",
        ("doctor", "namespace") => {
            "Check the rights in this namespace. It repeats [default: the context's]"
        }
        ("add" | "update-kubeconfig", "cluster-name") => {
            "The cluster to add. An ARN also gives its region and account"
        }
        ("add" | "update-kubeconfig", "namespace") => "The context's namespace",
        ("whoami" | "doctor", "output") => "Print the report as text, as JSON, or not at all",
        _ => return None,
    })
}

fn adjust(command: Command) -> Command {
    let name = command.get_name().to_owned();
    command
        .mut_args(|option| adjust_option(&name, option))
        .mut_subcommands(adjust)
}

fn adjust_option(command: &str, mut option: Arg) -> Arg {
    let long = option.get_long().unwrap_or_default().to_owned();
    let mut idle = idle_options(command).split_whitespace();
    if idle.any(|name| name == long) {
        return option.hide(true);
    }
    if let Some(description) = own_description(command, &long) {
        option = option.help(description);
    }
    match (command, long.as_str()) {
        ("whoami" | "doctor", "output") => option.value_parser(report_formats()),
        ("doctor" | "add" | "update-kubeconfig", "namespace") => option.help_heading(None),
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

#[cfg(test)]
mod tests {
    use super::*;

    /// How many options are hidden in this command and those below it.
    fn check_idle_options(command: &Command) -> usize {
        let mut count = 0;
        for name in idle_options(command.get_name()).split_whitespace() {
            let mut options = command.get_arguments();
            let option = options.find(|option| option.get_long() == Some(name));
            assert!(option.is_some_and(Arg::is_hide_set), "{command}: {name}");
            count += 1;
        }
        let subcommands = command.get_subcommands();
        count + subcommands.map(check_idle_options).sum::<usize>()
    }

    #[test]
    fn each_idle_option_is_one_that_the_command_accepts() {
        let root = Cli::documented(Cli::accepted().disable_help_subcommand(true));
        assert!(check_idle_options(&root) > 40);
    }
}
