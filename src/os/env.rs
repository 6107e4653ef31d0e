//! The environment variables, read once.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::str::FromStr;

use crate::base::error::{Kind, Result};

/// Has no `Debug`: variables hold secrets.
#[derive(Clone, Default)]
pub struct Environment(Vec<(OsString, OsString)>);

impl Environment {
    pub fn of_process() -> Self {
        std::env::vars_os().collect()
    }

    /// The value, even an empty one.
    pub fn raw(&self, name: &str) -> Option<&OsStr> {
        let is_named = |key: &OsString| {
            if cfg!(windows) {
                key.eq_ignore_ascii_case(name)
            } else {
                key == name
            }
        };
        self.0
            .iter()
            .find(|(key, _)| is_named(key))
            .map(|(_, value)| value.as_os_str())
    }

    /// The value, taking an empty one as unset. Bytes that are not text become U+FFFD, so that such a value fails
    /// where it is used and is never mistaken for an unset one.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.raw(name)
            .filter(|value| !value.is_empty())
            .map(|value| value.to_str().unwrap_or("\u{fffd}"))
    }

    /// The first of `names` that is set, with its value.
    pub fn first(&self, names: &[&'static str]) -> Option<(&'static str, &str)> {
        names.iter().find_map(|&name| Some((name, self.get(name)?)))
    }

    pub fn path(&self, name: &str) -> Option<PathBuf> {
        self.raw(name)
            .filter(|value| !value.is_empty())
            .map(PathBuf::from)
    }

    pub fn parsed<T: FromStr<Err = String>>(&self, name: &str) -> Result<Option<T>> {
        self.get(name)
            .map(str::trim)
            .filter(|value| !value.is_empty())
            .map(|value| parse(name, value))
            .transpose()
    }

    /// The items of a comma list.
    pub fn list<T: FromStr<Err = String>>(&self, name: &str) -> Result<Vec<T>> {
        let items = self.get(name).unwrap_or_default().split(',').map(str::trim);
        items
            .filter(|item| !item.is_empty())
            .map(|item| parse(name, item))
            .collect()
    }

    /// The home folder, if a variable names it.
    pub fn home(&self) -> Option<PathBuf> {
        self.path(if cfg!(windows) { "USERPROFILE" } else { "HOME" })
    }

    /// Expands `$NAME`, `${NAME}` and a leading `~`, as the AWS CLI does in the paths of its files. Like the CLI,
    /// it asks the system for the home folder when no variable names one.
    pub fn expand(&self, path: &str) -> PathBuf {
        let mut parts = path.split('$');
        let mut expanded = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let (name, rest) = part
                .strip_prefix('{')
                .and_then(|braced| braced.split_once('}'))
                .unwrap_or_else(|| {
                    part.split_at(
                        part.find(|c: char| !c.is_ascii_alphanumeric() && c != '_')
                            .unwrap_or(part.len()),
                    )
                });
            match self.raw(name).and_then(OsStr::to_str) {
                Some(value) => expanded.extend([value, rest]),
                None => expanded.extend(["$", part]),
            }
        }
        let below_home = expanded
            .strip_prefix('~')
            .and_then(|rest| rest.strip_prefix(std::path::is_separator));
        below_home
            .and_then(|rest| Some(self.home().or_else(system_home)?.join(rest)))
            .unwrap_or_else(|| expanded.into())
    }
}

fn system_home() -> Option<PathBuf> {
    crate::os::static_glibc::use_built_in_name_services();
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
        Self(
            variables
                .into_iter()
                .map(|(name, value)| (name.into(), value.into()))
                .collect(),
        )
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn paths_expand_as_in_the_aws_cli() {
        let env = Environment::from_iter([("HOME", "/h"), ("DIR", "d")]);
        for (path, expanded) in [
            ("~/a", "/h/a"),
            ("$HOME/${DIR}x/$DIR.y", "/h/dx/d.y"),
            ("$NONE/$", "$NONE/$"),
            ("~a", "~a"),
        ] {
            assert_eq!(env.expand(path), PathBuf::from(expanded));
        }
    }
}
