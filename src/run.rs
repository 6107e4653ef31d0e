//! One run, from the arguments to the exit code.

use std::io::{ErrorKind, Write};
use std::panic::PanicHookInfo;
use std::process::ExitCode;

use ekstoken_args::{CommandLine, OutputFormat};
use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::os::host::Host;
use ekstoken_base::os::{env, signals, terminal};
use ekstoken_guard::is_under_terraform;
use ekstoken_helm::{Provider, tell_terraform};
use ekstoken_plugin::{LastFailure, failure};

use crate::args::{self, Command, Parsed};
use crate::commands;
use crate::completion::Completion;
use crate::table;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    /// A client wants a token. It may hide our stderr, so a failure is saved for `whoami`.
    Token,
    /// An AWS SDK wants credentials. It may hide our stderr too.
    Credentials,
    Other,
}

/// Runs ekstoken with this process's arguments, environment and standard streams.
pub fn run() -> ExitCode {
    std::panic::set_hook(Box::new(on_panic));
    let host = Host::of_process();
    let mut args = env::arguments();
    if let Some(completion) = Completion::requested(&args, host) {
        // A message would land in the middle of the line that is being typed.
        let _ = completion.write(host, &mut terminal::stdout());
        return ExitCode::SUCCESS;
    }
    if args.is_empty() && is_run_by_hand(host) {
        args.push("-h".into());
    }
    let line = CommandLine::new(args);
    let parsed = refuse_client_with_no_arguments(&line, host).and_then(|()| args::parse(&line));
    let purpose = purpose(&parsed, &line, host);
    catch_signals(purpose, host);
    if purpose == Purpose::Token && host.exec.is_some() {
        terminal::spare_full_screen();
    }

    let prints_report = parsed.as_ref().is_ok_and(prints_report);
    let outcome = parsed.and_then(|parsed| execute(&parsed, purpose, host));
    failure::claim_outcome();
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if prints_report && is_already_shown(&error, host) => {
            ExitCode::from(error.exit_code())
        }
        Err(error) => {
            // Ctrl-C also ends a helper program, whose failure may get here first.
            let error = signals::received().map_or(error, interrupted);
            ExitCode::from(fail(&error, purpose, host))
        }
    }
}

/// Under Terraform there is another cause, which the parser explains.
fn refuse_client_with_no_arguments(line: &CommandLine, host: &Host) -> Result<()> {
    if !line.words.is_empty() || !line.rest.is_empty() || is_under_terraform(host) {
        return Ok(());
    }
    Err(Kind::Usage.error(
        "no arguments were given: the program that ran ekstoken passed none",
        "Give its exec entry `token --cluster-name NAME` as args; by hand, see `ekstoken --help`",
    ))
}

fn is_run_by_hand(host: &Host) -> bool {
    host.exec.is_none() && !host.is_under_provider() && terminal::is_stdout_a_terminal()
}

/// Whether the command prints what it finds, if it is one that looks for problems.
fn prints_report(parsed: &Parsed) -> bool {
    if let Parsed::Command(command) = parsed
        && let Command::Doctor(doctor) = &**command
    {
        return doctor.target.options.output.format != Some(OutputFormat::Off);
    }
    true
}

/// A finding's line only repeats the report, which is of use when the two go to different places.
fn is_already_shown(error: &Error, host: &Host) -> bool {
    error.kind == Kind::Finding && is_run_by_hand(host) && terminal::is_stderr_a_terminal()
}

fn purpose(parsed: &Result<Parsed>, line: &CommandLine, host: &Host) -> Purpose {
    let asks_for_token = line.token_dialect().is_some();
    match parsed {
        Ok(Parsed::Command(command)) => match **command {
            Command::Credentials(_) => Purpose::Credentials,
            _ if asks_for_token => Purpose::Token,
            _ => Purpose::Other,
        },
        Err(_) if host.exec.is_some() || asks_for_token => Purpose::Token,
        Ok(Parsed::Text(_)) | Err(_) => Purpose::Other,
    }
}

fn execute(parsed: &Parsed, purpose: Purpose, host: &Host) -> Result<()> {
    // Any other output would be a credential failure to the provider, and must be handled as one.
    if purpose != Purpose::Token && Provider::as_parent(host).is_some() {
        return Err(Kind::Usage.error(
            "a Terraform provider can use only the `token` command",
            "Start the exec args with `token`",
        ));
    }
    if purpose == Purpose::Other
        && let Some(width) = terminal::stdout_width()
    {
        table::wrap_reports_at(width);
    }
    let mut out = terminal::stdout();
    match parsed {
        Parsed::Command(command) => commands::run(command, host, &mut out)?,
        Parsed::Text(text) => return write_help(text, &mut out),
    }
    Ok(out.flush()?)
}

/// A reader such as `head` may leave before the end, which is no failure.
fn write_help(text: &str, out: &mut dyn Write) -> Result<()> {
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => Ok(written?),
    }
}

fn fail(error: &Error, purpose: Purpose, host: &Host) -> u8 {
    if purpose != Purpose::Other {
        LastFailure::save(error, host);
    }
    // The AWS provider reports only the exit code.
    if purpose == Purpose::Credentials {
        tell_terraform(&error.to_string(), host);
    }
    failure::report(error, host)
}

/// A provider survives Ctrl-C, so to it a plugin that dies of a signal is one more credential
/// failure. The provider is found now, because the signal may end a wrapper in between.
fn catch_signals(purpose: Purpose, host: &'static Host) {
    let Some(provider) = Provider::of(host) else {
        return;
    };
    if !provider.is_parent() && !provider.drops_releases() {
        return;
    }
    let installed = signals::on_termination(move |signal| {
        failure::claim_outcome();
        std::process::exit(fail(&interrupted(signal), purpose, host).into())
    });
    if let Err(error) = installed {
        terminal::warn(&format!("cannot catch signals: {error}."));
    }
}

fn interrupted(signal: &str) -> Error {
    Kind::Unreachable.error(
        format!("interrupted by {signal} before there was a token"),
        "Run the command again",
    )
}

/// A crash is a credential failure like any other. Its message is left out, since it may quote a
/// secret.
fn on_panic(panic: &PanicHookInfo) {
    let place = panic
        .location()
        .map(ToString::to_string)
        .unwrap_or_default();
    let error = Error::internal(format!("panic at {place}"));
    std::process::exit(failure::report(&error, Host::of_process()).into())
}
