//! A user's `exec` entry: the command that a client runs to get a token.

use serde::Deserialize;

use crate::os::process::program_name;

/// The `installHint` of our entries, which a client prints when it cannot find the command.
pub(super) const INSTALL_HINT: &str =
    "Install ekstoken and put it on PATH. It signs in to this EKS cluster.";

/// The command, arguments and variables of an entry. It has no `Debug`: variables may hold keys.
#[derive(Clone, Deserialize)]
pub struct ExecEntry {
    #[serde(default)]
    pub command: String,
    pub args: Option<Vec<String>>,
    pub env: Option<Vec<EnvVar>>,
}

/// An item of an entry's `env`.
#[derive(Clone, Deserialize)]
pub struct EnvVar {
    pub name: String,
    pub value: Option<String>,
}

impl ExecEntry {
    /// The name of the program that the entry runs, without its folder.
    pub fn program(&self) -> String {
        program_name(&self.command)
    }
}
