//! `logout`: ends SSO sign-ins at AWS, and removes them and the cached sessions.

use std::io::Write;

use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::http::RetryPolicy;
use ekstoken_base::os::host::Host;
use ekstoken_base::text::displayable;
use ekstoken_broker::{
    AwsClient, Chain, ClientOptions, Ending, Portal, SavedSignIn, Settings, Source,
    remove_aws_cli_sessions,
};

use super::cache;
use crate::args::Logout;

pub fn run(logout: &Logout, host: &Host, out: &mut dyn Write) -> Result<()> {
    let timeout = host.env.unless_given(logout.timeout, "EKSTOKEN_TIMEOUT")?;
    let network = ClientOptions {
        ca_bundle: logout.ca_bundle.clone(),
        unverified_tls: false,
        retry_policy: RetryPolicy::with_timeout(timeout),
    };
    let settings = match &logout.profile {
        Some(name) => Settings::load(&host.env, Some(name))?,
        None => Settings::load_without_credentials(&host.env)?,
    };
    let mut sign_ins = choose(logout, &settings)?;
    let aws = AwsClient::new(settings, &network, host.clock);

    if sign_ins.is_empty() {
        writeln!(out, "There is no SSO sign-in to end.")?;
    }
    // One failure must not leave the other sign-ins, or the cached sessions, in place.
    let mut failures: Vec<Error> = Vec::new();
    for sign_in in &mut sign_ins {
        let _turn = sign_in.hold(&aws);
        failures.extend(sign_out(sign_in, &aws, out).err());
    }
    failures.extend(cache::clear(host, out).err());
    let removed = remove_aws_cli_sessions(&host.env)?;
    if removed > 0 {
        let noun = if removed == 1 { "session" } else { "sessions" };
        writeln!(
            out,
            "Removed {removed} SSO {noun} from the AWS CLI's cache."
        )?;
    }
    if !sign_ins.is_empty() {
        writeln!(
            out,
            "Role credentials and tokens that were already issued work until they expire."
        )?;
    }
    failures.into_iter().next().map_or(Ok(()), Err)
}

/// The sign-in that a flag names, or else all. `AWS_PROFILE` narrows nothing, as in the AWS CLI.
fn choose(logout: &Logout, settings: &Settings) -> Result<Vec<SavedSignIn>> {
    let portal = if let Some(name) = &logout.sso_session {
        Portal::named(name, settings)?
    } else if let Some(name) = &logout.profile {
        let Source::Sso(profile) = Chain::choose(settings)?.source else {
            return Err(Kind::Input.error(
                format!("the profile {name} does not sign in with SSO"),
                "To remove the cached sessions, run `ekstoken cache clear`",
            ));
        };
        profile.portal
    } else {
        return SavedSignIn::all(settings.env);
    };
    Ok(SavedSignIn::of(&portal, settings.env).into_iter().collect())
}

/// The sign-in is removed whatever AWS says, so that no token stays on this machine.
fn sign_out(sign_in: &SavedSignIn, aws: &AwsClient, out: &mut dyn Write) -> Result<()> {
    let ending = sign_in.end(aws);
    let removal = sign_in.remove();
    let at_aws = match ending {
        Ok(Ending::Confirmed) => "ended at AWS",
        Ok(Ending::NotAccepted) => "AWS does not accept it any more",
        Err(_) => "NOT ended at AWS",
    };
    let here = match removal {
        Ok(()) => "removed",
        Err(_) => "NOT removed",
    };
    let url = match sign_in.start_url() {
        "" => "an unknown portal".to_owned(),
        url => displayable(url),
    };
    writeln!(out, "Sign-in at {url}: {at_aws}; {here} from this machine.")?;

    removal?;
    match ending {
        Ok(_) => Ok(()),
        Err(error) => Err(Error {
            remedy: format!("To end the sign-in, sign out in the access portal at {url}"),
            ..error
        }),
    }
}
