//! A user's `exec` entry: the command that a client runs to get a token.

use std::collections::BTreeMap;
use std::path::Path;

use ekstoken_base::os::process::program_name;
use serde::{Deserialize, Deserializer};

/// The `installHint` of our entries, which a client prints when it cannot find the command.
pub const INSTALL_HINT: &str =
    "Install ekstoken and put it on PATH. It signs in to this EKS cluster.";

/// The command, arguments and variables of an entry. It has no `Debug`: variables may hold keys.
#[derive(Clone, Deserialize)]
pub struct ExecEntry {
    #[serde(default)]
    pub command: String,
    #[serde(default, deserialize_with = "read_arguments")]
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
        program_of(&self.command)
    }

    /// The variables that the entry sets. The last value of a name wins.
    pub fn variables(&self) -> BTreeMap<&str, &str> {
        let mut variables: BTreeMap<&str, &str> = BTreeMap::new();
        for variable in self.env.iter().flatten() {
            if !variable.name.is_empty() && !variable.name.contains('=') {
                let value = variable.value.as_deref().unwrap_or_default();
                variables.insert(&variable.name, value);
            }
        }
        variables
    }
}

/// As in kubectl, a null among the arguments is an empty one.
fn read_arguments<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Vec<String>>, D::Error> {
    let Some(items) = Option::<Vec<Option<String>>>::deserialize(input)? else {
        return Ok(None);
    };
    let arguments = items.into_iter().map(Option::unwrap_or_default);
    Ok(Some(arguments.collect()))
}

/// The program that a command names. On Windows, it may be installed as a script such as `aws.cmd`.
pub fn program_of(command: &str) -> String {
    program_name(command).trim_end_matches(".cmd").to_owned()
}

/// The `command` to write into entries.
#[derive(Clone)]
pub enum EntryCommand {
    /// The one that the user asked for.
    Given(String),
    /// `ekstoken` if that is on `PATH`, or else this full path. An entry that had a path gets the
    /// path too, since its client may have no `PATH` to search.
    Default { full_path: String, is_on_path: bool },
}

impl EntryCommand {
    /// The command that takes the place of `old`, which is empty in a new entry.
    pub fn replacing(&self, old: &str) -> &str {
        match self {
            Self::Given(command) => command,
            Self::Default {
                full_path,
                is_on_path,
            } if !is_on_path || old.contains(['/', '\\']) => full_path,
            Self::Default { .. } => "ekstoken",
        }
    }

    /// Whether an entry may keep its command, which runs a copy of ekstoken of the user's choice.
    pub fn is_served_by(&self, old: &str) -> bool {
        let is_there = !old.contains(['/', '\\']) || Path::new(old).exists();
        matches!(self, Self::Default { .. }) && program_of(old) == "ekstoken" && is_there
    }

    /// The command for a wrapper that searches another `PATH` than the client's.
    pub fn for_any_search_path(&self) -> &str {
        match self {
            Self::Given(command) => command,
            Self::Default { full_path, .. } => full_path,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_commands_are_known_and_keep_a_full_path() {
        let full_path = r"C:\bin\ekstoken.exe";
        let new = EntryCommand::Default {
            is_on_path: true,
            full_path: full_path.to_owned(),
        };
        for (old, program, replacement) in [
            ("aws.cmd", "aws", "ekstoken"),
            (r"C:\Python\Scripts\AWS.CMD", "aws", full_path),
            ("aws.exe", "aws", "ekstoken"),
            ("other.cmd", "other", "ekstoken"),
        ] {
            assert_eq!(program_of(old), program);
            assert_eq!(new.replacing(old), replacement);
        }
    }
}
