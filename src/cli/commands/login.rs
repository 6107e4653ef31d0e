//! `login`: signs in ahead of time, so that `token` need not ask for anything.

use std::io::Write;

use crate::base::error::{Error, Kind, Result};
use crate::base::text::printable;
use crate::base::time::relative;
use crate::broker::cache::Renewal;
use crate::broker::{Broker, Chain, DeviceCode, Resolver, Source, Traced};
use crate::cli::args::{Dialect, Login};
use crate::cli::request;
use crate::os::host::Host;
use crate::os::terminal::warn;
use crate::session::Session;

pub fn run(login: &Login, host: &Host, out: &mut dyn Write) -> Result<()> {
    let mut request = request::build(&login.options, Dialect::Own, &host.env)?;
    if login.force {
        request.broker.renewal = Renewal::Forced;
    }
    let session = Session::open(&request, host)?;
    let broker = session.broker();
    session.check_role()?;

    // An OIDC sign-in does not use the profile's chain.
    let mut needs_mfa = false;
    if request.oidc.is_none() {
        let chain = Chain::choose(broker.settings())?;
        sign_in_to_sso(&chain, login, broker)?;
        needs_mfa = chain.needs_mfa();
    }

    let Traced { result, steps } = session.sign_in();
    let mut signer = result?.signer;
    let identity = Resolver::new(broker).identify(&mut signer)?;
    session.check(&identity, &steps)?;
    if needs_mfa && steps.has_unstored_session() {
        return Err(session_not_kept(broker));
    }

    write!(out, "Signed in as {}.", printable(&identity.to_string()))?;
    if let Some(expires) = signer.credentials().expires {
        let when = relative(expires, host.clock.now());
        write!(out, " The session expires {when}.")?;
    }
    Ok(writeln!(out)?)
}

/// Signs in if the chain starts at SSO, unless its sign-in still works and `--force` is absent.
fn sign_in_to_sso(chain: &Chain, login: &Login, broker: &Broker) -> Result<()> {
    let Source::Sso(profile) = &chain.source else {
        return Ok(());
    };
    let sso = broker.sso(profile);
    if !login.force && sso.is_signed_in()? {
        return Ok(());
    }
    sso.sign_in(|code| show_code(&code, login, broker.host()))
}

fn show_code(code: &DeviceCode, login: &Login, host: &Host) {
    let DeviceCode { url, user_code } = code;
    warn(&format!(
        "to sign in, open {url} and confirm the code {user_code}"
    ));
    if !login.no_browser && host.is_interactive() && url.starts_with("https://") {
        // If no browser opens, the person still has the URL.
        let _ = open::that_detached(url);
    }
}

fn session_not_kept(broker: &Broker) -> Error {
    let cache = broker.describe_cache();
    Kind::Input.error(
        format!("the MFA code was accepted, but the session could not be kept (cache: {cache})"),
        "Check EKSTOKEN_CACHE, and that the cache folder can be written",
    )
}
