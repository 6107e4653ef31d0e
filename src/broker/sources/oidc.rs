//! A CI job's OIDC token: from GitHub Actions on request, or from a variable or a file.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use secrecy::{ExposeSecret, SecretString};

use crate::aws::AwsClient;
use crate::aws::call::Call;
use crate::base::error::{Kind, Result};
use crate::http;
use crate::http::Client;
use crate::os::env::Environment;
use crate::os::files::{self, MIB};

const ALLOW_GITHUB: &str = "Give the job `permissions: id-token: write`";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum OidcSource {
    GitHub,
    Variable(String),
    File(PathBuf),
}

/// The secret that the job holds, and how it becomes a token.
pub struct OidcTokenSource {
    pub secret: SecretString,
    /// GitHub issues a new token on each request, so its entries are keyed on the job's bearer token and this URL.
    pub request_url: Option<String>,
}

/// The audience that STS expects in a token, unless the role's trust policy says otherwise.
pub fn default_audience(aws: &AwsClient) -> &'static str {
    match aws.partition() {
        "aws-cn" => "sts.amazonaws.com.cn",
        _ => "sts.amazonaws.com",
    }
}

impl OidcSource {
    pub fn open(&self, env: &Environment, audience: &str) -> Result<OidcTokenSource> {
        let (secret, request_url) = match self {
            Self::File(path) => (
                files::read_named(path, MIB, "the web identity setting")?,
                None,
            ),
            Self::Variable(name) => (env.get(name).unwrap_or_default().to_owned(), None),
            Self::GitHub => {
                let url = env
                    .get("ACTIONS_ID_TOKEN_REQUEST_URL")
                    .and_then(|url| url::Url::parse(url).ok());
                let (mut url, bearer) = url
                    .zip(env.get("ACTIONS_ID_TOKEN_REQUEST_TOKEN"))
                    .ok_or_else(|| {
                        Kind::NoCredentials
                            .error("GitHub Actions offers this job no OIDC token", ALLOW_GITHUB)
                    })?;
                url.query_pairs_mut().append_pair("audience", audience);
                (bearer.to_owned(), Some(url.into()))
            }
        };
        match secret.trim() {
            "" => Err(Kind::NoCredentials.error(
                format!("there is no OIDC token in {self}"),
                "Put the job's ID token there",
            )),
            secret => Ok(OidcTokenSource {
                secret: secret.into(),
                request_url,
            }),
        }
    }
}

impl OidcTokenSource {
    pub fn token(&self, client: &Client) -> Result<SecretString> {
        let Some(url) = &self.request_url else {
            return Ok(self.secret.clone());
        };
        let bearer = self.secret.expose_secret();
        let request = http::request(url, &[("authorization", &format!("Bearer {bearer}"))], None)?;
        let call = Call {
            action: "the request for GitHub's OIDC token",
            secrets: &[bearer],
            if_denied: ALLOW_GITHUB,
        };
        let reply: serde_json::Value = call.send_for_json(client, &request)?;
        let token = reply["value"].as_str().ok_or_else(|| call.unreadable())?;
        Ok(token.into())
    }
}

impl FromStr for OidcSource {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        // A name is checked because `env:$NAME` would put the token itself here, and from here into messages.
        let is_name = |name: &str| {
            (1..=100).contains(&name.len())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        match text.split_once(':') {
            None if text.eq_ignore_ascii_case("github") => Ok(Self::GitHub),
            Some(("env", name)) if is_name(name) => Ok(Self::Variable(name.to_owned())),
            Some(("file", path)) if !path.is_empty() => Ok(Self::File(path.into())),
            _ => Err("the OIDC source is github, env:NAME or file:PATH".to_owned()),
        }
    }
}

/// The form that `from_str` reads.
impl fmt::Display for OidcSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::GitHub => f.write_str("github"),
            Self::Variable(name) => write!(f, "env:{name}"),
            Self::File(path) => write!(f, "file:{}", path.display()),
        }
    }
}
