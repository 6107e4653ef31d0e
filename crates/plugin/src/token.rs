//! `token` and `eks get-token`.

use std::io::Write;

use chrono::{DateTime, TimeDelta, Utc};
use clap::ValueEnum;
use ekstoken_args::{Dialect, Options, OutputFormat};
use ekstoken_base::error::{Kind, Result};
use ekstoken_base::os::host::Host;
use ekstoken_base::os::process::Process;
use ekstoken_base::os::terminal::{self, warn};
use ekstoken_base::token::SAFE_MAX_BYTES;
use ekstoken_broker::{Session, SignedToken, Steps, Traced};
use ekstoken_guard::Job;
use ekstoken_helm::{Check, Provider, Setback};
use same_file::Handle;

use crate::audit::{self, AuditedCommand, IssuedAccess};
use crate::exec_credential::{Reply, ReplyFormat};
use crate::{failure, notices, recent_outage};

struct IssuedToken {
    signed: SignedToken,
    reply: Reply,
    grant: IssuedAccess,
}

impl IssuedToken {
    /// Until when the client is sure to keep the token. A wrapper that takes the bare token writes
    /// an expiry of its own.
    fn used_until(&self, host: &Host) -> DateTime<Utc> {
        if self.reply.is_credential() {
            return self.signed.expires;
        }
        self.signed
            .expires
            .min(host.clock.now() + TimeDelta::minutes(1))
    }
}

/// Prints a token, if the guard permits one and the check finds nothing against it.
pub fn token(options: &Options, dialect: Dialect, host: &Host, out: &mut dyn Write) -> Result<()> {
    if !options.output.debug && is_stderr_read_as_reply(host) {
        terminal::mute();
    }
    let request = notices::checked_request(options, dialect, &Job::of(host))?;

    let mut check = Check::new(&request, host);
    let attempt = |check: &mut Check| {
        request.required_cluster()?;
        let session = Session::open(&request, host)?;
        let reply = choose_reply(options, dialect, &session)?;

        let Traced { result, steps } = session.with_auto_login(|| session.permit());
        if options.output.debug {
            notices::show_steps(&steps);
        }
        let permit = result?;

        let signed = check.token(&permit, &steps)?;
        write_warnings(&signed, &session, &steps);
        let grant = IssuedAccess::new(&permit, &steps);
        Ok::<_, Setback>(IssuedToken {
            signed,
            reply,
            grant,
        })
    };
    let outcome = recent_outage::unless_just_failed(host, || check.repeating(attempt));

    let grant = outcome.as_ref().map(|issued| &issued.grant);
    audit::record(AuditedCommand::Token, &request, grant, host);

    let issued = outcome?;
    failure::claim_outcome();
    check.record(issued.used_until(host));
    issued.reply.write(&issued.signed, host.api_version(), out)
}

/// Some clients, such as fabric8, send no exec info and parse both streams as one.
fn is_stderr_read_as_reply(host: &Host) -> bool {
    host.exec.is_none()
        && !terminal::is_stderr_a_terminal()
        && matches!((Handle::stdout(), Handle::stderr()), (Ok(out), Ok(err)) if out == err)
}

/// A client's entry names a profile, and keys that its shell exports for another sign instead.
fn warn_of_shadowed_entry(session: &Session, host: &Host) {
    let Some(profile) = host.env.get("AWS_PROFILE") else {
        return;
    };
    if host.exec.is_none() || !terminal::is_stderr_a_terminal() || !session.is_profile_shadowed() {
        return;
    }
    let shell = host.client().and_then(Process::environment);
    if shell.is_none_or(|shell| shell.get("AWS_PROFILE") != Some(profile)) {
        warn(&format!(
            "exported keys sign in place of this context's profile {profile}."
        ));
    }
}

fn choose_reply(options: &Options, dialect: Dialect, session: &Session) -> Result<Reply> {
    let reply = requested_reply(options, dialect, session)?;
    if !reply.is_credential() && Provider::as_parent(session.broker().host()).is_some() {
        return Err(Kind::Usage.error(
            "a Terraform provider can read only a whole ExecCredential",
            "Drop --query, --token-only and --output from the exec args",
        ));
    }
    Ok(reply)
}

fn requested_reply(options: &Options, dialect: Dialect, session: &Session) -> Result<Reply> {
    if session.request().token_only {
        return Reply::new(Some("status.token"), ReplyFormat::Text);
    }
    let query = options.output.query.as_deref();
    let mut format = options.output.format;
    // A client needs JSON whatever AWS's config says. A script that picks one field may count on
    // that config.
    if format.is_none() && dialect == Dialect::AwsCli && query.is_some() {
        let configured = session.broker().settings().default_output();
        format = configured.and_then(|name| OutputFormat::from_str(name, true).ok());
    }
    let format = match format.unwrap_or(OutputFormat::Json) {
        OutputFormat::Json if dialect == Dialect::AwsCli => ReplyFormat::IndentedJson,
        OutputFormat::Json => ReplyFormat::CompactJson,
        OutputFormat::Text => ReplyFormat::Text,
        OutputFormat::Yaml => ReplyFormat::Yaml,
        OutputFormat::Off => ReplyFormat::Nothing,
    };
    Reply::new(query, format)
}

fn write_warnings(signed: &SignedToken, session: &Session, steps: &Steps) {
    let host = session.broker().host();
    let size = signed.token.expose().len();
    if size > SAFE_MAX_BYTES {
        warn(&format!(
            "this token has {size} bytes, and a cluster may reject one over {SAFE_MAX_BYTES}. \
             Session tags and policies lengthen it."
        ));
    }
    if host.exec.is_some_and(|exec| exec.version.is_none()) {
        warn("KUBERNETES_EXEC_INFO names no known version, so the reply is v1beta1.");
    }
    warn_of_shadowed_entry(session, host);
    notices::warn_about_session(session, steps);
}
