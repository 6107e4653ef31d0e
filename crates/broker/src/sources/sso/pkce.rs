//! The browser flow: OAuth's authorization code grant, with PKCE (RFC 7636).

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::text::displayable;
use ring::digest::{SHA256, digest};
use ring::rand::{SecureRandom, SystemRandom};

use super::approval::Invitation;
use super::callback::{Callback, REGISTERED_URI};
use super::page::Page;
use super::profile::Portal;
use super::token_file::SignIn;
use crate::aws::AwsClient;
use crate::aws::sso::{AuthorizationRequest, CodeClient, OAuthGrant};

/// As long as the AWS CLI waits.
const DEFAULT_LIMIT: Duration = Duration::from_secs(600);

/// The browser's page says success only once `save` has succeeded.
pub fn sign_in(
    portal: &Portal,
    aws: &AwsClient,
    limit: Option<Duration>,
    invite: impl FnOnce(&Invitation) -> Result<()>,
    save: impl FnOnce(SignIn) -> Result<()>,
) -> Result<()> {
    let callback = Callback::listen().map_err(|error| {
        let login = aws.settings().login_command();
        Kind::SignIn.error(
            format!("cannot listen on 127.0.0.1 for the browser: {error}"),
            format!("Run `{login} --use-device-code`"),
        )
    })?;
    let sso = portal.client(aws);
    let code_client = CodeClient {
        issuer_url: &portal.start_url,
        redirect_uri: REGISTERED_URI,
    };
    let registration = sso.register_client(&portal.scopes, Some(code_client))?;

    let verifier = random_text::<32>()?;
    let state = random_text::<16>()?;
    let redirect_uri = callback.redirect_uri();
    let url = sso.authorization_url(&AuthorizationRequest {
        client_id: &registration.client_id,
        redirect_uri: &redirect_uri,
        state: &state,
        scopes: &portal.scopes,
        code_challenge: &challenge(&verifier),
    })?;
    invite(&Invitation {
        url: &url,
        user_code: None,
    })?;
    let (answer, tab) = callback.wait(&state, limit.unwrap_or(DEFAULT_LIMIT));
    let answer = answer.map_err(|unapproved| unapproved.error(aws.settings()));
    let outcome = answer.and_then(|code| {
        let mut sign_in = SignIn::new(portal, &registration);
        let grant = OAuthGrant::AuthorizationCode {
            code: &code,
            verifier: &verifier,
            redirect_uri: &redirect_uri,
        };
        let tokens = sso.create_token(sign_in.client(), grant)?;
        sign_in.set_tokens(&tokens, aws.now());
        save(sign_in)
    });
    if let Some(tab) = tab {
        let portal = &portal.start_url;
        match &outcome {
            Ok(()) => tab.show(&Page::SignedIn { portal }),
            Err(error) => tab.show(&Page::NotSignedIn {
                portal,
                reason: &displayable(&error.cause),
            }),
        }
    }
    outcome
}

fn random_text<const BYTES: usize>() -> Result<String> {
    let mut bytes = [0; BYTES];
    let filled = SystemRandom::new().fill(&mut bytes);
    filled.map_err(|_| Error::internal("the system gives no random numbers"))?;
    Ok(hex::encode(bytes))
}

fn challenge(verifier: &str) -> String {
    URL_SAFE_NO_PAD.encode(digest(&SHA256, verifier.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_challenge_is_that_of_the_rfcs_example() {
        assert_eq!(
            challenge("dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk"),
            "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM"
        );
    }
}
