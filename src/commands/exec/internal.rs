//! The hidden commands that `exec` runs, and that its temporary profiles do.

use std::io::{self, Write};

use ekstoken_args::Options;
use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::names::ProfileName;
use ekstoken_base::os::host::Host;
use ekstoken_base::os::terminal;
use ekstoken_broker::{Request, Resolver, Session};
use ekstoken_guard::RoleChoice;
use ekstoken_plugin::Secrets;

use super::identity::Description;
use super::scope::{Scope, hide_exported};
use crate::args::{Internal, Target};
use crate::commands::sign_ins::{self, Purpose};
use crate::commands::target::{hand_over, this_program, with_request};

pub fn run(command: &Internal, host: &Host, out: &mut dyn Write) -> Result<()> {
    match command {
        Internal::Describe(target) => with_request(target, host, |request, _| {
            let description = describe(&request, host)
                .map_err(|error| sign_ins::suggest(error, Purpose::Use, &request, host))?;
            serde_json::to_writer(out, &description).map_err(Error::internal)
        }),
        Internal::Renew { id, profile } => renew(id, *profile, host),
        Internal::Profile { name } => forward(name, host, out),
        Internal::Wait => Ok(io::copy(&mut terminal::stdin(), &mut io::sink()).map(drop)?),
    }
}

/// Signs in. The role of a pair is left until it is needed, since only then is the phase known.
fn describe(request: &Request, host: &Host) -> Result<Description> {
    let session = Session::open(request, host)?;
    let broker = session.broker();
    if !matches!(session.role_choice(), RoleChoice::ByPhase(_)) {
        session.with_auto_login(|| session.permit()).result?;
    } else if request.oidc.is_none() {
        session
            .with_auto_login(|| Resolver::trace(broker, Resolver::caller))
            .result?;
    }
    Ok(Description {
        region: broker
            .configured_region()
            .map(|(region, _)| region.to_string()),
        cluster: request.cluster.as_ref().map(ToString::to_string),
        profile: broker.settings().profile.name.to_string(),
    })
}

/// Becomes `credentials`, with the variables and the working folder that `exec` had.
fn renew(id: &str, profile: Option<usize>, host: &Host) -> Result<()> {
    let Some((scope, mut outer)) = Scope::find(id, &host.env) else {
        return Err(Kind::Input.error(
            "this profile belongs to an `ekstoken exec` whose variables are not set here",
            "Have the program that reads it pass on every variable that starts with EKSTOKEN_",
        ));
    };
    let forwarded = profile.map(|number| scope.forwarded.get(number));
    if scope.hides_exported && forwarded.is_none() {
        hide_exported(&mut outer);
    }
    let mut command = this_program(&outer)?;
    match forwarded {
        Some(Some(name)) => command.args(["internal", "profile", "--", name]),
        Some(None) => return Err(Error::internal("a forwarded profile has no name")),
        None => command.arg("credentials").args(&scope.arguments),
    };
    if let Some(folder) = scope.folder.filter(|folder| folder.is_dir()) {
        command.current_dir(folder);
    }
    Err(hand_over(&mut command))
}

/// The credentials of a profile that a tool named. The job's roles must not take its place.
fn forward(name: &ProfileName, host: &Host, out: &mut dyn Write) -> Result<()> {
    let mut options = Options::default();
    options.identity.profile = Some(name.clone());
    let target = Target {
        context: None,
        kubeconfig: None,
        options,
    };
    with_request(&target, host, |mut request, _| {
        request.guard_flags.keeps_caller = true;
        ekstoken_plugin::credentials(&request, Secrets::HiddenOnTerminal, host, out)
    })
}
