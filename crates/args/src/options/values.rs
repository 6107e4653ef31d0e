//! The values of flags that have a syntax of their own.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use ekstoken_base::http::server_url;
use ekstoken_base::iam::AccountId;
use ekstoken_base::names::{Endpoint, Switch};
use ekstoken_base::os::process::program_name;
use ekstoken_base::redact::holds_secret;

/// The value of `--auto-login` or `EKSTOKEN_AUTO_LOGIN`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AutoLogin {
    Off,
    OnTerminal,
    /// Also for a desktop client, which has no terminal.
    Always,
}

impl FromStr for AutoLogin {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.parse() {
            Ok(Switch::On) => Ok(Self::OnTerminal),
            Ok(Switch::Off) => Ok(Self::Off),
            Err(_) if text.eq_ignore_ascii_case("always") => Ok(Self::Always),
            Err(_) => Err("it is true, false or always".to_owned()),
        }
    }
}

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

#[derive(Clone, Debug)]
pub enum ServerArg {
    /// The helm provider passes an empty string for a value that is unknown at plan time.
    Unknown,
    Url(Endpoint),
}

impl FromStr for ServerArg {
    type Err = String;

    /// Like a provider's `host`, it may leave out the scheme.
    fn from_str(text: &str) -> Result<Self, String> {
        if text.is_empty() {
            return Ok(Self::Unknown);
        }
        // As a host name it would be put in lower case, and could no longer be recognised.
        if holds_secret(text) {
            return Err("it looks like a secret, and not like an address".to_owned());
        }
        server_url(text).map(Self::Url)
    }
}

impl fmt::Display for ServerArg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unknown => Ok(()),
            Self::Url(url) => url.fmt(f),
        }
    }
}

/// The value of `--cache-store` or `EKSTOKEN_CACHE`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Store {
    /// `Keyring` if a keyring answers without a prompt, and otherwise `File`.
    #[default]
    Auto,
    /// Files whose encryption also depends on a key in the system's keyring.
    Keyring,
    /// Files alone.
    File,
    /// Nothing is cached.
    None,
}

impl Store {
    pub const ALL: [Self; 4] = [Self::Auto, Self::Keyring, Self::File, Self::None];

    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Keyring => "keyring",
            Self::File => "file",
            Self::None => "none",
        }
    }
}

impl FromStr for Store {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::ALL
            .into_iter()
            .find(|store| store.name().eq_ignore_ascii_case(text))
            .ok_or_else(|| "the store is auto, keyring, file or none".to_owned())
    }
}

impl fmt::Display for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// ekstoken's name or path. Entries are recognised by that name, so no other will do.
#[derive(Clone)]
pub struct Program(String);

impl Program {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Program {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if program_name(text) != "ekstoken" {
            return Err("it is the path of a file called ekstoken");
        }
        Ok(Self(text.to_owned()))
    }
}

/// The value of `--account`. Only `kubeconfig add` takes a name, which it asks the portal about.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AccountArg {
    Id(AccountId),
    Name(String),
}

impl AccountArg {
    pub fn id_or_name(text: &str) -> Result<Self, String> {
        if text.bytes().all(|byte| byte.is_ascii_digit()) {
            return text.parse();
        }
        Ok(Self::Name(text.to_owned()))
    }
}

impl FromStr for AccountArg {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.parse().map(Self::Id)
    }
}

impl fmt::Display for AccountArg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Id(id) => id.fmt(f),
            Self::Name(name) => name.fmt(f),
        }
    }
}
