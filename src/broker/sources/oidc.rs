//! A CI job's OIDC token: from GitHub Actions on request, or from a variable or a file.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use secrecy::{ExposeSecret, SecretString};
use url::Url;

use crate::aws::AwsClient;
use crate::aws::call::Call;
use crate::base::error::{Kind, Result};
use crate::http::{self, Client};
use crate::os::env::Environment;
use crate::os::files::{self, MIB};

const ALLOW_GITHUB: &str = "Give the job `permissions: id-token: write`";

/// The value of `--oidc` or `EKSTOKEN_OIDC`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum OidcSource {
    GitHub,
    Variable(String),
    File(PathBuf),
}

/// The secret that a job holds: its OIDC token, or a bearer token with which to request one.
pub struct OidcTokenSource {
    pub secret: SecretString,
    /// Where to request the token. GitHub issues a new one each time, so the cache is keyed on the
    /// bearer token and this URL.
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
    /// Reads the job's secret. This makes no call.
    pub(in crate::broker) fn open(
        &self,
        env: &Environment,
        audience: &str,
    ) -> Result<OidcTokenSource> {
        let mut request_url = None;
        let secret = match self {
            Self::File(path) => files::read_named(path, MIB, "the web identity setting")?,
            Self::Variable(name) => env.get(name).unwrap_or_default().to_owned(),
            Self::GitHub => {
                let (mut url, bearer) = github_request(env)?;
                url.query_pairs_mut().append_pair("audience", audience);
                request_url = Some(url.into());
                bearer.to_owned()
            }
        };
        if secret.trim().is_empty() {
            return Err(Kind::NoCredentials.error(
                format!("there is no OIDC token in {self}"),
                "Put the job's ID token there",
            ));
        }
        Ok(OidcTokenSource {
            secret: secret.trim().into(),
            request_url,
        })
    }
}

/// The URL and bearer token that GitHub Actions gives a job that may request OIDC tokens.
fn github_request(env: &Environment) -> Result<(Url, &str)> {
    let url = env.get("ACTIONS_ID_TOKEN_REQUEST_URL").unwrap_or_default();
    match (Url::parse(url), env.get("ACTIONS_ID_TOKEN_REQUEST_TOKEN")) {
        (Ok(url), Some(bearer)) => Ok((url, bearer)),
        _ => {
            Err(Kind::NoCredentials
                .error("GitHub Actions offers this job no OIDC token", ALLOW_GITHUB))
        }
    }
}

impl OidcTokenSource {
    /// The OIDC token, which is requested now if the job does not hold it.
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
