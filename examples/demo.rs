//! A plan, a refused apply and a real one, against a simulated AWS: `cargo run --example demo`.
#![expect(clippy::disallowed_methods, reason = "this is a program of its own")]

#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../tests/simulator/mod.rs"]
mod simulator;

use std::error::Error;
use std::io::Write;
use std::process::{Command, ExitCode};

use simulator::Simulator;

const ARGS: [&str; 5] = ["token", "--cluster-name", "prod", "--plan-role", "ci-plan"];

fn main() -> Result<ExitCode, Box<dyn Error>> {
    // Cargo does not build the binary for an example, so this program starts itself to be ekstoken.
    if std::env::args().nth(1).is_some() {
        return Ok(ekstoken::run());
    }
    let (aws, home, mut out) = (Simulator::start(), tempfile::tempdir()?, std::io::stdout());
    for (story, role, phase, exit_code) in [
        ("The plan job runs as the plan role", "ci-plan", "plan", 0),
        (
            "The apply job was left with the plan role",
            "ci-plan",
            "apply",
            10,
        ),
        (
            "The apply job runs as the apply role",
            "ci-apply",
            "apply",
            0,
        ),
    ] {
        let keys = aws.session(role);
        let output = (Command::new(std::env::current_exe()?)
            .args(ARGS)
            .env_clear())
        .envs(std::env::var_os("SystemRoot").map(|folder| ("SystemRoot", folder)))
        .envs([("HOME", home.path()), ("USERPROFILE", home.path())])
        .envs([
            ("AWS_ACCESS_KEY_ID", keys.id),
            ("AWS_SECRET_ACCESS_KEY", keys.secret),
        ])
        .envs(keys.token.map(|token| ("AWS_SESSION_TOKEN", token)))
        .envs([
            ("AWS_REGION", "eu-west-1"),
            ("AWS_ENDPOINT_URL", &aws.url),
            ("AWS_EC2_METADATA_DISABLED", "true"),
        ])
        .envs([("EKSTOKEN_CACHE", "none"), ("EKSTOKEN_PHASE", phase)])
        .output()?;

        writeln!(
            out,
            "# {story}\n$ EKSTOKEN_PHASE={phase} ekstoken {}",
            ARGS.join(" ")
        )?;
        let reply: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
        if let Some(token) = reply["status"]["token"].as_str() {
            writeln!(
                out,
                "{}... ({} bytes), which the cluster reads as {}",
                &token[..24],
                token.len(),
                aws.verify(token, "prod")?
            )?;
        }
        writeln!(
            out,
            "{}({})\n",
            String::from_utf8_lossy(&output.stderr),
            output.status
        )?;
        if output.status.code() != Some(exit_code) {
            return Err(format!("expected exit code {exit_code}").into());
        }
    }
    writeln!(
        out,
        "Under Terraform or OpenTofu there is no variable to set: the phase is read from their \
         command line."
    )?;
    Ok(ExitCode::SUCCESS)
}
