//! From arguments to a command, with every mistake reported in one line.

mod help;

use std::ffi::OsString;

use clap::{ArgMatches, Args, FromArgMatches};
use ekstoken_args::{CommandLine, Dialect, usage_error};
use ekstoken_base::error::Result;
use serde_json::json;

use super::Command;
use super::command::{Cli, EksCommand};
use super::identity::{ReportFormat, Reporting};

pub enum Parsed {
    Command(Box<Command>),
    /// Help or the version.
    Text(String),
}

pub fn parse(line: &CommandLine) -> Result<Parsed> {
    line.refuse_unknown_values()?;
    // A request for a token builds no other command. Help and mistakes need them all.
    if let Some(dialect) = line.token_dialect()
        && let Ok(options) = line.token_options()
    {
        let command = match dialect {
            Dialect::Own => Command::Token(options),
            Dialect::AwsCli => Command::Eks(EksCommand::GetToken(Box::new(options))),
        };
        return Ok(Parsed::Command(Box::new(command)));
    }

    let mut args = vec![OsString::from("ekstoken")];
    args.extend(line.words.iter().chain(&line.rest).cloned());
    match parse_any_command(&args) {
        Ok(parsed) => Ok(parsed),
        Err(error) if error.use_stderr() => Err(usage_error(&error, &line.rest)),
        Err(request) => {
            let text = help::render(&args).unwrap_or_else(|| request.to_string());
            Ok(Parsed::Text(text))
        }
    }
}

/// As clap has it, a request for help is an error.
fn parse_any_command(args: &[OsString]) -> Result<Parsed, clap::Error> {
    let mut matches = Cli::accepted().try_get_matches_from(args)?;
    if let Some(text) = version_text(&matches) {
        return Ok(Parsed::Text(text));
    }
    let cli = Cli::from_arg_matches_mut(&mut matches)?;
    Ok(Parsed::Command(Box::new(cli.command)))
}

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Like `--version`, this command is answered while the arguments are read.
pub fn version_command() -> clap::Command {
    Reporting::augment_args(clap::Command::new("version"))
        .about("Print the version")
        .after_help("Example:\n  ekstoken version --output json")
}

/// What to print, if `matches` are those of `version`.
fn version_text(matches: &ArgMatches) -> Option<String> {
    let format = matches.subcommand_matches("version")?.get_one("output")?;
    Some(match format {
        ReportFormat::Text => format!("ekstoken {VERSION}\n"),
        ReportFormat::Json => format!("{:#}\n", json!({ "version": VERSION })),
    })
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;
    use ekstoken_args::CommandLine;

    use super::*;

    fn parse_line(line: &str) -> Result<Parsed> {
        let args = shlex::split(line).unwrap().into_iter().map(Into::into);
        parse(&CommandLine::new(args.collect()))
    }

    fn check_examples(command: &clap::Command) {
        let help = command
            .get_after_help()
            .map(ToString::to_string)
            .unwrap_or_default();
        let example = help
            .lines()
            .find_map(|line| line.strip_prefix("  ekstoken "));
        let example = example.unwrap_or_else(|| panic!("{command} has no example"));
        let before_redirection = example.split(['<', '>', '|']).next().unwrap();
        assert!(
            matches!(parse_line(before_redirection), Ok(Parsed::Command(_))),
            "{example}"
        );
        for subcommand in command.get_subcommands() {
            if !subcommand.is_hide_set() && subcommand.get_name() != "help" {
                check_examples(subcommand);
            }
        }
    }

    #[test]
    fn every_command_has_an_example_that_parses() {
        let mut command = Cli::command();
        command.build();
        check_examples(&command);
    }

    #[test]
    fn no_abbreviation_swallows_a_whole_flag() {
        let mut cli = Cli::command();
        cli.build();
        for command in cli.find_subcommand("eks").unwrap().get_subcommands() {
            for flag in command.get_arguments().filter_map(|arg| arg.get_long()) {
                let flag = OsString::from(format!("--{flag}"));
                let args = vec!["eks".into(), command.get_name().into(), flag.clone()];
                assert_eq!(CommandLine::new(args).rest, [flag]);
            }
        }
    }

    #[test]
    fn a_misplaced_secret_is_not_repeated() {
        for line in [
            format!("token k8s-aws-v1.{}", "hush".repeat(30)),
            "token --endpoint-url https://a:hush@b".to_owned(),
        ] {
            let message = parse_line(&line).err().unwrap().to_string();
            assert!(
                message.contains("[hidden]") && !message.contains("hush"),
                "{message}"
            );
        }
    }
}
