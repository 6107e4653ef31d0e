//! Signature Version 4.

use std::time::Duration;

use aws_sigv4::http_request::{
    SignableBody, SignableRequest, SignatureLocation, SigningInstructions, SigningSettings,
};
use aws_sigv4::sign::v4::SigningParams;
use chrono::{DateTime, Utc};
use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::http::{self, Request};
use ekstoken_base::names::Region;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC};

use super::credentials::Credentials;

/// The characters that SigV4 escapes in a URL.
pub const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~');

/// Who signs, for which service and region, and when.
pub struct Signing<'a> {
    pub credentials: &'a Credentials,
    pub service: &'static str,
    pub region: &'a Region,
    pub now: DateTime<Utc>,
}

/// Builds a request as [`http::request`] does, with a signature in its headers.
pub(super) fn signed_request(
    signing: &Signing,
    url: &str,
    headers: &[(&str, &str)],
    body: Option<String>,
) -> Result<Request> {
    let unsigned = signable(url, headers, body.as_deref())?;
    let signature = sign(signing, unsigned, SigningSettings::default())?;
    let mut headers = headers.to_vec();
    headers.extend(signature.headers());
    http::request(url, &headers, body)
}

/// Presigns a GET, and returns the query parameters to add to its URL, not yet escaped.
///
/// A presigned GetCallerIdentity is an EKS token. Only `session::mint` calls this, with the
/// guard's permit in hand.
pub(crate) fn presign(
    signing: &Signing,
    url: &str,
    headers: &[(&str, &str)],
    expires_in: Duration,
) -> Result<Vec<(&'static str, String)>> {
    let mut settings = SigningSettings::default();
    settings.signature_location = SignatureLocation::QueryParams;
    settings.expires_in = Some(expires_in);
    let signature = sign(signing, signable(url, headers, None)?, settings)?;
    let (_, parameters) = signature.into_parts();
    Ok(parameters
        .into_iter()
        .map(|(name, value)| (name, value.into_owned()))
        .collect())
}

fn signable<'a>(
    url: &'a str,
    headers: &[(&'a str, &'a str)],
    body: Option<&'a str>,
) -> Result<SignableRequest<'a>> {
    let method = if body.is_some() { "POST" } else { "GET" };
    let body = SignableBody::Bytes(body.unwrap_or_default().as_bytes());
    SignableRequest::new(method, url, headers.iter().copied(), body).map_err(Error::internal)
}

fn sign(
    signing: &Signing,
    request: SignableRequest,
    settings: SigningSettings,
) -> Result<SigningInstructions> {
    let credentials = signing.credentials;
    if credentials.key_id.contains(char::is_control)
        || credentials
            .expose_session_token()
            .contains(char::is_control)
    {
        return Err(Kind::Input.error(
            "the key ID or session token holds a control character",
            "Copy the credentials again",
        ));
    }
    let identity = credentials.for_sdk().into();
    let params = SigningParams::builder()
        .identity(&identity)
        .region(signing.region.as_str())
        .name(signing.service)
        .time(signing.now.into())
        .settings(settings)
        .build()
        .map_err(Error::internal)?;
    let output = aws_sigv4::http_request::sign(request, &params.into()).map_err(Error::internal)?;
    let (instructions, _signature) = output.into_parts();
    Ok(instructions)
}
