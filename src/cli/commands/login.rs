//! `login`: the interactive part, done ahead of time.

use std::io::Write;

use crate::base::error::{Kind, Result};
use crate::base::text::{printable, relative};
use crate::broker::cache::Outcome;
use crate::broker::{Chain, DeviceCode, Source};
use crate::cli::args::{Dialect, Login};
use crate::cli::failure::warn;
use crate::cli::request::Request;
use crate::os::host::Host;
use crate::session::Session;

pub fn run(login: &Login, host: &Host, out: &mut dyn Write) -> Result<()> {
    let request = Request::new(&login.options, Dialect::Own, &host.env)?;
    let mut session = Session::open(&request, host)?;
    session.broker.cache.renew_all = login.force;
    let (broker, evidence) = (&session.broker, session.relevant_evidence());
    session.judge_request(&evidence)?;

    let chain = request
        .oidc
        .is_none()
        .then(|| Chain::choose(&broker.settings))
        .transpose()?;
    if let Some(Chain {
        source: Source::Sso(role),
        ..
    }) = &chain
        && (login.force || !broker.is_signed_in(role)?)
    {
        broker.sso_sign_in(role, |code| {
            show(&code, !login.no_browser && host.is_interactive())
        })?;
    }
    let mut signer = session.resolve(&evidence)?.signer;
    let identity = broker.identify(&mut signer)?;
    request.policy.judge(&identity, &evidence)?;

    let asked_for_code = chain.is_some_and(|chain| {
        chain
            .hops
            .iter()
            .any(|(assumption, _)| assumption.mfa.is_some())
    });
    if asked_for_code
        && broker
            .trail
            .borrow()
            .steps
            .iter()
            .any(|step| matches!(step.cache, Some(Outcome::NotStored)))
    {
        let cause = format!(
            "the MFA code was accepted, but the session could not be kept (cache: {})",
            broker.cache.describe()
        );
        return Err(Kind::Input.error(
            cause,
            "Check EKSTOKEN_CACHE, and that the cache folder can be written",
        ));
    }
    let expiry = signer.credentials.expires.map(|expires| {
        format!(
            " The session expires {}.",
            relative(expires, host.clock.now())
        )
    });
    Ok(writeln!(
        out,
        "Signed in as {}.{}",
        printable(&identity.to_string()),
        expiry.unwrap_or_default()
    )?)
}

fn show(code: &DeviceCode, open_browser: bool) {
    warn(&format!(
        "to sign in, open {} and confirm the code {}",
        code.url, code.user_code
    ));
    if open_browser && code.url.starts_with("https://") {
        drop(open::that_detached(code.url));
    }
}
