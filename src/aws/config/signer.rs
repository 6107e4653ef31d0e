//! Who would sign, described without a call, so that two programs' choices can be compared.

use std::fmt;
use std::path::PathBuf;

/// A source of credentials, and the roles that are assumed from it.
pub struct Signer {
    pub source: SignerSource,
    /// Where the source is configured, as in "profile work". It is for messages only.
    pub place: String,
    pub roles: Vec<AssumedRole>,
}

/// What tells one source's identity from another's. It has no `Debug`, since it holds secrets.
#[derive(PartialEq, Eq)]
pub enum SignerSource {
    Keys {
        key_id: String,
        secret_key: String,
        session_token: String,
    },
    WebIdentity {
        token_file: PathBuf,
        role: AssumedRole,
    },
    Sso {
        account_id: String,
        role_name: String,
    },
    AwsLogin {
        session: String,
    },
    /// A `credential_process` that is run with these words.
    Process(Vec<String>),
    /// A `credential_process` in which a shell would expand or interpret something.
    ShellProcess,
    Container,
    Instance,
}

/// A role, with the settings that decide whether and as whom it is assumed. Unset ones are empty.
#[derive(Default, PartialEq, Eq)]
pub struct AssumedRole {
    pub arn: String,
    pub session_name: String,
    pub external_id: String,
    pub mfa_serial: String,
}

impl Signer {
    pub fn new(source: SignerSource, place: impl Into<String>) -> Self {
        Self {
            source,
            place: place.into(),
            roles: Vec::new(),
        }
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.source == other.source && self.roles == other.roles
    }
}

impl SignerSource {
    /// A `credential_process` that is split into words, with no shell.
    pub fn process(line: &str) -> Self {
        // To shlex, `#` starts a comment, which would hide a difference.
        let words = if cfg!(windows) || line.contains('#') {
            None
        } else {
            shlex::split(line)
        };
        Self::Process(words.unwrap_or_else(|| vec![line.to_owned()]))
    }
}

/// Shows no value from the files other than profile names, since a misread line may hold a key.
impl fmt::Display for Signer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.roles.len() {
            0 => {}
            1 => f.write_str("a role assumed with ")?,
            count => write!(f, "a chain of {count} roles assumed with ")?,
        }
        let place = &self.place;
        match self.source {
            SignerSource::Keys { .. } => write!(f, "the keys in {place}"),
            SignerSource::WebIdentity { .. } => write!(f, "the web identity in {place}"),
            SignerSource::Sso { .. } => write!(f, "the SSO role in {place}"),
            SignerSource::AwsLogin { .. } => write!(f, "the login_session in {place}"),
            SignerSource::Process(_) => write!(f, "the credential_process in {place}"),
            SignerSource::ShellProcess => {
                write!(f, "the credential_process in {place}, run by a shell")
            }
            SignerSource::Container => f.write_str("the container's role"),
            SignerSource::Instance => f.write_str("the instance's role, if any"),
        }
    }
}
