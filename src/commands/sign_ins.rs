//! Naming the SSO sign-ins that are set up, to someone whose command chose none of them.

use ekstoken_base::error::{Error, Kind};
use ekstoken_base::os::host::Host;
use ekstoken_base::text::{shell_word, shortened};
use ekstoken_broker::{Origin, Request, SavedSignIn};

const MAX_LIST_CHARS: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    SignIn,
    /// Acting as an identity, which takes a role as well as a sign-in.
    Use,
}

/// Replaces "no AWS credentials" with the choice that has to be made. Other errors pass unchanged.
pub fn suggest(mut error: Error, purpose: Purpose, request: &Request, host: &Host) -> Error {
    let settings = match request.broker.settings(&host.env) {
        Ok(settings) if error.kind == Kind::NoCredentials => settings,
        _ => return error,
    };
    if settings.chosen_by != Origin::Default {
        return error;
    }
    let sessions = settings.files.sso_session_names();
    let profiles = settings.files.sso_profiles();
    let profiles: Vec<String> = profiles.iter().map(|it| it.name.to_string()).collect();
    let is_signed_in = SavedSignIn::all(&host.env).is_ok_and(|saved| !saved.is_empty());

    let (kind, names, command) = match (sessions.first(), profiles.first(), purpose) {
        (Some(first), _, _) if purpose == Purpose::SignIn || !is_signed_in => {
            let command = format!("login --sso-session {}", shell_word(first));
            ("sessions", &sessions, command)
        }
        (_, Some(first), _) => {
            let verb = match purpose {
                Purpose::SignIn => "login",
                Purpose::Use => "whoami",
            };
            let command = format!("{verb} --profile {}", shell_word(first));
            ("profiles", &profiles, command)
        }
        (Some(first), None, _) => {
            let command = format!("kubeconfig add --all --sso-session {}", shell_word(first));
            ("sessions", &sessions, command)
        }
        (None, None, Purpose::SignIn) => {
            error.remedy += ". To sign in with SSO, give --sso-session NAME, and the first time \
                             also --sso-start-url URL and --sso-region REGION";
            return error;
        }
        (None, None, Purpose::Use) => return error,
    };
    error.cause = format!(
        "no identity is chosen, and the SSO {kind} in {} are {}",
        settings.files.config.path().display(),
        shortened(&names.join(", "), MAX_LIST_CHARS)
    );
    error.remedy = format!("Choose one, as with `ekstoken {command}`");
    error
}
