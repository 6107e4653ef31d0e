//! Signature Version 4, for the requests that we build ourselves.

use aws_sigv4::http_request::{SignableRequest, SigningInstructions, SigningSettings};
use aws_sigv4::sign::v4::SigningParams;
use chrono::{DateTime, Utc};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC};

use crate::credentials::Credentials;
use crate::error::{Error, Kind, Result};
use crate::names::Region;

/// What SigV4 escapes in a URL.
pub const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

pub fn sign(
    request: SignableRequest,
    settings: SigningSettings,
    credentials: &Credentials,
    service: &str,
    region: &Region,
    now: DateTime<Utc>,
) -> Result<SigningInstructions> {
    if [&credentials.key_id, credentials.expose()[1]].iter().any(|text| text.contains(char::is_control)) {
        return Err(
            Kind::Input.error("the key ID or session token holds a control character", "Copy the credentials again")
        );
    }
    let identity = credentials.for_sdk().into();
    let params = SigningParams::builder().identity(&identity).region(region.as_str()).name(service).time(now.into());
    let params = params.settings(settings).build().map_err(Error::internal)?.into();
    Ok(aws_sigv4::http_request::sign(request, &params).map_err(Error::internal)?.into_parts().0)
}
