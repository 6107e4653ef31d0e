//! The one reader of `token`'s arguments: a pass that puts them in a normal form, and then clap.
//!
//! The AWS CLI and the authenticator allow options before and between the words that name the
//! command. The AWS CLI also takes abbreviations, and an empty `--profile` as unset.

use std::ffi::OsString;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use clap::error::ErrorKind;
use clap::{Arg, Args, FromArgMatches};
use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::redact::Filter;
use ekstoken_base::text::shortened;

use crate::abbreviations;
use crate::options::{Flag, Options};

const COMMANDS_WITH_SUBCOMMANDS: [&str; 4] = ["eks", "cache", "kubeconfig", "terraform"];

const UNKNOWN_AT_PLAN_TIME: &str = "Give the cluster's name as a literal or a variable, or create \
    the cluster in a root module of its own";

/// Which program's command line this is. The AWS CLI ignores the authenticator's variables, so its
/// dialect does too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Own,
    AwsCli,
}

/// A command line in its normal form, without the program's name.
#[derive(Debug, Default, PartialEq)]
pub struct CommandLine {
    /// Such as `eks get-token`.
    pub words: Vec<OsString>,
    pub rest: Vec<OsString>,
}

impl CommandLine {
    pub fn new(args: Vec<OsString>) -> Self {
        let mut line = Self::split(args);
        if let [eks, command] = line.words.as_slice()
            && eks == "eks"
        {
            abbreviations::expand(command, &mut line.rest);
            line.drop_if_empty("--profile");
            line.drop_if_empty("--region");
        }
        line
    }

    /// The dialect in which it asks for a token, if it asks for one.
    pub fn token_dialect(&self) -> Option<Dialect> {
        match self.words.as_slice() {
            [token] if token == "token" => Some(Dialect::Own),
            [eks, get_token] if eks == "eks" && get_token == "get-token" => Some(Dialect::AwsCli),
            _ => None,
        }
    }

    /// The options of a request for a token.
    pub fn token_options(&self) -> Result<Options> {
        self.refuse_unknown_values()?;
        let matches = parser().try_get_matches_from_mut(&self.rest);
        let options = matches.and_then(|mut matches| Options::from_arg_matches_mut(&mut matches));
        options.map_err(|error| usage_error(&error, &self.rest))
    }

    /// Fails at what a provider makes of a value that is unknown at plan time.
    pub fn refuse_unknown_values(&self) -> Result<()> {
        if self.words.is_empty() && self.rest.is_empty() {
            return Err(Kind::Usage.error(
                "no arguments were given, which under Terraform means that a value in the exec \
                 args was unknown at plan time",
                UNKNOWN_AT_PLAN_TIME,
            ));
        }
        for flag in ["--cluster-name", "--cluster-id", "-i"] {
            if self.values_of(flag).contains(&"") {
                return Err(Kind::Usage.error(
                    "the cluster name is empty, which under Terraform means that its value was \
                     unknown at plan time",
                    UNKNOWN_AT_PLAN_TIME,
                ));
            }
        }
        Ok(())
    }

    /// Every value that is given to a flag. clap keeps only the last, or rejects the line.
    pub fn values_of(&self, flag: &str) -> Vec<&str> {
        let mut values: Vec<&str> = Vec::new();
        // What follows `--` is the command of `exec`.
        let own = self.rest.iter().take_while(|arg| *arg != "--");
        for (index, arg) in own.enumerate() {
            let next = self.rest.get(index + 1).and_then(|next| next.to_str());
            match arg.to_str().and_then(|arg| arg.strip_prefix(flag)) {
                Some("") => values.extend(next),
                Some(joined) => values.extend(joined.strip_prefix('=')),
                None => {}
            }
        }
        values
    }

    /// Takes out each argument that holds `hole`, with the flag whose value it is. One that is no
    /// flag's value gets an empty name.
    pub fn take_unknown(&mut self, hole: char) -> Vec<Flag> {
        let mut unknown: Vec<Flag> = Vec::new();
        for arg in std::mem::take(&mut self.rest) {
            let text = arg.to_string_lossy();
            if !text.contains(hole) {
                self.rest.push(arg);
                continue;
            }
            let previous = self
                .rest
                .last()
                .and_then(|previous| previous.to_str())
                .unwrap_or_default();
            let joined = text
                .split_once('=')
                .and_then(|(flag, value)| Some((long_name(flag)?, value)));
            let (name, value) = match long_name(previous).filter(|_| takes_next_argument(previous))
            {
                Some(name) if !text.starts_with('-') => {
                    self.rest.pop();
                    (name, &*text)
                }
                _ => joined.unwrap_or((String::new(), &text)),
            };
            unknown.push(Flag::new(name, value));
        }
        unknown
    }

    fn split(args: Vec<OsString>) -> Self {
        let mut line = Self::default();
        let mut args = args.into_iter();
        while let Some(arg) = args.next() {
            let text = arg.to_str().unwrap_or_default();
            if text.starts_with('-') {
                let has_value = takes_next_argument(text);
                line.rest.push(arg);
                if has_value {
                    line.rest.extend(args.next());
                }
                continue;
            }
            let has_subcommand = line.words.is_empty() && COMMANDS_WITH_SUBCOMMANDS.contains(&text);
            line.words.push(arg);
            if !has_subcommand {
                break;
            }
        }
        line.rest.extend(args);
        line
    }

    /// Removes a flag whose last value is empty.
    fn drop_if_empty(&mut self, flag: &str) {
        if self.values_of(flag).last() != Some(&"") {
            return;
        }
        let joined = format!("{flag}=");
        let mut args = std::mem::take(&mut self.rest).into_iter();
        while let Some(arg) = args.next() {
            if arg == flag {
                args.next();
            } else if !arg.to_string_lossy().starts_with(&joined) {
                self.rest.push(arg);
            }
        }
    }
}

/// The parser of `token`'s options. It is built once, since `convert` reads a line for each user.
fn parser() -> MutexGuard<'static, clap::Command> {
    static PARSER: LazyLock<Mutex<clap::Command>> = LazyLock::new(|| {
        let command = clap::Command::new("token");
        let command = command.no_binary_name(true).args_override_self(true);
        Mutex::new(Options::augment_args(command))
    });
    PARSER.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The long name of the flag that is spelled exactly so.
fn long_name(option: &str) -> Option<String> {
    let shared = parser();
    let found = match option.strip_prefix("--") {
        Some(name) => find_long(&shared, name).filter(|arg| {
            arg.get_long_and_visible_aliases()
                .is_some_and(|names| names.contains(&name))
        }),
        None => find_short(&shared, option.strip_prefix('-')?),
    };
    Some(format!("--{}", found?.get_long()?))
}

fn takes_next_argument(option: &str) -> bool {
    let shared = parser();
    let found = match option.strip_prefix("--") {
        Some(name) => find_long(&shared, name),
        None => find_short(&shared, &option[1..]),
    };
    found.is_some_and(|arg| arg.get_action().takes_values() && !arg.is_require_equals_set())
}

/// The name may be cut short.
fn find_long<'a>(shared: &'a clap::Command, name: &str) -> Option<&'a Arg> {
    let mut first_longer: Option<&Arg> = None;
    for arg in shared.get_arguments() {
        let long = arg.get_long().unwrap_or_default();
        if long == name {
            return Some(arg);
        }
        if first_longer.is_none() && !name.is_empty() && long.starts_with(name) {
            first_longer = Some(arg);
        }
    }
    first_longer
}

fn find_short<'a>(shared: &'a clap::Command, name: &str) -> Option<&'a Arg> {
    let Ok(letter) = name.parse::<char>() else {
        return None;
    };
    shared
        .get_arguments()
        .find(|arg| arg.get_short() == Some(letter))
}

/// A long argument that is out of place may be a token of a kind that we do not recognise.
const FILTER: Filter = Filter {
    secrets: &[],
    longest_word: Some(100),
};

pub fn usage_error(error: &clap::Error, args: &[OsString]) -> Error {
    if matches!(
        error.kind(),
        ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand | ErrorKind::MissingSubcommand
    ) {
        return Kind::Usage.error(
            "the command is incomplete",
            "Add --help to see what can follow",
        );
    }
    let remedy = if args.iter().any(|arg| arg.is_empty()) {
        "Give it a value; under Terraform, an empty one may have been unknown at plan time"
    } else {
        "Add --help to see what is supported"
    };
    Kind::Usage.error(shortened(&cause(error), 400), remedy)
}

/// clap's first paragraphs say what is wrong and what may have been meant. The usage follows them.
fn cause(error: &clap::Error) -> String {
    let rendered = error.render().to_string();
    let mut paragraphs: Vec<String> = Vec::new();
    for paragraph in rendered.trim_start_matches("error: ").split("\n\n") {
        if paragraph.starts_with("Usage:") || paragraph.starts_with("For more") {
            break;
        }
        paragraphs.push(FILTER.apply(paragraph));
    }
    paragraphs.join("; ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_may_come_before_and_between_the_words() {
        let split = |line: &str| line.split_whitespace().map(OsString::from).collect();
        for (line, words, rest) in [
            (
                "--region r eks --debug get-token -i c",
                "eks get-token",
                "--region r --debug -i c",
            ),
            (
                "--prof eks --output=json eks get-token",
                "eks get-token",
                "--profile eks --output=json",
            ),
            ("-i token --cache token", "token", "-i token --cache"),
            ("--help", "", "--help"),
        ] {
            let expected = CommandLine {
                words: split(words),
                rest: split(rest),
            };
            assert_eq!(CommandLine::new(split(line)), expected, "{line}");
        }
    }
}
