//! Getting an MFA code, from a program or from the person at the terminal.
//!
//! kubectl runs a failing plugin five times for one command, and nothing in the exec protocol says
//! that a call is such a repeat.

use std::time::Duration;

use ekstoken_base::error::{Kind, Result};
use ekstoken_base::os::host::Host;
use ekstoken_base::os::marker::{Marker, MarkerKind};
use ekstoken_base::os::subprocess::Terminal;
use ekstoken_base::os::terminal::{prompt, warn};
use ekstoken_base::text::printable;
use secrecy::{ExposeSecret, SecretString};

use super::process::{HelperCommand, Interaction, Launch};
use super::words::ShellSyntax;
use crate::aws::Settings;

/// The current code of the device `serial`, from the profile's `mfa_process` if it has one.
pub fn code(
    serial: &str,
    mfa_process: Option<&HelperCommand>,
    interaction: Interaction,
    settings: &Settings,
) -> Result<SecretString> {
    find_code(serial, mfa_process, interaction).map_err(|problem| {
        Kind::SignIn.error(
            format!("an MFA code for {serial} is needed, {problem}"),
            format!("Run `{}` in a terminal", settings.login_command()),
        )
    })
}

/// Notes that STS accepted a code, so that the client may be asked for the next one.
pub fn note_accepted(host: &Host) {
    FailedPrompt::of_client(host).forget();
}

/// An answer, or the end of the sentence that says why there is none.
type MfaAnswer = Result<SecretString, String>;

fn find_code(
    serial: &str,
    mfa_process: Option<&HelperCommand>,
    interaction: Interaction,
) -> MfaAnswer {
    if interaction.terminal == Terminal::Unavailable {
        return match mfa_process {
            Some(command) => ask_program(command, interaction),
            None => Err("and there is no terminal to ask on".to_owned()),
        };
    }
    let failed_prompt = FailedPrompt::of_client(interaction.host);
    if failed_prompt.is_recent() {
        return Err("and the prompt a moment ago gave no session".to_owned());
    }
    if let Some(command) = mfa_process {
        match ask_program(command, interaction) {
            Ok(code) => return Ok(code),
            Err(problem) => warn(&format!("an MFA code is needed, {problem}.")),
        }
    }
    let answer = ask_person(serial, interaction);
    failed_prompt.record();
    answer.and_then(six_digits)
}

/// Runs `mfa_process`. aws-vault, whose setting it is, gives it a shell, while the AWS CLI gives
/// helpers none. A line that the two would read differently is tried both ways, the likelier first.
fn ask_program(command: &HelperCommand, interaction: Interaction) -> MfaAnswer {
    let launches: &[Launch] = match command.shell_syntax() {
        ShellSyntax::None => &[Launch::Direct],
        ShellSyntax::Possible => &[Launch::Direct, Launch::InShell],
        ShellSyntax::Certain => &[Launch::InShell, Launch::Direct],
    };
    let mut first_problem: Option<String> = None;
    for &launch in launches {
        let problem = match command.output(launch, interaction).map(six_digits) {
            Ok(Ok(code)) => return Ok(code),
            Ok(Err(_)) => format!("but the answer of {} was not six digits", command.name()),
            // It timed out, and is not waited for twice.
            Err(error) if error.kind == Kind::Unreachable => {
                return Err(format!("but {}", error.cause));
            }
            Err(error) => format!("but {}", error.cause),
        };
        first_problem.get_or_insert(problem);
    }
    Err(first_problem.unwrap_or_default())
}

fn ask_person(serial: &str, interaction: Interaction) -> MfaAnswer {
    let question = format!("MFA code for {}: ", printable(serial));
    let seconds = interaction.timeout.as_secs();
    prompt(&question, interaction.timeout)
        .ok_or_else(|| format!("and none was typed within {seconds} s"))
}

fn six_digits(answer: SecretString) -> MfaAnswer {
    // Authenticator apps show the code in two groups, and people type it that way.
    let code: String = answer.expose_secret().split_whitespace().collect();
    if code.len() == 6 && code.bytes().all(|byte| byte.is_ascii_digit()) {
        Ok(code.into())
    } else {
        Err("and the answer was not six digits".to_owned())
    }
}

const PROMPTED: MarkerKind = MarkerKind {
    folder: "prompts",
    prefix: "ekstoken-prompted-v1-",
    // After this long, a client that keeps running may ask again.
    lifetime: Duration::from_secs(30),
};

/// Marks one client's prompt as failed. There is no marker when no client started us, so a person
/// who runs a command again is asked again.
pub struct FailedPrompt(Option<Marker>);

impl FailedPrompt {
    /// For an MFA prompt. It is set when the prompt ends, and cleared once STS accepts the code.
    pub fn of_client(host: &Host) -> Self {
        Self::of_kind(&PROMPTED, host)
    }

    pub fn of_kind(kind: &'static MarkerKind, host: &Host) -> Self {
        Self(host.client().map(|client| Marker::new(kind, client, host)))
    }

    pub fn is_recent(&self) -> bool {
        self.0.as_ref().is_some_and(Marker::is_set)
    }

    pub fn record(&self) {
        if let Some(marker) = &self.0 {
            marker.set();
        }
    }

    pub fn forget(&self) {
        if let Some(marker) = &self.0 {
            marker.clear();
        }
    }
}
