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
use ekstoken_base::text::{digest_of, printable};
use secrecy::{ExposeSecret, SecretString};

use super::process::{HelperCommand, Interaction, Launch};
use super::words::ShellSyntax;
use crate::aws::Settings;

/// A device shows each code for this long.
const CODE_PERIOD: Duration = Duration::from_secs(30);

/// A code that STS has accepted, which it will not do again. The marker is named by a digest.
const USED: MarkerKind = MarkerKind {
    folder: "prompts",
    prefix: "ekstoken-used-code-v1-",
    lifetime: Duration::from_secs(90),
};

/// An MFA device, and the way to its codes.
pub struct Device<'a> {
    pub serial: &'a str,
    /// The program that gives a code, if a person is not to be asked for it.
    pub program: Option<&'a HelperCommand>,
    pub interaction: Interaction<'a>,
    pub settings: &'a Settings<'a>,
}

impl Device<'_> {
    /// Makes a call with a code that has not been used. `purpose` ends the question.
    pub fn with_code<T>(
        &self,
        purpose: &str,
        call: impl FnOnce(&SecretString) -> Result<T>,
    ) -> Result<T> {
        let code = self.find_code(purpose).map_err(|problem| {
            Kind::SignIn.error(
                format!("an MFA code for {} is needed, {problem}", self.serial),
                format!("Run `{}` in a terminal", self.settings.login_command()),
            )
        })?;
        let answer = call(&code)?;
        self.marker_of(&code).set();
        FailedPrompt::of_client(self.interaction.host).forget();
        Ok(answer)
    }

    fn find_code(&self, purpose: &str) -> MfaAnswer {
        if self.interaction.terminal == Terminal::Unavailable {
            return match self.program {
                Some(command) => self.unused_from_program(command),
                None => Err("and there is no terminal to ask on".to_owned()),
            };
        }
        let failed_prompt = FailedPrompt::of_client(self.interaction.host);
        if failed_prompt.is_recent() {
            return Err("and the prompt a moment ago gave no session".to_owned());
        }
        if let Some(command) = self.program {
            match self.unused_from_program(command) {
                Ok(code) => return Ok(code),
                Err(problem) => warn(&format!("an MFA code is needed, {problem}.")),
            }
        }
        let mut answer = self.ask_person(&format!("MFA code for {}, {purpose}: ", self.serial));
        while self.is_used(&answer) {
            answer = self.ask_person("That code has been used. Wait for the next one: ");
        }
        failed_prompt.record();
        answer
    }

    /// A program gives the same code until the period ends, so it is asked once more after that.
    fn unused_from_program(&self, command: &HelperCommand) -> MfaAnswer {
        let mut answer = ask_program(command, self.interaction);
        if self.is_used(&answer) {
            let now = self.interaction.host.clock.now().timestamp().unsigned_abs();
            let passed = Duration::from_secs(now % CODE_PERIOD.as_secs());
            std::thread::sleep((CODE_PERIOD - passed).min(self.interaction.timeout));
            answer = ask_program(command, self.interaction);
        }
        if self.is_used(&answer) {
            return Err(format!(
                "but {} gave one that has been used",
                command.name()
            ));
        }
        answer
    }

    fn ask_person(&self, question: &str) -> MfaAnswer {
        let limit = self.interaction.timeout;
        let answer = prompt(&printable(question), limit);
        six_digits(
            answer.ok_or_else(|| format!("and none was typed within {} s", limit.as_secs()))?,
        )
    }

    fn is_used(&self, answer: &MfaAnswer) -> bool {
        answer
            .as_ref()
            .is_ok_and(|code| self.marker_of(code).is_set())
    }

    fn marker_of(&self, code: &SecretString) -> Marker {
        let digest = digest_of([self.serial, code.expose_secret()]);
        Marker::named(&USED, &digest, self.interaction.host)
    }
}

/// An answer, or the end of the sentence that says why there is none.
type MfaAnswer = Result<SecretString, String>;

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
pub struct FailedPrompt(pub Option<Marker>);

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
