//! The value of `--server`.

use std::fmt;
use std::str::FromStr;

use ekstoken_base::http::server_url;
use ekstoken_base::names::Endpoint;
use ekstoken_base::redact::holds_secret;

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
