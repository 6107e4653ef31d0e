//! Getting a one-time code, from a program or from the person at the terminal.

use std::io::{IsTerminal, Write};
use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};

use super::process::CommandLine;
use crate::aws::Profile;
use crate::base::error::{Kind, Result};

#[derive(Clone)]
pub struct Mfa {
    pub serial: String,
    process: Option<CommandLine>,
}

impl Mfa {
    pub fn of(profile: &Profile) -> Result<Option<Self>> {
        let Some(serial) = profile.filled("mfa_serial") else {
            return Ok(None);
        };
        let process = profile
            .filled("mfa_process")
            .map(CommandLine::of)
            .transpose()?;
        Ok(Some(Self {
            serial: serial.text()?.to_owned(),
            process,
        }))
    }

    /// `login` is the command that gets the code ahead of time.
    pub fn code(&self, interactive: bool, limit: Duration, login: &str) -> Result<SecretString> {
        let needed = |problem: &str| {
            Kind::SignIn.error(
                format!("an MFA code for {} is needed, {problem}", self.serial),
                format!("Run `{login}` in a terminal"),
            )
        };
        let answer = match &self.process {
            Some(process) => process
                .output(interactive, limit)
                .map_err(|error| needed(&format!("but {}", error.cause)))?,
            None if interactive => self.prompt(limit).ok_or_else(|| {
                needed(&format!("and none was typed within {} s", limit.as_secs()))
            })?,
            None => return Err(needed("and there is no terminal to ask on")),
        };
        // Authenticator apps show the code as two groups.
        let code: String = answer.expose_secret().split_whitespace().collect();
        if code.len() == 6 && code.bytes().all(|byte| byte.is_ascii_digit()) {
            Ok(code.into())
        } else {
            Err(needed("and the answer was not six digits"))
        }
    }

    fn prompt(&self, limit: Duration) -> Option<SecretString> {
        let question = format!(
            "MFA code for {}: ",
            crate::base::text::printable(&self.serial)
        );
        // Some clients capture stderr while they pass the terminal on as stdin.
        match (!std::io::stderr().is_terminal())
            .then(|| crate::os::files::terminal().ok())
            .flatten()
        {
            Some(mut terminal) => terminal.write_all(question.as_bytes()),
            None => std::io::stderr().write_all(question.as_bytes()),
        }
        .ok()?;
        crate::os::deadline::within(limit, || {
            std::io::stdin()
                .lines()
                .next()
                .and_then(|line| line.ok())
                .unwrap_or_default()
                .into()
        })
    }
}
