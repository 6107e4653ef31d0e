//! The user's helper programs: `credential_process` and `mfa_process`.

use std::path::Path;
use std::time::Duration;

use ekstoken_base::encoding::decode;
use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::os::files::MIB;
use ekstoken_base::os::host::Host;
use ekstoken_base::os::process::{is_this_program, program_name};
use ekstoken_base::os::subprocess::{self, CALLERS_VARIABLE, MAX_OUTPUT, RunError, Terminal};
use ekstoken_base::redact::{Filter, url_start};
use ekstoken_base::text::shortened;
use ekstoken_base::time::parse_json_time;
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

use super::words::{self, ShellSyntax};
use crate::aws::IniSetting;
use crate::aws::credentials::Credentials;

/// Whether a helper program or a prompt can reach a person, and how long it may take.
#[derive(Clone, Copy)]
pub struct Interaction<'a> {
    pub host: &'a Host,
    pub terminal: Terminal,
    pub timeout: Duration,
}

/// How a command is started.
#[derive(Clone, Copy)]
pub enum Launch {
    Direct,
    InShell,
}

/// A command from a profile. Messages name only its program, because arguments may hold secrets.
pub struct HelperCommand {
    /// The key of the setting that holds the command.
    setting: String,
    line: String,
    program: String,
    args: Vec<String>,
}

impl HelperCommand {
    pub fn parse(setting: &IniSetting) -> Result<Self> {
        let line = setting.multiline_text()?;
        let words = words::split(line).ok_or_else(|| setting.error("a quote is not closed"))?;
        let Some((program, args)) = words.split_first() else {
            return Err(setting.error("it is empty"));
        };
        Ok(Self {
            setting: setting.key.clone(),
            line: line.to_owned(),
            program: program.clone(),
            args: args.to_vec(),
        })
    }

    /// The setting and its program. A first word that is no file may be an assignment, or a whole
    /// command in quotes, so only its start is shown.
    pub fn name(&self) -> String {
        let Self {
            setting, program, ..
        } = self;
        match program.find(|c: char| c == '=' || c.is_whitespace()) {
            Some(end) if !Path::new(program).exists() => {
                format!("{setting} {}...", &program[..end])
            }
            _ => format!("{setting} {program}"),
        }
    }

    /// The program, and then its arguments.
    pub(super) fn words(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.program).chain(&self.args)
    }

    pub fn shell_syntax(&self) -> ShellSyntax {
        ShellSyntax::of(&self.line)
    }

    /// Runs the command, and returns what it printed.
    pub fn output(&self, launch: Launch, interaction: Interaction) -> Result<SecretString> {
        let mut command = match launch {
            Launch::Direct => subprocess::direct(&self.program, &self.args),
            Launch::InShell => subprocess::in_shell(&self.line),
        };
        command.env(
            CALLERS_VARIABLE,
            subprocess::callers_of_helper(&interaction.host.env),
        );
        match subprocess::output(command, interaction.terminal, interaction.timeout) {
            Ok(bytes) => Ok(decode(&bytes).text.into()),
            Err(error) => Err(self.explain(error, interaction.timeout)),
        }
    }

    /// Runs the command as a `credential_process`, which the AWS CLI gives no shell.
    pub fn credentials(&self, interaction: Interaction) -> Result<Credentials> {
        self.run_for_credentials(interaction)
            .map_err(|error| self.note_missing_shell(error))
    }

    fn run_for_credentials(&self, interaction: Interaction) -> Result<Credentials> {
        let output = self.output(Launch::Direct, interaction)?;
        read_credentials(output.expose_secret())
            .map_err(|problem| self.error(Kind::Input, &problem))
    }

    /// Changes the remedy for a command that was written for a shell, where it would work by hand.
    fn note_missing_shell(&self, error: Error) -> Error {
        let remedy = if let Some(name) = words::assigned_variable(&self.program) {
            format!("There is no shell to set {name}, so write `env {name}=VALUE PROGRAM`")
        } else if self.shell_syntax() != ShellSyntax::None {
            "There is no shell: if the command needs one, write `sh -c 'COMMAND'`. \
             Otherwise run it by hand to see why"
                .to_owned()
        } else {
            return error;
        };
        Error { remedy, ..error }
    }

    /// Our own message holds no secret, and its exit code tells a refusal from a passing fault.
    fn own_failure(&self, error: &RunError) -> Option<Error> {
        let RunError::Failed { status, stderr } = error else {
            return None;
        };
        if !is_this_program(&program_name(&self.program)) {
            return None;
        }
        let kind = Kind::from_exit_code(status.code()?)?;
        let text = decode(stderr).text;
        let message = text.lines().last()?.strip_prefix("ekstoken: ")?;
        let (cause, remedy) = message.trim_end_matches('.').rsplit_once(". ")?;
        Some(kind.error(format!("{}: {cause}", self.name()), remedy))
    }

    fn explain(&self, error: RunError, timeout: Duration) -> Error {
        if let Some(failure) = self.own_failure(&error) {
            return failure;
        }
        let problem = match error {
            RunError::NotStarted(error) => format!("could not be started: {error}"),
            RunError::TooMuchOutput => {
                format!("printed more than the limit of {} MiB", MAX_OUTPUT / MIB)
            }
            RunError::Failed { status, stderr } => match summary(&decode(&stderr).text) {
                Some(line) => format!("failed ({status}): {line}"),
                None => format!("failed ({status})"),
            },
            RunError::TimedOut => {
                let problem = format!("timed out after {} s", timeout.as_secs());
                return self.error(Kind::Unreachable, &problem);
            }
        };
        self.error(Kind::NoCredentials, &problem)
    }

    fn error(&self, kind: Kind, problem: &str) -> Error {
        kind.error(
            format!("{} {problem}", self.name()),
            "Run that command by hand to see why",
        )
    }
}

/// Reads a `credential_process`'s output. An error says what the program did wrong.
fn read_credentials(output: &str) -> Result<Credentials, String> {
    let json: Value = serde_json::from_str(output).map_err(|_| "did not print JSON")?;
    if json["Version"].as_f64() != Some(1.0) {
        return Err("did not print \"Version\": 1".to_owned());
    }
    let expires = match &json["Expiration"] {
        Value::Null => None,
        value => Some(parse_json_time(value).ok_or("printed an Expiration that is not a time")?),
    };
    Ok(Credentials::new(
        required_field(&json, "AccessKeyId")?,
        required_field(&json, "SecretAccessKey")?,
        json["SessionToken"].as_str(),
        expires,
    ))
}

fn required_field<'a>(json: &'a Value, key: &str) -> Result<&'a str, String> {
    match json[key].as_str() {
        Some(text) if !text.trim().is_empty() => Ok(text),
        _ => Err(format!("printed no {key}")),
    }
}

/// A longer word could be a key.
const FILTER: Filter = Filter {
    secrets: &[],
    longest_word: Some(15),
};
const MAX_LINE_LENGTH: usize = 300;

/// The last line of a program's stderr. If an earlier line has the only URL, which is likely to be
/// where to sign in, that line comes first.
pub fn summary(stderr: &str) -> Option<String> {
    let mut lines = stderr.lines();
    let last = lines.rfind(|line| !line.trim().is_empty())?;
    if url_start(last).is_none()
        && let Some(earlier) = lines.rfind(|line| url_start(line).is_some())
    {
        return Some(format!("{} ... {}", mask_line(earlier), mask_line(last)));
    }
    Some(mask_line(last))
}

fn mask_line(line: &str) -> String {
    shortened(&FILTER.apply(line), MAX_LINE_LENGTH).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_summary_keeps_its_words_and_urls_and_loses_its_keys() {
        for (stderr, shown) in [
            (
                "first\nlocked for key=wJalrXUtnFEMI/K7MDENG\n\n",
                "locked for [hidden]",
            ),
            (
                "open https://a.test/device?code=hush now",
                "open https://a.test/device now",
            ),
            (
                "url=\"https://me:hush@a.test:8/b#token=hush\"",
                "https://a.test:8/b",
            ),
            ("https://me:hush/hush@a.test/b", "[hidden]"),
            (
                "https://a.test/wJalrXUtnFEMIK7MDENG/b",
                "https://a.test/[hidden]/b",
            ),
            (
                "https://a.test/device-authorization",
                "https://a.test/device-authorization",
            ),
            (
                "see\n <http://a.test/b?c>\nthen retry",
                "http://a.test/b ... then retry",
            ),
        ] {
            assert_eq!(summary(stderr).unwrap(), shown);
        }
    }
}
