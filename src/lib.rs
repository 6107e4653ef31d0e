//! Fast Amazon EKS tokens that refuse a plan role inside an apply.
//!
//! The command line is the interface. This library exists for the binary, and exports only [`run`].

mod aws;
mod base;
mod broker;
mod cli;
mod doctor;
mod guard;
mod http;
mod kube;
mod os;
mod session;
mod terraform;
mod token;

use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;

use self::base::error::{Error, Kind, Result};
use self::cli::args::Parsed;
use self::cli::failure::report_failure;
use self::cli::last_failure::LastFailure;
use self::os::host::Host;
use self::terraform::provider::Provider;

/// Runs ekstoken with this process's arguments, environment and standard streams.
pub fn run() -> ExitCode {
    std::panic::set_hook(Box::new(on_panic));
    let host = Host::of_process();
    let args: Vec<OsString> = os::env::arguments();
    let parsed = cli::args::parse(args.clone());
    let is_for_token = match &parsed {
        Ok(Parsed::Command(command)) => command.token_options().is_some(),
        Ok(Parsed::Text(_)) => false,
        Err(_) => {
            host.exec.is_some() || args.iter().any(|arg| arg == "token" || arg == "get-token")
        }
    };
    match parsed.and_then(|parsed| execute(&parsed, is_for_token, &host)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            if is_for_token {
                LastFailure::save(&error, &host);
            }
            ExitCode::from(report_failure(
                &error,
                &host,
                cli::args::has_empty_cluster_name(&args),
            ))
        }
    }
}

fn execute(parsed: &Parsed, is_for_token: bool, host: &Host) -> Result<()> {
    // Any other output would be a credential failure to the provider, and must be handled as one.
    if !is_for_token && Provider::of(host).is_some() {
        return Err(Kind::Usage.error(
            "a Terraform provider can use only the `token` command",
            "Start the exec args with `token`",
        ));
    }
    let mut out = anstream::stdout().lock();
    match parsed {
        Parsed::Command(command) => cli::commands::run(command, host, &mut out)?,
        Parsed::Text(text) => out.write_all(text.as_bytes())?,
    }
    Ok(out.flush()?)
}

/// A crash is a credential failure like any other. Its message is left out, since it may quote a secret.
fn on_panic(panic: &std::panic::PanicHookInfo) {
    let place = panic
        .location()
        .map(ToString::to_string)
        .unwrap_or_default();
    std::process::exit(
        report_failure(
            &Error::internal(format!("panic at {place}")),
            &Host::of_process(),
            false,
        )
        .into(),
    )
}

/// The settings of every property test.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}
