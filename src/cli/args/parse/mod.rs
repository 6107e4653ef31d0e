//! From arguments to a command, with every mistake reported in one line.

mod help;
mod version;

use std::ffi::OsString;

use clap::FromArgMatches;

use super::abbreviations::expand_abbreviations;
use super::command::{Cli, Command, EksCommand};
use super::empty_values::{drop_empty_values, values_of};
use super::options::Options;
use super::usage_error::usage_error;
use super::words::CommandLine;
use crate::base::error::{Kind, Result};

const UNKNOWN_AT_PLAN_TIME: &str = "Give the cluster's name as a literal or a variable, or create \
    the cluster in a root module of its own";

pub enum Parsed {
    Command(Box<Command>),
    /// Help or the version.
    Text(String),
}

/// `args` are without the program's name.
pub fn parse(args: Vec<OsString>) -> Result<Parsed> {
    if args.is_empty() {
        return Err(Kind::Usage.error(
            "no arguments were given, which under Terraform means that a value in the exec args \
             was unknown at plan time",
            format!("{UNKNOWN_AT_PLAN_TIME}; by hand, see `ekstoken --help`"),
        ));
    }
    if has_empty_cluster_name(&args) {
        return Err(Kind::Usage.error(
            "the cluster name is empty, which under Terraform means that its value was unknown at \
             plan time",
            UNKNOWN_AT_PLAN_TIME,
        ));
    }
    let mut line = CommandLine::split(args);
    expand_abbreviations(&mut line);
    drop_empty_values(&mut line);
    if let Some(command) = parse_token_command(&line) {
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
fn parse_any_command(args: &[OsString]) -> std::result::Result<Parsed, clap::Error> {
    let mut matches = Cli::accepted().try_get_matches_from(args)?;
    if let Some(text) = version::text(&matches) {
        return Ok(Parsed::Text(text));
    }
    let cli = Cli::from_arg_matches_mut(&mut matches)?;
    Ok(Parsed::Command(Box::new(cli.command)))
}

/// Reads an ordinary request for a token. Anything else is left to clap.
fn parse_token_command(line: &CommandLine) -> Option<Command> {
    match line.words.as_slice() {
        [token] if token == "token" => Options::from_plain_args(&line.rest).map(Command::Token),
        [eks, get_token] if eks == "eks" && get_token == "get-token" => {
            let options = Options::from_plain_args(&line.rest)?;
            Some(Command::Eks(EksCommand::GetToken(Box::new(options))))
        }
        _ => None,
    }
}

fn has_empty_cluster_name(args: &[OsString]) -> bool {
    ["--cluster-name", "--cluster-id", "-i"]
        .iter()
        .any(|flag| values_of(flag, args).contains(&""))
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    fn parse_line(line: &str) -> Result<Parsed> {
        parse(
            shlex::split(line)
                .unwrap()
                .into_iter()
                .map(Into::into)
                .collect(),
        )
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
