//! The SSO part of `login`, and adding an `[sso-session]` section to the AWS config.

use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::names::SsoSessionName;
use ekstoken_base::os::env::Environment;
use ekstoken_base::os::files;
use ekstoken_base::os::host::Host;
use ekstoken_base::os::lock::FileLock;
use ekstoken_base::os::terminal::warn;
use ekstoken_base::text::displayable;
use ekstoken_base::time::relative;
use ekstoken_broker::{
    AwsClient, BrokerOptions, Flow, Ini, Invitation, Lifetime, Portal, Settings, SharedFiles,
    SsoFlags, SsoSection, SsoSession,
};
use ekstoken_edit::user_file::{follow_links, is_replaceable, prepare};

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

const MAX_LOCK_WAIT: Duration = Duration::from_secs(10);

/// Signs in at the portal of a section that the config lacks. It is added once AWS has accepted it.
pub fn sign_in_and_add(
    section: &SsoSection,
    login: &Login,
    options: &BrokerOptions,
    host: &Host,
    out: &mut dyn Write,
) -> Result<()> {
    add(section, Saving::Rehearsal, &host.env)?;
    let portal = Portal::of_section(section);
    let aws = AwsClient::new(
        Settings::load_without_credentials(&host.env)?,
        &options.network,
        host.clock,
    );
    sign_in(&SsoSession::new(&portal, &aws), login, options, host).map_err(|mut error| {
        let remedy = match error.kind {
            Kind::Rejected => "Check --sso-start-url and --sso-region; nothing was saved",
            Kind::SignIn => "Run this command again; nothing was saved",
            _ => return error,
        };
        remedy.clone_into(&mut error.remedy);
        error
    })?;
    add(section, Saving::Real, &host.env)?;
    let added = format!(
        "Added {} to {}.",
        section.header(),
        aws.settings().files.config.path().display()
    );
    Ok(writeln!(out, "{}", displayable(&added))?)
}

#[derive(PartialEq, Eq)]
enum Saving {
    /// Only shows that it would work.
    Rehearsal,
    Real,
}

fn add(section: &SsoSection, saving: Saving, env: &Environment) -> Result<()> {
    let shared = SharedFiles::load(env)?;
    let named = shared.config.path();
    let unwritable = |error: io::Error| unwritable(section, named, &error);
    let path = follow_links(named);
    if path.file_name().is_none() || !is_replaceable(&path) {
        return Err(unwritable(io::Error::other("it is not an ordinary file")));
    }
    // Without the lock, a change by another run is still noticed before the file is replaced.
    let _lock = FileLock::beside(&path, MAX_LOCK_WAIT);

    let old = files::read_if_present(&path, Ini::MAX_BYTES).map_err(unwritable)?;
    // Another run may have added it meanwhile, and a repeated section would spoil the whole file.
    if section.is_in(&SharedFiles::load(env)?)? {
        return Ok(());
    }
    let new = section.appended_to(old.as_deref().unwrap_or_default())?;
    let draft = prepare(&path, old.as_deref(), &new).map_err(unwritable)?;
    if saving == Saving::Real {
        draft.commit().map_err(unwritable)?;
    }
    Ok(())
}

fn unwritable(section: &SsoSection, path: &Path, error: &io::Error) -> Error {
    let header = section.header();
    Kind::Input.error(
        format!("cannot add {header} to '{}': {error}", path.display()),
        "Check AWS_CONFIG_FILE and the file's permissions, or add the section by hand",
    )
}
