//! Getting an MFA code, from a program or from the person at the terminal.

use secrecy::{ExposeSecret, SecretString};

use super::process::{HelperCommand, Interaction};
use crate::aws::Settings;
use crate::base::error::{Kind, Result};
use crate::base::text::printable;
use crate::os::subprocess::Terminal;
use crate::os::terminal::prompt;

/// The current code of the device `serial`, from the profile's `mfa_process` if it has one.
pub fn code(
    serial: &str,
    mfa_process: Option<&HelperCommand>,
    interaction: Interaction,
    settings: &Settings,
) -> Result<SecretString> {
    let answer = match mfa_process {
        Some(command) => command
            .output(interaction)
            .map_err(|error| format!("but {}", error.cause)),
        None => ask_person(serial, interaction),
    };
    answer.and_then(six_digits).map_err(|problem| {
        Kind::SignIn.error(
            format!("an MFA code for {serial} is needed, {problem}"),
            format!("Run `{}` in a terminal", settings.login_command()),
        )
    })
}

/// An answer, or the end of the sentence that says why there is none.
type MfaAnswer = std::result::Result<SecretString, String>;

fn ask_person(serial: &str, interaction: Interaction) -> MfaAnswer {
    if interaction.terminal == Terminal::Unavailable {
        return Err("and there is no terminal to ask on".to_owned());
    }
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
