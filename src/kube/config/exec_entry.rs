//! A user's `exec` entry, and the token request that it stands for.

use serde::Deserialize;

use crate::base::error::{Kind, Result};
use crate::cli::args::{self, Dialect, Options, Parsed};

const KNOWN_PROGRAMS: [&str; 4] = [
    "ekstoken",
    "aws",
    "aws-iam-authenticator",
    "heptio-authenticator-aws",
];

/// Has no `Debug`: its variables may be keys.
#[derive(Clone, Deserialize)]
pub struct ExecEntry {
    #[serde(default)]
    pub command: String,
    pub args: Option<Vec<String>>,
    pub env: Option<Vec<Variable>>,
}

#[derive(Clone, Deserialize)]
pub struct Variable {
    pub name: String,
    pub value: Option<String>,
}

impl ExecEntry {
    pub fn program(&self) -> String {
        crate::os::ancestry::program_name(&self.command)
    }

    /// The entry's arguments as `token` would read them. The error's cause says why it cannot.
    pub fn options(&self) -> Result<(Options, Dialect)> {
        let unknown =
            |cause: String| Kind::Input.error(cause, "Give the options on the command line");
        let program = self.program();
        if !KNOWN_PROGRAMS.contains(&program.as_str()) {
            return Err(unknown(format!(
                "it runs {program}, not ekstoken, aws or aws-iam-authenticator"
            )));
        }
        let parsed = args::parse(self.args.iter().flatten().map(Into::into).collect())
            .map_err(|error| unknown(error.cause))?;
        let options = if let Parsed::Command(command) = &parsed {
            command.token_options()
        } else {
            None
        };
        options
            .map(|(options, dialect)| (options.clone(), dialect))
            .ok_or_else(|| unknown(format!("it does not ask {program} for a token")))
    }
}
