//! The SSO part of `login`.

use std::io::Write;

use ekstoken_base::error::Result;
use ekstoken_base::names::SsoSessionName;
use ekstoken_base::os::host::Host;
use ekstoken_base::os::terminal::warn;
use ekstoken_base::text::displayable;
use ekstoken_base::time::relative;
use ekstoken_broker::{
    AwsClient, BrokerOptions, Flow, Invitation, Lifetime, Portal, Settings, SsoFlags, SsoSession,
};

use crate::args::Login;

/// `login` for an SSO session alone, with no role whose identity could be shown.
pub fn run(
    name: &SsoSessionName,
    login: &Login,
    options: &BrokerOptions,
    host: &Host,
    out: &mut dyn Write,
) -> Result<()> {
    let mut settings = Settings::load_without_credentials(&host.env)?;
    settings.sso = Some(SsoFlags {
        session: name.clone(),
        account: None,
        role: None,
    });
    let portal = Portal::named(name, &settings)?;
    let aws = AwsClient::new(settings, &options.network, host.clock);
    let session = SsoSession::new(&portal, &aws);
    if login.force || !session.is_signed_in()? {
        sign_in(&session, login, options, host)?;
    }
    let place = format!("{name}, at {}", portal.start_url());
    writeln!(out, "Signed in to the SSO session {}.", displayable(&place))?;
    write_lifetime(&session, host, out)
}

pub fn sign_in(
    session: &SsoSession,
    login: &Login,
    options: &BrokerOptions,
    host: &Host,
) -> Result<()> {
    let flow = if login.use_device_code || login.no_browser {
        Flow::DeviceCode
    } else {
        Flow::usual(session.portal(), &host.env)
    };
    // A device code has a lifetime of its own, and may be meant for another device.
    let (limit, opens_browser) = match flow {
        Flow::Browser => (options.timeout.map(|timeout| timeout.0), true),
        Flow::DeviceCode => (None, !login.no_browser && host.is_interactive()),
    };
    session.sign_in(flow, limit, |invitation: &Invitation| {
        warn(&invitation.to_string());
        if opens_browser {
            // If no browser opens, the person still has the address.
            invitation.open_browser(&host.env);
        }
        Ok(())
    })
}

pub fn write_lifetime(session: &SsoSession, host: &Host, out: &mut dyn Write) -> Result<()> {
    let now = host.clock.now();
    match session.lifetime() {
        Some(Lifetime::EndsAt(time)) => {
            writeln!(out, "The SSO sign-in ends {}.", relative(time, now))?;
        }
        Some(Lifetime::RefreshedAt(time)) => writeln!(
            out,
            "The SSO sign-in's token expires {}, and is refreshed until the sign-in ends. \
             AWS does not say when that is.",
            relative(time, now)
        )?,
        None => {}
    }
    Ok(())
}
