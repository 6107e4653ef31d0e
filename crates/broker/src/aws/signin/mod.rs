//! AWS Sign-In, the service that refreshes the sessions of `aws login`.
//!
//! The types that hold secrets have no `Debug`.

mod dpop;

use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::http::{self, Response};
use ekstoken_base::names::Endpoint;
use serde::Deserialize;
use serde_json::json;

pub use self::dpop::DpopKey;
use super::call::Call;
use super::client::AwsClient;
use super::endpoints::Service;
use super::rejection::{self, Rejection};

/// What a session presents in order to be refreshed.
pub struct RefreshGrant<'a> {
    pub client_id: &'a str,
    pub refresh_token: &'a str,
    pub key: DpopKey,
}

/// The reply to CreateOAuth2Token.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SessionTokens {
    pub access_token: AccessToken,
    /// The seconds for which the access token is valid.
    pub expires_in: i32,
    pub refresh_token: String,
}

/// This service's name for temporary credentials.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AccessToken {
    pub access_key_id: String,
    pub secret_access_key: String,
    pub session_token: String,
}

/// Refreshes a session in the client's region. An error of the kind `SignIn` means that the
/// session has ended.
pub fn refresh(aws: &AwsClient, grant: &RefreshGrant) -> Result<SessionTokens> {
    let url = format!("{}/v1/token", endpoint(aws)?);
    let proof = grant.key.proof(&url, aws.now())?;
    let input = json!({
        "clientId": grant.client_id,
        "grantType": "refresh_token",
        "refreshToken": grant.refresh_token,
    });
    let headers = [("content-type", "application/json"), ("dpop", &proof)];
    let request = http::request(&url, &headers, Some(input.to_string()))?;
    let call = Call {
        action: "refreshing the `aws login` session",
        secrets: &[grant.refresh_token],
        if_denied: "Sign in again",
    };
    let reply = aws
        .http()
        .send(&request, rejection::is_retryable)
        .map_err(|error| call.unanswered(error))?;
    if !reply.status().is_success() {
        return Err(explain(&call, &reply, aws));
    }
    serde_json::from_slice(reply.body()).map_err(|_| call.unreadable())
}

fn explain(call: &Call, reply: &Response, aws: &AwsClient) -> Error {
    #[derive(Deserialize)]
    struct Denial {
        error: String,
    }

    let mut error = call.rejected(&Rejection::read(reply), aws.skew());
    let denial = serde_json::from_slice::<Denial>(reply.body());
    if denial.is_ok_and(|denial| denial.error == "INSUFFICIENT_PERMISSIONS") {
        error.cause = format!("{} failed (INSUFFICIENT_PERMISSIONS)", call.action);
        error.remedy = "Ask for the permission signin:CreateOAuth2Token".to_owned();
    } else if error.kind == Kind::Rejected {
        error.kind = Kind::SignIn;
    }
    error
}

/// Unlike the other services, this one has a domain of its own in each partition.
fn endpoint(aws: &AwsClient) -> Result<Endpoint> {
    if let Some(endpoint) = aws.endpoint_override(Service::Signin)? {
        return Ok(endpoint);
    }
    let domain = match aws.partition() {
        "aws" => "aws.amazon.com",
        "aws-cn" => "amazonaws.cn",
        "aws-us-gov" => "amazonaws-us-gov.com",
        "aws-eusc" => "amazonaws-eusc.eu",
        "aws-iso" => "c2shome.ic.gov",
        "aws-iso-b" => "sc2shome.sgov.gov",
        "aws-iso-e" => "csphome.adc-e.uk",
        "aws-iso-f" => "csphome.hci.ic.gov",
        _ => return aws.endpoint(Service::Signin),
    };
    let region = aws.signing_region();
    Ok(Endpoint::https(&format!("{region}.signin.{domain}")))
}
