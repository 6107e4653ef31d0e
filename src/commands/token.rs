//! `token` and `eks get-token`.

use std::io::Write;

use chrono::{DateTime, TimeDelta, Utc};
use clap::ValueEnum;
use ekstoken_args::{Dialect, Options, OutputFormat};
use ekstoken_base::error::{Kind, Result};
use ekstoken_base::names::ClusterName;
use ekstoken_base::os::host::Host;
use ekstoken_base::os::process::Process;
use ekstoken_base::os::terminal::{self, warn};
use ekstoken_base::token::SAFE_MAX_BYTES;
use ekstoken_broker::{Request, Session, SignedToken, Traced};
use ekstoken_doctor::Candidate;
use ekstoken_guard::{CallHistory, Job, Provider, ProviderCall};
use same_file::Handle;

use crate::audit::{self, AuditedCommand, IssuedAccess};
use crate::exec_credential::{Reply, ReplyFormat};
use crate::{failure, notices, renewal};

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

pub fn run(options: &Options, dialect: Dialect, host: &Host, out: &mut dyn Write) -> Result<()> {
    if !options.output.debug && is_stderr_read_as_reply(host) {
        terminal::mute();
    }
    let request = notices::checked_request(options, dialect, &Job::of(host))?;
    let helm = Provider::of(host).filter(Provider::drops_releases);
    let history = helm.map(|provider| CallHistory::of(&provider, host));
    let call = history.as_ref().map(CallHistory::this_call);
    let sign = || sign(&request, options, dialect, call, host);
    let outcome = match call {
        Some(ProviderCall::Renewal | ProviderCall::PerhapsAfterRejection) => {
            renewal::with_retries(sign)
        }
        _ => sign(),
    };
    let grant = outcome.as_ref().map(|issued| &issued.grant);
    audit::record(AuditedCommand::Token, &request, grant, host);
    let issued = outcome?;
    if let Some(history) = history {
        history.record(issued.used_until(host));
    }
    failure::claim_outcome();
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

fn sign(
    request: &Request,
    options: &Options,
    dialect: Dialect,
    call: Option<ProviderCall>,
    host: &Host,
) -> Result<IssuedToken> {
    let cluster = request.required_cluster()?;
    let session = Session::open(request, host)?;
    let reply = choose_reply(options, dialect, &session)?;
    if !reply.is_credential() && Provider::as_parent(host).is_some() {
        return Err(Kind::Usage.error(
            "a Terraform provider can read only a whole ExecCredential",
            "Drop --query, --token-only and --output from the exec args",
        ));
    }

    let sign_once = || sign_once(&session, cluster, options);
    let candidate = ekstoken_doctor::verify(&session, cluster, call, sign_once)?;
    write_warnings(&session, &candidate, host);
    Ok(IssuedToken {
        reply,
        grant: IssuedAccess::new(&session, &candidate.permit, &candidate.steps),
        signed: candidate.signed,
    })
}

/// Gets credentials and the guard's permit for them, and signs a token.
fn sign_once(session: &Session, cluster: &ClusterName, options: &Options) -> Result<Candidate> {
    let Traced { result, steps } = session.permit_with_auto_login();
    if options.output.debug {
        notices::show_steps(&steps);
    }
    let permit = result?;
    let signed = session.mint(&permit, cluster)?;
    Ok(Candidate {
        signed,
        permit,
        steps,
    })
}

fn choose_reply(options: &Options, dialect: Dialect, session: &Session) -> Result<Reply> {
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

fn write_warnings(session: &Session, candidate: &Candidate, host: &Host) {
    let size = candidate.signed.token.expose().len();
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
    notices::warn_about_session(session, &candidate.steps);
}
