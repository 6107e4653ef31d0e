//! The variables and words that a wrapper passes on, and which of them may be shown.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::process::Command;

use ekstoken_base::os::env::Environment;

use crate::exec_entry::ExecEntry;

const KEY_VARIABLES: [&str; 3] = [
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
];

/// What a wrapper does to the variables of its command.
#[derive(Clone)]
pub enum WrapperEffect {
    /// The changes that its arguments spell out, as those of `env` do.
    Visible(VariableChanges),
    /// It exports an access key. It also unsets or overwrites these other variables.
    ExportsKeys { replaced: &'static [&'static str] },
    /// It may set any variable.
    Unknown,
}

/// Variables to set and to unset. It has no `Debug`, since values may be keys.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct VariableChanges {
    /// Whether nothing is inherited, as after `env -i`.
    starts_empty: bool,
    /// `None` unsets the variable.
    values: BTreeMap<String, Option<String>>,
}

impl VariableChanges {
    /// The changes that an entry's `env` makes.
    pub fn of_entry(entry: &ExecEntry) -> Self {
        let mut changes = Self::default();
        for (name, value) in entry.variables() {
            changes.set(name, value);
        }
        changes
    }

    pub(super) fn set(&mut self, name: &str, value: &str) {
        self.values.insert(name.to_owned(), Some(value.to_owned()));
    }

    pub(super) fn unset(&mut self, name: &str) {
        self.values.insert(name.to_owned(), None);
    }

    pub(super) fn unset_all(&mut self) {
        self.starts_empty = true;
        self.values.clear();
    }

    /// Stands in for a wrapper that exports keys. The choice of a source does not depend on what
    /// the keys are.
    pub(super) fn export_made_up_keys(&mut self, replaced: &[&str]) {
        for name in replaced {
            self.unset(name);
        }
        for name in KEY_VARIABLES {
            self.set(name, "exported");
        }
    }

    /// Adds changes that are made after these.
    pub fn extend(&mut self, later: &Self) {
        if later.starts_empty {
            self.unset_all();
        }
        self.values.extend(later.values.clone());
    }

    /// Forgets that a variable is set or unset by name.
    pub fn forget(&mut self, name: &str) {
        self.values.remove(name);
    }

    /// Whether the program gets its parent's value of a variable.
    pub fn inherits(&self, name: &str) -> bool {
        !self.starts_empty && !self.values.contains_key(name)
    }

    /// The variables that are set, with their values.
    pub fn assignments(&self) -> impl Iterator<Item = (&str, &str)> {
        let values = self.values.iter();
        values.filter_map(|(name, value)| Some((name.as_str(), value.as_deref()?)))
    }

    /// Whether `env` is sure to be the same after the changes.
    pub fn are_in_effect(&self, env: &Environment) -> bool {
        let mut values = self.values.iter();
        !self.starts_empty
            && values.all(|(name, value)| env.raw(name) == value.as_deref().map(AsRef::as_ref))
    }

    /// The variables of a program whose parent has `inherited`.
    pub fn applied_to(&self, inherited: &Environment) -> Environment {
        let mut variables: Vec<(&OsStr, &OsStr)> = Vec::new();
        for (name, value) in self.assignments() {
            variables.push((OsStr::new(name), OsStr::new(value)));
        }
        for (name, value) in inherited.iter() {
            if self.inherits(&name.to_string_lossy()) {
                variables.push((name, value));
            }
        }
        variables.into_iter().collect()
    }

    pub fn apply_to(&self, command: &mut Command) {
        if self.starts_empty {
            command.env_clear();
        }
        for (name, value) in &self.values {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
    }
}

/// Variables whose values are shown: names, regions and paths.
const PUBLIC_VARIABLES: &[&str] = &[
    "AWS_PROFILE",
    "AWS_DEFAULT_PROFILE",
    "AWS_REGION",
    "AWS_DEFAULT_REGION",
    "AWS_STS_REGIONAL_ENDPOINTS",
    "AWS_CONFIG_FILE",
    "AWS_SHARED_CREDENTIALS_FILE",
    "AWS_VAULT_BACKEND",
    "AWS_VAULT_KEYCHAIN_NAME",
    "AWS_VAULT_PROMPT",
    "HOME",
    "PATH",
];

/// Whether a variable is known to hold no secret.
pub fn is_public_variable(name: &str) -> bool {
    PUBLIC_VARIABLES.contains(&name)
}

pub enum Word {
    Public(String),
    /// A word whose end may be a secret. Only what comes before is kept, such as `--password=`.
    Secret {
        prefix: String,
    },
}

impl Word {
    pub fn public(text: &str) -> Self {
        Self::Public(text.to_owned())
    }

    pub fn secret_after(prefix: &str) -> Self {
        Self::Secret {
            prefix: prefix.to_owned(),
        }
    }

    /// The word `NAME=VALUE`.
    pub fn assignment(name: &str, value: &str) -> Self {
        if value.is_empty() || is_public_variable(name) {
            Self::Public(format!("{name}={value}"))
        } else {
            Self::secret_after(&format!("{name}="))
        }
    }
}

/// An option's name, and the value that is joined to it in `--name=value` or `-nvalue`.
pub fn split_option(option: &str) -> (&str, Option<&str>) {
    if option.starts_with("--") {
        return match option.split_once('=') {
            Some((name, value)) => (name, Some(value)),
            None => (option, None),
        };
    }
    match option.char_indices().nth(2) {
        Some((offset, _)) => (&option[..offset], Some(&option[offset..])),
        None => (option, None),
    }
}
