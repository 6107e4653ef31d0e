//! `token` and `eks get-token`.

use std::io::Write;

use clap::ValueEnum;

use crate::base::error::{Kind, Result};
use crate::cli::args::{Dialect, Options, OutputFormat};
use crate::cli::failure::warn;
use crate::cli::request::Request;
use crate::kube::exec_credential::{Reply, ReplyFormat};
use crate::os::host::Host;
use crate::session::Session;
use crate::terraform::provider::Provider;

pub fn run(options: &Options, dialect: Dialect, host: &Host, out: &mut dyn Write) -> Result<()> {
    let request = Request::new(options, dialect, &host.env)?;
    let cluster = request.required_cluster()?;
    let session = Session::open(&request, host)?;
    let reply = reply(options, dialect, &session)?;
    if !reply.is_credential() && Provider::of(host).is_some() {
        return Err(Kind::Usage.error(
            "a Terraform provider can read only a whole ExecCredential",
            "Drop --query, --token-only and --output from the exec args",
        ));
    }

    let permit = session.permit(&session.relevant_evidence());
    if options.output.debug {
        permit
            .steps
            .iter()
            .for_each(|step| warn(&format!("debug: {step}")));
    }
    let minted = session.mint(&permit.result?, cluster)?;

    if host.exec.is_some_and(|exec| exec.version.is_none()) {
        warn("KUBERNETES_EXEC_INFO names no known version, so the reply is v1beta1.");
    }
    if let Some(skew) = session.broker.aws().skew() {
        warn(&format!(
            "{skew}. The cluster may reject this token until the clock is corrected."
        ));
    }
    if let Some(error) = permit.steps.failed_renewal() {
        warn(&format!(
            "using cached credentials that expire soon, because {error}"
        ));
    }
    reply.write(&minted, host.api_version(), out)
}

fn reply(options: &Options, dialect: Dialect, session: &Session) -> Result<Reply> {
    if session.request.token_only {
        return Reply::new(Some("status.token"), ReplyFormat::Text);
    }
    // A client needs JSON whatever AWS's config says. A script that picks one field may count on that config.
    let configured = session
        .broker
        .settings()
        .text("AWS_DEFAULT_OUTPUT", "output")
        .filter(|_| dialect == Dialect::AwsCli && options.output.query.is_some());
    let format = options
        .output
        .format
        .or_else(|| OutputFormat::from_str(configured?, true).ok())
        .unwrap_or(OutputFormat::Json);
    let format = match format {
        OutputFormat::Json if dialect == Dialect::AwsCli => ReplyFormat::IndentedJson,
        OutputFormat::Json => ReplyFormat::CompactJson,
        OutputFormat::Text => ReplyFormat::Text,
        OutputFormat::Yaml => ReplyFormat::Yaml,
        OutputFormat::Off => ReplyFormat::Nothing,
    };
    Reply::new(options.output.query.as_deref(), format)
}
