//! Where a CI job's OIDC token is.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

/// The value of `--oidc` or `EKSTOKEN_OIDC`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum OidcSource {
    GitHub,
    Variable(String),
    File(PathBuf),
}

impl FromStr for OidcSource {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split_once(':') {
            None if text.eq_ignore_ascii_case("github") => Ok(Self::GitHub),
            Some(("env", name)) if is_variable_name(name) => Ok(Self::Variable(name.to_owned())),
            Some(("file", path)) if !path.is_empty() => Ok(Self::File(path.into())),
            _ => Err("the OIDC source is github, env:NAME or file:PATH".to_owned()),
        }
    }
}

/// Whether this can be a variable's name. Someone who writes `env:$NAME` passes the token itself,
/// which must not reach a message.
fn is_variable_name(name: &str) -> bool {
    (1..=100).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// Writes the form that `from_str` reads.
impl fmt::Display for OidcSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::GitHub => f.write_str("github"),
            Self::Variable(name) => write!(f, "env:{name}"),
            Self::File(path) => write!(f, "file:{}", path.display()),
        }
    }
}
