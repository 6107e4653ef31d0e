//! From arguments to a command, with every mistake reported in one line.

use std::ffi::OsString;

use clap::error::ErrorKind;
use clap::{Args, FromArgMatches, Parser};

use super::{Cli, Command, EksCommand, Options};
use crate::base::error::{Error, Kind, Result};
use crate::base::text::shortened;

const UNKNOWN_AT_PLAN_TIME: &str = "Give the cluster's name as a literal or a variable, or create the cluster in a root module of its own";

pub enum Parsed {
    Command(Box<Command>),
    /// Help or the version.
    Text(String),
}

/// `args` are without the program's name.
pub fn parse(args: Vec<OsString>) -> Result<Parsed> {
    if args.is_empty() {
        return Err(Kind::Usage.error(
            "no arguments were given, which under Terraform means that a value in the exec args was unknown at plan time",
            format!("{UNKNOWN_AT_PLAN_TIME}; by hand, see `ekstoken --help`"),
        ));
    }
    if has_empty_cluster_name(&args) {
        let cause = "the cluster name is empty, which under Terraform means that its value was unknown at plan time";
        return Err(Kind::Usage.error(cause, UNKNOWN_AT_PLAN_TIME));
    }
    let (words, rest) = split_command(args);
    if let Some(command) = as_token(&words, &rest) {
        return Ok(Parsed::Command(Box::new(command)));
    }
    match Cli::try_parse_from(
        [OsString::from("ekstoken")]
            .iter()
            .chain(&words)
            .chain(&rest),
    ) {
        Ok(cli) => Ok(Parsed::Command(Box::new(cli.command))),
        Err(shown) if !shown.use_stderr() => Ok(Parsed::Text(shown.render().ansi().to_string())),
        Err(error) => Err(usage_error(&error, &rest)),
    }
}

/// Reads a well-formed request for a token without building the other commands. Anything else gets the full parser.
fn as_token(words: &[OsString], rest: &[OsString]) -> Option<Command> {
    let command: fn(Options) -> Command = match words {
        [token] if token == "token" => Command::Token,
        [eks, get] if eks == "eks" && get == "get-token" => {
            |options| Command::Eks(EksCommand::GetToken(options.into()))
        }
        _ => return None,
    };
    let parser = Options::augment_args(clap::Command::new("").no_binary_name(true));
    Options::from_arg_matches_mut(&mut parser.try_get_matches_from(rest).ok()?)
        .ok()
        .map(command)
}

pub fn has_empty_cluster_name(args: &[OsString]) -> bool {
    let is_flag = |arg: &OsString, end: &str| {
        ["--cluster-name", "--cluster-id", "-i"]
            .iter()
            .any(|flag| arg.to_str().and_then(|arg| arg.strip_prefix(flag)) == Some(end))
    };
    args.windows(2)
        .any(|pair| pair[1].is_empty() && is_flag(&pair[0], ""))
        || args.iter().any(|arg| is_flag(arg, "="))
}

/// Takes out the words that name the command. The AWS CLI and the authenticator allow options before and between them.
fn split_command(args: Vec<OsString>) -> (Vec<OsString>, Vec<OsString>) {
    let (mut words, mut rest): (Vec<OsString>, Vec<OsString>) = (Vec::new(), Vec::new());
    let mut args = args.into_iter();
    let mut shared: Option<clap::Command> = None;
    while let Some(arg) = args.next() {
        let text = arg.to_str().unwrap_or_default();
        if text.starts_with('-') {
            let shared =
                shared.get_or_insert_with(|| Options::augment_args(clap::Command::new("")));
            let value = takes_next(shared, text).then(|| args.next()).flatten();
            rest.extend([arg].into_iter().chain(value));
        } else {
            let has_subcommands =
                words.is_empty() && matches!(text, "eks" | "cache" | "kubeconfig");
            words.push(arg);
            if !has_subcommands {
                break;
            }
        }
    }
    rest.extend(args);
    (words, rest)
}

/// Whether the next argument is this option's value. A long option may be cut short.
fn takes_next(shared: &clap::Command, option: &str) -> bool {
    let found = match option.strip_prefix("--") {
        Some(name) => (shared
            .get_arguments()
            .find(|arg| arg.get_long() == Some(name)))
        .or_else(|| {
            shared.get_arguments().find(|arg| {
                !name.is_empty() && arg.get_long().is_some_and(|long| long.starts_with(name))
            })
        }),
        None => shared.get_arguments().find(|arg| {
            arg.get_short()
                .is_some_and(|short| option[1..].chars().eq([short]))
        }),
    };
    found.is_some_and(|arg| arg.get_action().takes_values() && !arg.is_require_equals_set())
}

fn usage_error(error: &clap::Error, args: &[OsString]) -> Error {
    if matches!(
        error.kind(),
        ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand | ErrorKind::MissingSubcommand
    ) {
        return Kind::Usage.error(
            "the command is incomplete",
            "Add --help to see what can follow",
        );
    }
    // clap's first paragraphs say what is wrong and what may have been meant. The usage summary follows them.
    let rendered = error.render().to_string();
    let paragraphs = rendered
        .trim_start_matches("error: ")
        .split("\n\n")
        .take_while(|text| !text.starts_with("Usage:") && !text.starts_with("For more"));
    let cause = paragraphs
        .map(|text| {
            text.split_whitespace()
                .map(without_secrets)
                .collect::<Vec<String>>()
                .join(" ")
        })
        .collect::<Vec<String>>()
        .join("; ");
    let remedy = match args.iter().any(|arg| arg.is_empty()) {
        true => "Give it a value; under Terraform, an empty one may have been unknown at plan time",
        false => "Add --help to see what is supported",
    };
    Kind::Usage.error(shortened(&cause, 400), remedy)
}

/// A misplaced argument may be a token, or a URL with a password.
fn without_secrets(word: &str) -> String {
    let is_secret = (word.len() > 100 && !word.contains("arn:"))
        || (word.contains("://") && word.contains('@'));
    if is_secret { "[hidden]" } else { word }.to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn arguments(line: &str) -> Vec<OsString> {
        shlex::split(line)
            .unwrap()
            .into_iter()
            .map(Into::into)
            .collect()
    }

    #[test]
    fn options_may_come_before_and_between_the_words() {
        for (line, words, rest) in [
            (
                "--region r eks --debug get-token -i c",
                "eks get-token",
                "--region r --debug -i c",
            ),
            (
                "--prof eks --output=json eks get-token",
                "eks get-token",
                "--prof eks --output=json",
            ),
            ("-i token --cache token", "token", "-i token --cache"),
            ("--help", "", "--help"),
        ] {
            assert_eq!(
                split_command(arguments(line)),
                (arguments(words), arguments(rest)),
                "{line}"
            );
        }
    }

    #[test]
    fn a_misplaced_secret_is_not_repeated() {
        for line in [
            format!("token k8s-aws-v1.{}", "hush".repeat(30)),
            "token --endpoint-url https://a:hush@b".to_owned(),
        ] {
            let message = parse(arguments(&line)).err().unwrap().to_string();
            assert!(
                message.contains("[hidden]") && !message.contains("hush"),
                "{message}"
            );
        }
    }
}
