//! The audit log: one line of JSON for each decision. Its fields are a public contract.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::time::Duration;

use chrono::{DateTime, SubsecRound, Utc};
use ekstoken_base::error::Error;
use ekstoken_base::iam::Identity;
use ekstoken_base::names::ClusterName;
use ekstoken_base::os::host::Host;
use ekstoken_base::os::lock::FileLock;
use ekstoken_base::os::terminal::{self, warn};
use ekstoken_base::redact::redacted_json;
use ekstoken_broker::{Permit, Request, ResolvedCredentials, Resolver, Steps};
use ekstoken_guard::{Job, Phase, Signal, Verdict};
use ekstoken_helm::tell_terraform;
use same_file::Handle;
use serde::Serialize;

const VARIABLE: &str = "EKSTOKEN_AUDIT_LOG";
const FORMAT_VERSION: u32 = 1;
const LOCK_WAIT: Duration = Duration::from_secs(1);

/// The commands that hand out access.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum AuditedCommand {
    Token,
    Credentials,
}

/// What there is to say about access that was given.
pub struct IssuedAccess {
    /// It is looked up only for the log.
    signer: Option<Identity>,
    /// The refusal that the guard held back, because it only warns.
    would_refuse: Option<Error>,
}

#[derive(Serialize)]
struct AuditLine<'a> {
    version: u32,
    time: DateTime<Utc>,
    command: AuditedCommand,
    cluster: Option<&'a ClusterName>,
    signer: Option<String>,
    undeclared_signer: bool,
    phase: Option<Phase>,
    evidence: Vec<Signal>,
    verdict: Verdict,
    reason: Option<String>,
    folder: String,
}

impl IssuedAccess {
    pub fn new(permit: &Permit, steps: &Steps) -> Self {
        let session = permit.session();
        let broker = session.broker();
        let mut signer = permit.identity().cloned();
        if signer.is_none() && !session.guard().job().setting(VARIABLE).is_empty() {
            // The log never costs the token, so a failed look-up only leaves the signer out.
            let mut credentials = ResolvedCredentials::from(permit.credentials().clone());
            signer = Resolver::new(broker).identify(&mut credentials).ok();
        }
        Self {
            signer,
            would_refuse: session.withheld_refusal(permit, steps),
        }
    }
}

/// Says so if the guard held back a refusal, and appends the decision to the log if there is one.
pub fn record(
    command: AuditedCommand,
    request: &Request,
    outcome: Result<&IssuedAccess, &Error>,
    host: &Host,
) {
    if let Ok(grant) = outcome
        && let Some(refusal) = &grant.would_refuse
    {
        warn_visibly(
            &format!("allowed only because EKSTOKEN_GUARD=warn; otherwise {refusal}"),
            host,
        );
    }
    // A module can add a log, but the job's own is written too.
    let settings = Job::of(host).setting(VARIABLE);
    for path in settings.iter().filter_map(|env| env.path(VARIABLE)) {
        if let Err(error) = append(&path, &line(command, request, outcome, host)) {
            let path = path.display();
            warn_visibly(
                &format!("cannot write the audit log {path}: {error}. Check {VARIABLE}."),
                host,
            );
        }
    }
}

fn warn_visibly(message: &str, host: &Host) {
    warn(message);
    tell_terraform(message, host);
}

fn line<'a>(
    command: AuditedCommand,
    request: &'a Request,
    outcome: Result<&IssuedAccess, &Error>,
    host: &Host,
) -> AuditLine<'a> {
    let folder = std::env::current_dir().unwrap_or_default();
    let mut line = AuditLine {
        version: FORMAT_VERSION,
        time: host.clock.now().trunc_subsecs(0),
        command,
        cluster: request.cluster.as_ref(),
        signer: None,
        undeclared_signer: false,
        phase: None,
        evidence: Vec::new(),
        verdict: Verdict::of(outcome.map(|grant| grant.would_refuse.as_ref())),
        reason: None,
        folder: folder.to_string_lossy().into_owned(),
    };
    match outcome {
        Ok(grant) => {
            line.signer = grant.signer.as_ref().map(Identity::canonical_arn);
            line.reason = grant.would_refuse.as_ref().map(Error::to_string);
        }
        Err(error) => {
            line.signer = error.refused_identity.as_deref().map(str::to_owned);
            line.reason = Some(error.to_string());
        }
    }
    // There is no guard if one of its variables is invalid, and the reason then says so.
    if let Ok(guard) = request.guard(host) {
        line.phase = Some(guard.phase());
        line.evidence = guard.evidence().signals().to_vec();
        if let Ok(IssuedAccess {
            signer: Some(signer),
            ..
        }) = outcome
        {
            line.undeclared_signer = guard.is_undeclared_planner(signer);
        }
    }
    line
}

/// One write to a file that is open for appending, so that parallel writers never interleave.
fn append(path: &Path, line: &AuditLine) -> io::Result<()> {
    let mut text = format!("{}\n", redacted_json(line)?);
    let mut options = File::options();
    options.append(true).create(true);
    #[cfg(unix)]
    {
        use std::os::unix::fs::OpenOptionsExt;

        // Without NONBLOCK, a named pipe that nobody reads would hold up the token for ever.
        options.mode(0o600);
        options.custom_flags(rustix::fs::OFlags::NONBLOCK.bits().cast_signed());
    }
    let mut log = Handle::from_file(options.open(path)?)?;
    // Stdout belongs to the reply.
    if Handle::stdout().is_ok_and(|stdout| stdout == log) {
        return terminal::write_to_stderr(&text);
    }
    // The lock keeps another writer's unfinished line from being taken for a torn one.
    let mut _lock: Option<FileLock> = None;
    if path.is_file() {
        _lock = FileLock::beside(path, LOCK_WAIT);
        if ends_in_torn_line(path).unwrap_or(false) {
            text.insert(0, '\n');
        }
    }
    log.as_file_mut().write_all(text.as_bytes())
}

/// A full disk cuts a line short.
fn ends_in_torn_line(path: &Path) -> io::Result<bool> {
    let mut file = File::open(path)?;
    let mut last = [0];
    file.seek(SeekFrom::End(-1))?;
    file.read_exact(&mut last)?;
    Ok(last != *b"\n")
}
