//! Asking STS whose a token is, as the cluster does.

use ekstoken_base::error::{Kind, Result};
use ekstoken_base::http::{self, Client, Response};
use ekstoken_base::iam::Identity;
use ekstoken_base::names::{ClusterName, Endpoint};
use ekstoken_base::token::CLUSTER_HEADER;
use percent_encoding::utf8_percent_encode;
use secrecy::{ExposeSecret, SecretString};

use super::call::{Call, Rejection, is_retryable};
use super::sigv4::RESERVED;

const ASKING: Call = Call {
    action: "STS GetCallerIdentity",
    secrets: &[],
    if_denied: "Check any proxy or endpoint override",
};

/// The URL inside a token.
pub struct SignedUrl<'a> {
    pub authority: &'a str,
    pub query: &'a SecretString,
    /// The values in the query that no message may show.
    pub secrets: Vec<String>,
}

/// What STS says about a token.
pub enum StsAnswer {
    Accepted(Identity),
    Rejected {
        detail: String,
        remedy: &'static str,
    },
    /// The URL breaks a rule that makes it unsafe or impossible to send.
    NotAsked,
}

/// Sends the token's query to `endpoint`, which the caller has made sure is STS.
pub fn replay(
    url: &SignedUrl,
    cluster: &ClusterName,
    endpoint: &Endpoint,
    client: &Client,
) -> Result<StsAnswer> {
    // The signature covers the token's host, wherever an override sends the request.
    let headers = [("host", url.authority), (CLUSTER_HEADER, cluster.as_str())];
    let target = format!("{endpoint}/?{}", url.query.expose_secret());
    let Ok(request) = http::request(&target, &headers, None) else {
        return Ok(StsAnswer::NotAsked);
    };
    let reply = client.send(&request, is_retryable)?;
    if !reply.status().is_success() {
        return rejection(&reply, url, client);
    }
    let identity = ASKING.identity_in(&String::from_utf8_lossy(reply.body()))?;
    Ok(StsAnswer::Accepted(identity))
}

/// Explains STS's rejection of the token. It fails if the reply says nothing about the token.
fn rejection(reply: &Response, url: &SignedUrl, client: &Client) -> Result<StsAnswer> {
    // The reply may quote each one as it was sent, or unescaped.
    let mut sent: Vec<String> = Vec::new();
    for secret in &url.secrets {
        sent.push(utf8_percent_encode(secret, RESERVED).to_string());
        sent.push(secret.clone());
    }
    let sent: Vec<&str> = sent.iter().map(String::as_str).collect();
    let call = Call {
        secrets: &sent,
        ..ASKING
    };
    let rejection = Rejection::read(reply);
    let error = call.rejected(&rejection, client.skew());
    if error.kind == Kind::Unreachable || error.aws_code().is_none() {
        return Err(error);
    }
    let remedy = match error.aws_code().unwrap_or_default() {
        _ if rejection.is_mistimed_signature() => {
            "Get a new token, and check the clock of the machine that makes it"
        }
        "SignatureDoesNotMatch" => {
            "Check the cluster's name: the token is for another cluster, was altered, or has the \
             wrong secret key"
        }
        "ExpiredToken" | "ExpiredTokenException" => {
            "The credentials that signed it have expired: renew them, and get a new token"
        }
        "InvalidClientTokenId" => {
            "Check that the key is active, that it had its session token, and that the account \
             has this region enabled"
        }
        _ => "Run `ekstoken whoami` where the token was made",
    };
    Ok(StsAnswer::Rejected {
        detail: error.cause,
        remedy,
    })
}
