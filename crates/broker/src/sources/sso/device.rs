//! The device code flow: the person approves a code in a browser, while we poll for the tokens.

use std::time::{Duration, Instant};

use ekstoken_base::error::Result;

use super::approval::{Invitation, Unapproved};
use super::profile::Portal;
use super::token_file::SignIn;
use crate::aws::sso::{DeviceAuthorization, OAuthGrant, OidcClient, Sso, Tokens};
use crate::aws::{AwsClient, Settings};

const DEFAULT_EXPIRY_SECONDS: u16 = 600;
const DEFAULT_INTERVAL_SECONDS: u16 = 5;
/// What RFC 8628 adds to the interval each time that the server says to slow down.
const SLOW_DOWN_BY: Duration = Duration::from_secs(5);

pub fn sign_in(
    portal: &Portal,
    aws: &AwsClient,
    limit: Option<Duration>,
    invite: impl FnOnce(&Invitation) -> Result<()>,
) -> Result<SignIn> {
    let sso = portal.client(aws);
    let registration = sso.register_client(&portal.scopes, None)?;
    let mut sign_in = SignIn::new(portal, &registration);
    let client = sign_in.client();
    let authorization = sso.start_device_authorization(client, &portal.start_url)?;

    let url_with_code = authorization.verification_uri_complete.as_deref();
    let url = url_with_code.or(authorization.verification_uri.as_deref());
    invite(&Invitation {
        url: url.unwrap_or(&portal.start_url),
        user_code: Some(&authorization.user_code),
    })?;
    let tokens = wait_for_approval(&sso, client, &authorization, limit, aws.settings())?;
    sign_in.set_tokens(&tokens, aws.now());
    Ok(sign_in)
}

/// Polls until the person approves or declines, the code expires, or `limit` has passed.
fn wait_for_approval(
    sso: &Sso,
    client: OidcClient,
    authorization: &DeviceAuthorization,
    limit: Option<Duration>,
    settings: &Settings,
) -> Result<Tokens> {
    let lifetime = at_least_a_second(authorization.expires_in.unwrap_or(DEFAULT_EXPIRY_SECONDS));
    let deadline = Instant::now() + lifetime.min(limit.unwrap_or(lifetime));
    let mut interval =
        at_least_a_second(authorization.interval.unwrap_or(DEFAULT_INTERVAL_SECONDS));
    let unapproved = loop {
        let error =
            match sso.create_token(client, OAuthGrant::DeviceCode(&authorization.device_code)) {
                Ok(tokens) => return Ok(tokens),
                Err(error) => error,
            };
        match error.aws_code() {
            Some("AuthorizationPendingException") => {}
            Some("SlowDownException") => interval += SLOW_DOWN_BY,
            Some("ExpiredTokenException") => break Unapproved::TimedOut,
            Some("AccessDeniedException") => break Unapproved::Declined,
            _ => return Err(error),
        }
        if Instant::now() >= deadline {
            break Unapproved::TimedOut;
        }
        std::thread::sleep(interval);
    };
    Err(unapproved.error(settings))
}

fn at_least_a_second(seconds: u16) -> Duration {
    Duration::from_secs(seconds.max(1).into())
}
