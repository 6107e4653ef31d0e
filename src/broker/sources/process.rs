//! Running the user's helper programs: `credential_process` and `mfa_process`.

use std::io::Read;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use secrecy::{ExposeSecret, SecretString};

use crate::aws::Setting;
use crate::aws::credentials::Credentials;
use crate::base::error::{Error, Kind, Result};
use crate::base::text::{decode, parse_time, shortened};
use crate::os::files::MIB;
use crate::os::subprocess::Terminal;

/// Whether a helper program or a prompt can reach a person, and how long it may take.
#[derive(Clone, Copy)]
pub struct Interaction {
    pub terminal: Terminal,
    pub timeout: Duration,
}

/// Split into words, and run with no shell. Messages name only the program: arguments may hold secrets.
#[derive(Clone)]
pub struct HelperCommand {
    setting: String,
    program: String,
    args: Vec<String>,
}

impl HelperCommand {
    pub fn parse(setting: &Setting) -> Result<Self> {
        let mut words = split(setting.multiline_text()?, cfg!(windows))
            .ok_or_else(|| setting.error("a quote is not closed"))?
            .into_iter();
        let program = words.next().ok_or_else(|| setting.error("it is empty"))?;
        Ok(Self {
            setting: setting.key.clone(),
            program,
            args: words.collect(),
        })
    }

    pub fn name(&self) -> String {
        format!("{} {}", self.setting, self.program)
    }

    pub fn failure(&self, problem: &str) -> Error {
        Kind::NoCredentials.error(
            format!("{} {problem}", self.name()),
            "Run that command by hand to see why",
        )
    }

    /// What the program prints. It gets the terminal when there is one, and never a piped stdin.
    pub fn output(&self, interaction: Interaction) -> Result<SecretString> {
        let limit = interaction.timeout;
        let end = Instant::now() + limit;
        let (stdin, stderr) = if interaction.terminal == Terminal::Available {
            (Stdio::inherit(), Stdio::inherit())
        } else {
            (Stdio::null(), Stdio::piped())
        };
        let started = Command::new(&self.program)
            .args(&self.args)
            .stdin(stdin)
            .stdout(Stdio::piped())
            .stderr(stderr)
            .spawn();
        let mut child =
            started.map_err(|error| self.failure(&format!("could not be started: {error}")))?;
        let (stdout, stderr) = (collect(child.stdout.take()), collect(child.stderr.take()));
        let printed = stdout.recv_timeout(limit).ok();
        let too_long = printed
            .as_ref()
            .is_some_and(|bytes| bytes.len() as u64 > MIB);
        let mut pause = Duration::from_micros(100);
        let status = loop {
            match child.try_wait() {
                Ok(None) if !too_long && Instant::now() < end => std::thread::sleep(pause),
                finished => break finished.ok().flatten(),
            }
            pause = (pause * 2).min(Duration::from_millis(20));
        };
        drop(child.kill().and_then(|()| child.wait()));
        match (printed, status) {
            _ if too_long => Err(self.failure("printed more than the limit of 1 MiB")),
            (Some(bytes), Some(status)) if status.success() => Ok(decode(bytes).into()),
            (_, Some(status)) if !status.success() => {
                let said = stderr
                    .recv_timeout(Duration::from_millis(200))
                    .ok()
                    .and_then(|bytes| last_words(&decode(bytes)));
                Err(self.failure(&format!(
                    "failed ({status}){}",
                    said.map(|words| format!(": {words}")).unwrap_or_default()
                )))
            }
            _ => Err(Error {
                kind: Kind::Unreachable,
                ..self.failure(&format!("timed out after {} s", limit.as_secs()))
            }),
        }
    }

    pub fn credentials(&self, interaction: Interaction) -> Result<Credentials> {
        let invalid = |problem: &str| Error {
            kind: Kind::Input,
            ..self.failure(problem)
        };
        let output = self.output(interaction)?;
        let json: serde_json::Value = serde_json::from_str(output.expose_secret())
            .map_err(|_| invalid("did not print JSON"))?;
        if json["Version"].as_f64() != Some(1.0) {
            return Err(invalid("did not print \"Version\": 1"));
        }
        let required = |key: &str| {
            json[key]
                .as_str()
                .filter(|text| !text.is_empty())
                .ok_or_else(|| invalid(&format!("printed no {key}")))
        };
        let expires = match &json["Expiration"] {
            serde_json::Value::Null => None,
            time => Some(
                parse_time(time.to_string().trim_matches('"'))
                    .ok_or_else(|| invalid("printed an Expiration that is not a time"))?,
            ),
        };
        Ok(Credentials::new(
            required("AccessKeyId")?,
            required("SecretAccessKey")?,
            json["SessionToken"].as_str(),
            expires,
        ))
    }
}

fn collect(stream: Option<impl Read + Send + 'static>) -> Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::channel();
    if let Some(mut stream) = stream {
        std::thread::spawn(move || {
            let mut bytes = Vec::new();
            drop(stream.by_ref().take(MIB + 1).read_to_end(&mut bytes));
            drop(sender.send(bytes));
            // A full pipe would stop the program.
            std::io::copy(&mut stream, &mut std::io::sink())
        });
    }
    receiver
}

/// The last line of a program's complaints, without the long words, any of which could be a key.
fn last_words(stderr: &str) -> Option<String> {
    let line = stderr.lines().rfind(|line| !line.trim().is_empty())?;
    let words: Vec<&str> = line
        .split_whitespace()
        .map(|word| if word.len() < 16 { word } else { "[hidden]" })
        .collect();
    Some(shortened(&words.join(" "), 200).into_owned())
}

/// Words as the AWS CLI finds them: `#` starts no comment, and on Windows only `"` quotes and `\` is a separator.
fn split(line: &str, windows: bool) -> Option<Vec<String>> {
    const HASH: &str = "\u{e000}";
    let line = line.replace('#', HASH);
    let line = if windows {
        line.replace('\\', "\\\\")
            .replace("\\\\\"", "\\\"")
            .replace('\'', "\u{e001}")
    } else {
        line
    };
    Some(
        shlex::split(&line)?
            .iter()
            .map(|word| word.replace(HASH, "#").replace('\u{e001}', "'"))
            .collect(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_split_with_no_shell() {
        assert_eq!(
            split("'my tool' #1 $HOME a\\ b;c", false).unwrap(),
            ["my tool", "#1", "$HOME", "a b;c"]
        );
        assert_eq!(
            split(r#""C:\Program Files\a.exe" C:\it's \"q"#, true).unwrap(),
            [r"C:\Program Files\a.exe", r"C:\it's", "\"q"]
        );
        assert_eq!(split("a 'b", false), None);
    }

    #[test]
    fn a_complaint_keeps_its_words_and_loses_its_keys() {
        assert_eq!(
            last_words("first\nvault locked for key=wJalrXUtnFEMI/K7MDENG\n\n").unwrap(),
            "vault locked for [hidden]"
        );
    }
}
