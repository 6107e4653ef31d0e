//! The device code flow: the person approves a code in a browser, while we poll for the tokens.

use std::time::{Duration, Instant};

use crate::aws::Settings;
use crate::aws::sso::{DeviceAuthorization, Grant, OidcClient, Sso, Tokens};
use crate::base::error::{Kind, Result};

const DEFAULT_EXPIRY_SECONDS: u16 = 600;
const DEFAULT_INTERVAL_SECONDS: u16 = 5;
/// What RFC 8628 adds to the interval each time that the server says to slow down.
const SLOW_DOWN_BY: Duration = Duration::from_secs(5);

/// What the person needs in order to approve a sign-in.
pub struct DeviceCode<'a> {
    pub url: &'a str,
    pub user_code: &'a str,
}

impl<'a> DeviceCode<'a> {
    pub(super) fn new(authorization: &'a DeviceAuthorization, start_url: &'a str) -> Self {
        let url_with_code = authorization.verification_uri_complete.as_deref();
        let url = url_with_code.or(authorization.verification_uri.as_deref());
        Self {
            url: url.unwrap_or(start_url),
            user_code: &authorization.user_code,
        }
    }
}

/// Polls until the person approves or declines, or the code expires.
pub fn wait_for_approval(
    sso: &Sso,
    client: OidcClient,
    authorization: &DeviceAuthorization,
    settings: &Settings,
) -> Result<Tokens> {
    let expires_in = authorization.expires_in.unwrap_or(DEFAULT_EXPIRY_SECONDS);
    let deadline = Instant::now() + at_least_a_second(expires_in);
    let mut interval =
        at_least_a_second(authorization.interval.unwrap_or(DEFAULT_INTERVAL_SECONDS));
    let ending = loop {
        let error = match sso.create_token(client, Grant::DeviceCode(&authorization.device_code)) {
            Ok(tokens) => return Ok(tokens),
            Err(error) => error,
        };
        match error.aws_code() {
            Some("AuthorizationPendingException") => {}
            Some("SlowDownException") => interval += SLOW_DOWN_BY,
            Some("ExpiredTokenException") => break "not approved in time",
            Some("AccessDeniedException") => break "declined",
            _ => return Err(error),
        }
        if Instant::now() >= deadline {
            break "not approved in time";
        }
        std::thread::sleep(interval);
    };
    Err(Kind::SignIn.error(
        format!("the SSO sign-in was {ending}"),
        format!("Run `{}` again", settings.login_command()),
    ))
}

fn at_least_a_second(seconds: u16) -> Duration {
    Duration::from_secs(seconds.max(1).into())
}
