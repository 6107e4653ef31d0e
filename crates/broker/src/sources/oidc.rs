//! A CI job's OIDC token: from GitHub Actions on request, or from a variable or a file.

use ekstoken_args::OidcSource;
use ekstoken_base::error::{Kind, Result};
use ekstoken_base::http::{self, Client};
use ekstoken_base::os::env::Environment;
use ekstoken_base::os::files::{self, MIB};
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use crate::aws::AwsClient;
use crate::aws::call::Call;

const ALLOW_GITHUB: &str = "Give the job `permissions: id-token: write`";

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

impl OidcTokenSource {
    /// Reads the job's secret. This makes no call.
    pub fn open(source: &OidcSource, env: &Environment, audience: &str) -> Result<Self> {
        let mut request_url = None;
        let secret = match source {
            OidcSource::File(path) => files::read_named(path, MIB, "the web identity setting")?,
            OidcSource::Variable(name) => env.get(name).unwrap_or_default().to_owned(),
            OidcSource::GitHub => {
                let (mut url, bearer) = github_request(env)?;
                url.query_pairs_mut().append_pair("audience", audience);
                request_url = Some(url.into());
                bearer.to_owned()
            }
        };
        if secret.trim().is_empty() {
            return Err(Kind::NoCredentials.error(
                format!("there is no OIDC token in {source}"),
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
