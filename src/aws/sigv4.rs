//! Signature Version 4.

use aws_sigv4::http_request::{
    SignableBody, SignableRequest, SigningInstructions, SigningSettings,
};
use aws_sigv4::sign::v4::SigningParams;
use chrono::{DateTime, Utc};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC};

use crate::aws::credentials::Credentials;
use crate::base::error::{Error, Kind, Result};
use crate::base::names::Region;
use crate::http;
use crate::http::Request;

/// What SigV4 escapes in a URL.
pub const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~');

/// Who signs, for what, and when.
pub struct Signing<'a> {
    pub credentials: &'a Credentials,
    pub service: &'static str,
    pub region: &'a Region,
    pub now: DateTime<Utc>,
}

impl Signing<'_> {
    /// As [`http::request`], with the signature in its headers.
    pub fn request(
        &self,
        url: &str,
        headers: &[(&str, &str)],
        body: Option<String>,
    ) -> Result<Request> {
        let (method, bytes) = body
            .as_ref()
            .map_or(("GET", &[][..]), |body| ("POST", body.as_bytes()));
        let signable = SignableRequest::new(
            method,
            url,
            headers.iter().copied(),
            SignableBody::Bytes(bytes),
        );
        let signed = self.sign(
            signable.map_err(Error::internal)?,
            SigningSettings::default(),
        )?;
        http::request(
            url,
            &headers
                .iter()
                .copied()
                .chain(signed.headers())
                .collect::<Vec<(&str, &str)>>(),
            body,
        )
    }

    pub fn sign(
        &self,
        request: SignableRequest,
        settings: SigningSettings,
    ) -> Result<SigningInstructions> {
        if [&self.credentials.key_id, self.credentials.expose()[1]]
            .iter()
            .any(|text| text.contains(char::is_control))
        {
            return Err(Kind::Input.error(
                "the key ID or session token holds a control character",
                "Copy the credentials again",
            ));
        }
        let identity = self.credentials.for_sdk().into();
        let params = SigningParams::builder()
            .identity(&identity)
            .region(self.region.as_str())
            .name(self.service);
        let params = params
            .time(self.now.into())
            .settings(settings)
            .build()
            .map_err(Error::internal)?
            .into();
        Ok(aws_sigv4::http_request::sign(request, &params)
            .map_err(Error::internal)?
            .into_parts()
            .0)
    }
}
