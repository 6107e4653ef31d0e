//! The request for a token that an `exec` entry makes, whichever known program it runs.

use std::ffi::OsString;

use ekstoken_args::{CommandLine, Dialect, Flag, Options};
use ekstoken_base::error::{Error, Kind, Result};

use crate::exec_entry::{ExecEntry, program_of};

const SHELLS: &[&str] = &[
    "sh",
    "bash",
    "dash",
    "zsh",
    "ksh",
    "fish",
    "cmd",
    "powershell",
    "pwsh",
];

/// Programs that run a command on another machine, in a container or as another user.
const REMOTE_RUNNERS: &[&str] = &["docker", "podman", "nerdctl", "finch", "ssh", "wsl", "sudo"];

/// The flags that the AWS CLI shares with `token`.
const AWS_FLAGS: &[&str] = &[
    "--cluster-name",
    "--cluster-id",
    "--region",
    "--profile",
    "--role-arn",
    "--ca-bundle",
];

/// The flags that aws-iam-authenticator shares with `token`.
const AUTHENTICATOR_FLAGS: &[&str] = &[
    "--cluster-id",
    "--region",
    "--role-arn",
    "--external-id",
    "--session-name",
    "--forward-session-name",
    "--config",
];

/// The programs that sign an EKS token, and whose arguments `token` reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TokenProgram {
    Ekstoken,
    AwsCli,
    Authenticator,
}

impl TokenProgram {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ekstoken => "ekstoken",
            Self::AwsCli => "aws",
            Self::Authenticator => "aws-iam-authenticator",
        }
    }

    /// The program that a command's name or path stands for.
    pub fn named(command: &str) -> Option<Self> {
        match program_of(command).as_str() {
            "ekstoken" => Some(Self::Ekstoken),
            "aws" | "aws2" => Some(Self::AwsCli),
            "aws-iam-authenticator" | "heptio-authenticator-aws" => Some(Self::Authenticator),
            _ => None,
        }
    }
}

/// A known program, with the options by which it is asked for a token.
#[derive(Clone)]
pub struct TokenCall {
    pub program: TokenProgram,
    pub options: Options,
    pub dialect: Dialect,
    /// The flags whose values are not known, which `options` lacks.
    unknown: Vec<Flag>,
}

impl TokenCall {
    /// Reads an entry. It does not look inside a wrapper, whose variables are part of the request.
    ///
    /// If the entry asks for no token, the error's cause says why, and calls it "it".
    pub fn of(entry: &ExecEntry) -> Result<Self> {
        // No argument can hold a zero byte.
        Self::partly_known(entry, '\0')
    }

    /// The same, where the arguments that hold `hole` are not known.
    pub fn partly_known(entry: &ExecEntry, hole: char) -> Result<Self> {
        let name = entry.program();
        let Some(program) = TokenProgram::named(&name) else {
            return Err(not_a_token_request(describe_other_program(&name)));
        };
        let arguments: Vec<OsString> = entry.args.iter().flatten().map(OsString::from).collect();
        if arguments.is_empty() {
            let needed = match program {
                TokenProgram::AwsCli => "eks get-token --cluster-name NAME",
                TokenProgram::Ekstoken | TokenProgram::Authenticator => "token --cluster-id NAME",
            };
            let cause = format!("it has no args, and {name} needs `{needed}`");
            return Err(not_a_token_request(cause));
        }

        let mut line = CommandLine::new(arguments);
        let unknown = line.take_unknown(hole);
        let Some(dialect) = line.token_dialect() else {
            let cause = format!("it does not ask {name} for a token");
            return Err(not_a_token_request(cause));
        };
        match line.token_options() {
            Ok(options) => Ok(Self {
                program,
                options,
                dialect,
                unknown,
            }),
            Err(error) => Err(not_a_token_request(error.cause)),
        }
    }

    /// Reads an entry whose arguments must mean the same to ekstoken and to the program `other`.
    ///
    /// The error is the reason for leaving the entry alone.
    pub fn shared_with(other: &str, entry: &ExecEntry) -> Result<Self, String> {
        let call = Self::of(entry).map_err(|error| error.cause)?;
        call.check_shared_with(TokenProgram::named(other).unwrap_or(call.program))?;
        Ok(call)
    }

    pub fn check_shared_with(&self, other: TokenProgram) -> Result<(), String> {
        let name = other.name();
        let (dialect, shared_flags) = match other {
            TokenProgram::AwsCli => (Dialect::AwsCli, AWS_FLAGS),
            _ => (Dialect::Own, AUTHENTICATOR_FLAGS),
        };
        if self.dialect != dialect {
            return Err(format!("its arguments are not those of {name}"));
        }
        // The authenticator's `--cache=false` would be written back as `--cache-store`.
        let mut call = self.clone();
        call.options.compat.cache = None;
        match call
            .flags()
            .iter()
            .find(|flag| !shared_flags.contains(&flag.name.as_str()))
        {
            Some(flag) => Err(format!("{name} does not take {}", flag.name)),
            None => Ok(()),
        }
    }

    /// Every flag that decides who signs and how, known or not.
    pub fn flags(&self) -> Vec<Flag> {
        // Only a path that is not Unicode is an error, and an entry is text.
        [
            self.options.flags().unwrap_or_default(),
            self.unknown.clone(),
        ]
        .concat()
    }
}

fn describe_other_program(program: &str) -> String {
    if SHELLS.contains(&program) {
        format!("it runs {program}, and ekstoken does not read a shell's commands")
    } else if REMOTE_RUNNERS.contains(&program) {
        format!("it runs {program}, whose command has other files and variables than these")
    } else {
        format!("it runs {program}, not ekstoken, aws or aws-iam-authenticator")
    }
}

pub fn not_a_token_request(cause: String) -> Error {
    Kind::Input.error(cause, "Give the options on the command line")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn objection_of_aws(arguments: &str) -> Option<String> {
        let entry = ExecEntry {
            command: "ekstoken".to_owned(),
            args: shlex::split(arguments),
            env: None,
        };
        TokenCall::shared_with("aws", &entry).err()
    }

    #[test]
    fn only_arguments_that_the_other_program_takes_pass() {
        assert_eq!(objection_of_aws("eks get-token --cluster-name c"), None);
        assert_eq!(
            objection_of_aws("eks get-token --cluster-name c --plan-role p").unwrap(),
            "aws does not take --plan-role"
        );
        assert_eq!(
            objection_of_aws("token --cluster-name c").unwrap(),
            "its arguments are not those of aws"
        );
    }
}
