//! The user's helper programs: `credential_process` and `mfa_process`.

use std::time::Duration;

use chrono::{DateTime, Utc};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

use crate::aws::Setting;
use crate::aws::credentials::Credentials;
use crate::base::error::{Error, Kind, Result};
use crate::base::text::{decode, shortened};
use crate::base::time::parse_time;
use crate::os::files::MIB;
use crate::os::subprocess::{self, MAX_OUTPUT, RunError, Terminal};

/// A word of this many bytes in a program's stderr could be a key.
const MIN_SECRET_LENGTH: usize = 16;

/// Whether a helper program or a prompt can reach a person, and how long it may take.
#[derive(Clone, Copy)]
pub struct Interaction {
    pub terminal: Terminal,
    pub timeout: Duration,
}

/// A command from a profile. Messages name only its program, because arguments may hold secrets.
pub struct HelperCommand {
    /// The key of the setting that holds the command.
    setting: String,
    program: String,
    args: Vec<String>,
}

impl HelperCommand {
    pub fn parse(setting: &Setting) -> Result<Self> {
        let line = setting.multiline_text()?;
        let words = if cfg!(windows) {
            split_windows(line)
        } else {
            split_posix(line)
        };
        let words = words.ok_or_else(|| setting.error("a quote is not closed"))?;
        let Some((program, args)) = words.split_first() else {
            return Err(setting.error("it is empty"));
        };
        Ok(Self {
            setting: setting.key.clone(),
            program: program.clone(),
            args: args.to_vec(),
        })
    }

    pub fn name(&self) -> String {
        format!("{} {}", self.setting, self.program)
    }

    /// Runs the command, and returns what it printed.
    pub fn output(&self, interaction: Interaction) -> Result<SecretString> {
        let Interaction { terminal, timeout } = interaction;
        match subprocess::output(&self.program, &self.args, terminal, timeout) {
            Ok(bytes) => Ok(decode(bytes).into()),
            Err(error) => Err(self.explain(error, timeout)),
        }
    }

    /// Runs the command as a `credential_process`.
    pub fn credentials(&self, interaction: Interaction) -> Result<Credentials> {
        let output = self.output(interaction)?;
        read_credentials(output.expose_secret())
            .map_err(|problem| self.error(Kind::Input, &problem))
    }

    fn explain(&self, error: RunError, timeout: Duration) -> Error {
        let problem = match error {
            RunError::NotStarted(error) => format!("could not be started: {error}"),
            RunError::TooMuchOutput => {
                format!("printed more than the limit of {} MiB", MAX_OUTPUT / MIB)
            }
            RunError::Failed { status, stderr } => match masked_last_line(&decode(stderr)) {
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
fn read_credentials(output: &str) -> std::result::Result<Credentials, String> {
    let json: Value = serde_json::from_str(output).map_err(|_| "did not print JSON")?;
    if json["Version"].as_f64() != Some(1.0) {
        return Err("did not print \"Version\": 1".to_owned());
    }
    let expires = match &json["Expiration"] {
        Value::Null => None,
        value => Some(read_time(value).ok_or("printed an Expiration that is not a time")?),
    };
    Ok(Credentials::new(
        required_field(&json, "AccessKeyId")?,
        required_field(&json, "SecretAccessKey")?,
        json["SessionToken"].as_str(),
        expires,
    ))
}

/// A time that is given as a string, or as a number of seconds.
fn read_time(value: &Value) -> Option<DateTime<Utc>> {
    parse_time(value.to_string().trim_matches('"'))
}

fn required_field<'a>(json: &'a Value, key: &str) -> std::result::Result<&'a str, String> {
    match json[key].as_str() {
        Some(text) if !text.is_empty() => Ok(text),
        _ => Err(format!("printed no {key}")),
    }
}

/// The last line of a program's stderr, with every word hidden that is long enough to be a key.
fn masked_last_line(stderr: &str) -> Option<String> {
    let line = stderr.lines().rfind(|line| !line.trim().is_empty())?;
    let mut words: Vec<&str> = line.split_whitespace().collect();
    for word in &mut words {
        if word.len() >= MIN_SECRET_LENGTH {
            *word = "[hidden]";
        }
    }
    Some(shortened(&words.join(" "), 200).into_owned())
}

// Private-use characters, which stand in for those that shlex must not treat as special.
const HIDDEN_HASH: &str = "\u{e000}";
const HIDDEN_APOSTROPHE: &str = "\u{e001}";

/// Splits a command as the AWS CLI does on Unix: like a shell, except that `#` starts no comment.
fn split_posix(line: &str) -> Option<Vec<String>> {
    let mut words = shlex::split(&line.replace('#', HIDDEN_HASH))?;
    for word in &mut words {
        *word = word.replace(HIDDEN_HASH, "#");
    }
    Some(words)
}

/// Splits a command as the AWS CLI does on Windows: only `"` quotes, and `\` escapes only `"`.
fn split_windows(line: &str) -> Option<Vec<String>> {
    let line = line
        .replace('\\', r"\\")
        .replace(r#"\\""#, r#"\""#)
        .replace('\'', HIDDEN_APOSTROPHE);
    let mut words = split_posix(&line)?;
    for word in &mut words {
        *word = word.replace(HIDDEN_APOSTROPHE, "'");
    }
    Some(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_split_with_no_shell() {
        assert_eq!(
            split_posix("'my tool' #1 $HOME a\\ b;c").unwrap(),
            ["my tool", "#1", "$HOME", "a b;c"]
        );
        assert_eq!(
            split_windows(r#""C:\Program Files\a.exe" C:\it's \"q"#).unwrap(),
            [r"C:\Program Files\a.exe", r"C:\it's", "\"q"]
        );
        assert_eq!(split_posix("a 'b"), None);
    }

    #[test]
    fn a_complaint_keeps_its_words_and_loses_its_keys() {
        assert_eq!(
            masked_last_line("first\nvault locked for key=wJalrXUtnFEMI/K7MDENG\n\n").unwrap(),
            "vault locked for [hidden]"
        );
    }
}
