//! The environment variables, read once, and the process's arguments.
#![expect(
    clippy::disallowed_methods,
    reason = "this is the home of the environment"
)]

use std::ffi::{OsStr, OsString};
use std::path::{MAIN_SEPARATOR_STR, PathBuf, is_separator};
use std::str::FromStr;

use super::static_glibc;
use crate::error::{Kind, Result};

/// How the names start under which `exec` keeps the variables that it sets aside.
pub const SET_ASIDE_PREFIX: &str = "EKSTOKEN_OUTER_";

/// This process's arguments, without the program's name.
pub fn arguments() -> Vec<OsString> {
    std::env::args_os().skip(1).collect()
}

/// The folder in which this process runs, unless it has been removed.
pub fn working_folder() -> Option<PathBuf> {
    std::env::current_dir().ok()
}

/// The system's folder for temporary files.
pub fn temporary_folder() -> PathBuf {
    std::env::temp_dir()
}

/// A process's variables. It has no `Debug`, because variables hold secrets.
#[derive(Clone, Default)]
pub struct Environment(Vec<(OsString, OsString)>);

impl Environment {
    pub(super) fn of_process() -> Self {
        std::env::vars_os().collect()
    }

    /// Every variable's name and value, in the order in which the process was given them.
    pub fn iter(&self) -> impl Iterator<Item = (&OsStr, &OsStr)> {
        let variables = self.0.iter();
        variables.map(|(name, value)| (name.as_os_str(), value.as_os_str()))
    }

    /// Sets a variable in this copy. `None` unsets it.
    pub fn set(&mut self, name: &str, value: Option<&OsStr>) {
        self.0.retain(|(key, _)| !is_same_name(key, name));
        self.0
            .extend(value.map(|value| (name.into(), value.to_owned())));
    }

    /// Whether an `exec` has set this variable aside.
    pub fn has_set_aside(&self, name: &str) -> bool {
        let mut keys = self.0.iter().filter_map(|(key, _)| key.to_str());
        keys.any(|key| key.starts_with(SET_ASIDE_PREFIX) && key.ends_with(name))
    }

    /// The value, even an empty one.
    pub fn raw(&self, name: &str) -> Option<&OsStr> {
        let (_, value) = self.0.iter().find(|(key, _)| is_same_name(key, name))?;
        Some(value)
    }

    /// The value, taking an empty one as unset. A value that is not text becomes U+FFFD, so that
    /// it fails where it is used and is never mistaken for an unset one.
    pub fn get(&self, name: &str) -> Option<&str> {
        let value = self.non_empty(name)?;
        Some(value.to_str().unwrap_or("\u{fffd}"))
    }

    /// The first of `names` that is set, with its value.
    pub fn first(&self, names: &[&'static str]) -> Option<(&'static str, &str)> {
        names.iter().find_map(|&name| Some((name, self.get(name)?)))
    }

    pub fn path(&self, name: &str) -> Option<PathBuf> {
        self.non_empty(name).map(PathBuf::from)
    }

    /// The value as a `T`, without the white space around it. A blank value is unset.
    pub fn parsed<T: FromStr<Err = String>>(&self, name: &str) -> Result<Option<T>> {
        match self.get(name).map(str::trim) {
            None | Some("") => Ok(None),
            Some(value) => parse(name, value).map(Some),
        }
    }

    /// A flag's value if it is given, else the variable's.
    pub fn unless_given<T: FromStr<Err = String>>(
        &self,
        flag: Option<T>,
        name: &str,
    ) -> Result<Option<T>> {
        match flag {
            Some(value) => Ok(Some(value)),
            None => self.parsed(name),
        }
    }

    /// The items of a comma list.
    pub fn list<T: FromStr<Err = String>>(&self, name: &str) -> Result<Vec<T>> {
        let value = self.get(name).unwrap_or_default();
        value
            .split(',')
            .map(str::trim)
            .filter(|item| !item.is_empty())
            .map(|item| parse(name, item))
            .collect()
    }

    /// The home folder, if a variable names it.
    pub fn home(&self) -> Option<PathBuf> {
        self.path(if cfg!(windows) { "USERPROFILE" } else { "HOME" })
    }

    /// Expands `$NAME`, `${NAME}`, a leading `~` and, on Windows, `%NAME%`, as the AWS CLI does in
    /// the paths of its files. Like the CLI, it asks the system for the home folder when no
    /// variable names one.
    pub fn expand(&self, path: &str) -> PathBuf {
        let expanded = if cfg!(windows) {
            self.expand_windows_variables(path)
        } else {
            self.expand_variables(path)
        };
        if let Some(after_tilde) = expanded.strip_prefix('~')
            && (after_tilde.is_empty() || after_tilde.starts_with(is_separator))
            && let Some(home) = self.home().or_else(system_home)
        {
            let relative = after_tilde.trim_start_matches(is_separator);
            return home.join(relative.replace('/', MAIN_SEPARATOR_STR));
        }
        expanded.into()
    }

    /// As [`Self::expand_variables`], and also `%NAME%`. `%%` stands for one `%`.
    fn expand_windows_variables(&self, text: &str) -> String {
        let mut expanded = String::new();
        let mut rest = text;
        while let Some((before, reference)) = rest.split_once('%')
            && let Some((name, after)) = reference.split_once('%')
        {
            expanded += &self.expand_variables(before);
            match self.raw(name).and_then(OsStr::to_str) {
                _ if name.is_empty() => expanded.push('%'),
                Some(value) => expanded += value,
                None => expanded.extend(["%", name, "%"]),
            }
            rest = after;
        }
        expanded + &self.expand_variables(rest)
    }

    /// A reference to a variable that is not set stays as it is written.
    fn expand_variables(&self, text: &str) -> String {
        let mut parts = text.split('$');
        let mut expanded = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let (name, rest) = split_reference(part);
            match self.raw(name).and_then(OsStr::to_str) {
                Some(value) => expanded.extend([value, rest]),
                None => expanded.extend(["$", part]),
            }
        }
        expanded
    }

    fn non_empty(&self, name: &str) -> Option<&OsStr> {
        self.raw(name).filter(|value| !value.is_empty())
    }
}

fn is_same_name(key: &OsStr, name: &str) -> bool {
    if cfg!(windows) {
        key.eq_ignore_ascii_case(name)
    } else {
        key == name
    }
}

/// Splits what follows a `$` into the variable's name and the remaining text.
fn split_reference(text: &str) -> (&str, &str) {
    if let Some(braced) = text.strip_prefix('{')
        && let Some(name_and_rest) = braced.split_once('}')
    {
        return name_and_rest;
    }
    let end = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    text.split_at(end.unwrap_or(text.len()))
}

fn system_home() -> Option<PathBuf> {
    static_glibc::use_built_in_name_services();
    std::env::home_dir()
}

fn parse<T: FromStr<Err = String>>(name: &str, value: &str) -> Result<T> {
    value.parse().map_err(|problem| {
        Kind::Usage.error(
            format!("invalid {name}: {problem}"),
            format!("Correct or unset {name}"),
        )
    })
}

impl<K: Into<OsString>, V: Into<OsString>> FromIterator<(K, V)> for Environment {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(variables: I) -> Self {
        let pairs = variables
            .into_iter()
            .map(|(name, value)| (name.into(), value.into()));
        Self(pairs.collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[cfg(unix)]
    fn paths_expand_as_in_the_aws_cli() {
        let env = Environment::from_iter([("HOME", "/h"), ("DIR", "d")]);
        for (path, expanded) in [
            ("~/a", "/h/a"),
            ("$HOME/${DIR}x/$DIR.y", "/h/dx/d.y"),
            ("$NONE/$", "$NONE/$"),
            ("~a", "~a"),
            ("~", "/h"),
            ("~//a/%DIR%", "/h/a/%DIR%"),
        ] {
            assert_eq!(env.expand(path), PathBuf::from(expanded));
        }
    }

    #[test]
    fn windows_paths_take_percent_signs_too() {
        let env = Environment::from_iter([("A(x86)", r"C:\$B"), ("B", "%b%")]);
        for (path, expanded) in [
            (r"%A(x86)%\$B\%B%", r"C:\$B\%b%\%b%"),
            (r"%NONE%B%", r"%NONE%B%"),
            ("100%%-5%", "100%-5%"),
        ] {
            assert_eq!(env.expand_windows_variables(path), expanded);
        }
    }
}
