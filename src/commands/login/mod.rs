//! `login`: signs in ahead of time, so that `token` need not ask for anything.

mod fallback;
mod sso;

use std::io::Write;

use chrono::{DateTime, Utc};
use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::iam::Identity;
use ekstoken_base::os::host::Host;
use ekstoken_base::os::terminal::warn;
use ekstoken_base::text::printable;
use ekstoken_base::time::relative;
use ekstoken_broker::{
    Broker, Chain, PortalHost, Renewal, Request, ResolvedCredentials, Resolver, Session,
    SharedFiles, Source, SsoSection, Steps, Traced,
};

use self::fallback::{DefaultProfile, Fallback, names_a_role};
use super::sign_ins::{self, Purpose};
use super::target;
use crate::args::Login;

pub fn run(login: &Login, host: &Host, out: &mut dyn Write) -> Result<()> {
    target::with_request(&login.target, host, |request, _| {
        log_in(request, login, host, out)
    })
}

fn log_in(mut request: Request, login: &Login, host: &Host, out: &mut dyn Write) -> Result<()> {
    if login.force {
        request.broker.renewal = Renewal::Forced;
    }
    let bare_session = request.broker.sso.as_ref().filter(|sso| sso.role.is_none());
    if bare_session.is_some() && names_a_role(&login.target.options) {
        return Err(Kind::Usage.error(
            "an SSO session alone has no identity to check, or to assume a role with",
            "Give --account ID and --sso-role NAME, or drop the options for accounts and roles",
        ));
    }
    let mut login = login.clone();
    if let Some(section) = new_section(&login)?
        && !section.is_in(&SharedFiles::load(&host.env)?)?
    {
        sso::sign_in_and_add(&section, &login, &request.broker, host, out)?;
        login.force = false;
    }
    let login = &login;
    if let Some(flags) = bare_session {
        return sso::run(&flags.session, login, &request.broker, host, out);
    }
    match Fallback::find(&login.target, &request, &host.env)? {
        Some(Fallback::Context { name, default }) => {
            if default == DefaultProfile::InUse {
                sign_in_as_signer(&request, login, host, out)?;
                out.flush()?;
            }
            warn(&format!("signing in for the current context, {name}."));
            // The flag must be among the real arguments, which an entry with variables runs again.
            let mut command = target::this_command()?;
            Err(target::hand_over(command.arg(format!("--context={name}"))))
        }
        Some(Fallback::SsoSession(name)) => sso::run(&name, login, &request.broker, host, out),
        None => sign_in_as_signer(&request, login, host, out)
            .map_err(|error| sign_ins::suggest(error, Purpose::SignIn, &request, host)),
    }
}

fn new_section(login: &Login) -> Result<Option<SsoSection<'_>>> {
    let (Some(name), Some(start_url)) = (
        &login.target.options.identity.sso_session,
        &login.sso_start_url,
    ) else {
        return Ok(None);
    };
    let in_url = PortalHost::of(start_url.as_str()).map(|host| host.region);
    let Some(region) = in_url.or(login.sso_region.clone()) else {
        return Err(Kind::Usage.error("that start URL names no region", "Add --sso-region REGION"));
    };
    Ok(Some(SsoSection {
        name,
        start_url,
        region,
    }))
}

/// Goes the whole way to the credentials that would sign a token, and says whose they are.
fn sign_in_as_signer(
    request: &Request,
    login: &Login,
    host: &Host,
    out: &mut dyn Write,
) -> Result<()> {
    let session = Session::open(request, host)?;
    let broker = session.broker();
    session.check_role()?;

    // An OIDC sign-in does not use the profile's chain.
    let mut needs_mfa = false;
    let mut source_expires = None;
    let mut sso_profile = None;
    if request.oidc.is_none() {
        let chain = Chain::choose(broker.settings())?;
        if let Source::Sso(profile) = &chain.source {
            let source = broker.sso(profile);
            if login.force || !source.is_signed_in()? {
                sso::sign_in(source.session(), login, &request.broker, host)?;
            }
        }
        needs_mfa = chain.needs_mfa();
        if chain.needs_typed_code() && chain.source.may_rotate() {
            source_expires = steady_source_expiry(broker)?;
        }
        if let Source::Sso(profile) = chain.source {
            sso_profile = Some(profile);
        }
    }

    let Traced { result, steps } = session.replacing_rejected(|| sign_in(&session));
    let (signer, identity) = result?;
    session.check(&identity, &steps)?;
    if needs_mfa && steps.has_unstored_session() {
        return Err(session_not_kept(broker));
    }

    let who = printable(&identity.to_string()).into_owned();
    if !needs_mfa
        && sso_profile.is_none()
        && broker.settings().profile.filled("mfa_serial").is_some()
    {
        write!(
            out,
            "No MFA code was asked for: mfa_serial counts only beside role_arn. {who} signs \
             without one."
        )?;
    } else {
        write!(out, "Signed in as {who}.")?;
    }
    if let Some(expires) = signer.credentials().expires {
        let when = relative(expires, host.clock.now());
        write!(out, " The session expires {when}.")?;
    }
    if let Some(expires) = source_expires
        && source_expires < signer.credentials().expires
    {
        let when = relative(expires, host.clock.now());
        write!(
            out,
            " Its source's credentials expire {when}; new ones need a new code."
        )?;
    }
    writeln!(out)?;
    match sso_profile {
        Some(profile) => sso::write_lifetime(broker.sso(&profile).session(), host, out),
        None => Ok(()),
    }
}

/// When the credentials of the chain's source expire. It is an error if they differ on each run,
/// because an MFA session opens only with the credentials that it was made from.
fn steady_source_expiry(broker: &Broker) -> Result<Option<DateTime<Utc>>> {
    let Traced { result, steps } = Resolver::trace(broker, Resolver::source);
    let first = result?;
    // `--cache-process` holds a helper's credentials steady.
    if steps.iter().any(|step| step.cache.is_some()) {
        return Ok(first.expires);
    }
    let second = Resolver::new(broker).source()?;
    if first.is_same_session(&second) {
        return Ok(second.expires);
    }
    Err(Kind::Input.error(
        "the role's source gives new credentials on each run, \
         so `token` could not use an MFA session made now",
        "Make the source keep its credentials until they expire, give --cache-process, \
         or set mfa_process",
    ))
}

fn sign_in(session: &Session) -> Traced<(ResolvedCredentials, Identity)> {
    let Traced { result, steps } = session.sign_in();
    let result = result.and_then(|signed_in| confirm(signed_in.signer, &steps, session.broker()));
    Traced { result, steps }
}

/// Finds the signer's identity. If the cache had a part in that, STS is asked whether it agrees.
fn confirm(
    mut signer: ResolvedCredentials,
    steps: &Steps,
    broker: &Broker,
) -> Result<(ResolvedCredentials, Identity)> {
    let lookup = Resolver::trace(broker, |resolver| resolver.identify(&mut signer));
    let identity = lookup.result.map_err(|error| steps.with_source(error))?;
    if steps.used_cache() || lookup.steps.used_cache() {
        match broker.ask_identity(signer.credentials()) {
            Ok(_) => {}
            Err(error) if error.may_be_bad_credentials() => return Err(error),
            Err(error) => warn(&format!(
                "the cached sign-in was not checked, because {error}"
            )),
        }
    }
    Ok((signer, identity))
}

fn session_not_kept(broker: &Broker) -> Error {
    let cache = broker.describe_cache();
    Kind::Input.error(
        format!("the MFA code was accepted, but the session could not be kept (cache: {cache})"),
        "Check EKSTOKEN_CACHE, and that the cache folder can be written",
    )
}
