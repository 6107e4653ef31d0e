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
    let root = keep_examples_whole(Cli::documented(root));
    match root.try_get_matches_from(args) {
        Err(help) if !help.use_stderr() => {
            let text = help.render().ansi().to_string();
            Some(text.replace(NO_BREAK_SPACE, " "))
        }
        _ => None,
    }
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
