//! `doctor`.

mod checks;
mod conclusion;

use std::io::Write;

use ekstoken_args::OutputFormat;
use ekstoken_base::error::{Kind, Result};
use ekstoken_base::os::host::Host;
use ekstoken_base::os::terminal::is_stdout_a_terminal;
use ekstoken_broker::{Request, Session};
use ekstoken_doctor::TargetCluster;
use ekstoken_entry::TokenCall;
use ekstoken_kubeconfig::{Context, search_path};

use super::target;
use crate::args::{Doctor, Target};
use crate::table::{Tone, write_json};

/// How much of the report a person gets.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Extent {
    Verdict,
    EveryCheck,
}

pub fn run(doctor: &Doctor, host: &Host, out: &mut dyn Write) -> Result<()> {
    let extent = if doctor.verbose || !is_stdout_a_terminal() {
        Extent::EveryCheck
    } else {
        Extent::Verdict
    };
    let mut args = doctor.target.clone();
    let names_cluster =
        args.options.cluster().is_some() || args.options.authenticator.config.is_some();
    let uses_current_context =
        args.context.is_none() && args.kubeconfig.is_none() && !names_cluster;
    if uses_current_context {
        args.context = Context::current_name(&search_path(None, &host.env))?;
    }
    target::with_request(&args, host, |request, context| {
        if uses_current_context && request.cluster.is_none() && context.is_none() {
            return Err(Kind::Usage.error(
                "no cluster is named, and there is no current context",
                "Add --cluster-name NAME or --context NAME",
            ));
        }
        diagnose(&args, extent, &request, context, host, out)
    })
}

fn diagnose(
    args: &Target,
    extent: Extent,
    request: &Request,
    context: Option<Context>,
    host: &Host,
    out: &mut dyn Write,
) -> Result<()> {
    let options = &args.options;
    let session = Session::open(request, host)?;

    // With another cluster named on the command line, a context only says who signs.
    let cluster_context = context
        .as_ref()
        .filter(|context| context.is_for(options.cluster()));
    let cluster = TargetCluster::new(
        request.required_cluster()?,
        cluster_context,
        options.identity.region.as_ref(),
    );
    let context_name = context.as_ref().map(|context| context.name.clone());
    let namespaces = namespaces(args, cluster_context);
    let report = ekstoken_doctor::diagnose(&session, &cluster, namespaces, context_name);

    match options.output.format {
        Some(OutputFormat::Json) => write_json(&report, out)?,
        Some(OutputFormat::Off) => {}
        _ => {
            let paths = search_path(args.kubeconfig.as_deref(), &host.env);
            let others = cluster_context.map(|context| context.others_for_cluster(&paths));
            let mut table = conclusion::table(&report, &others.unwrap_or_default());
            if extent == Extent::Verdict {
                table.field("", Tone::Plain.of("--verbose shows every check"));
            }
            table.write(out)?;
            if extent == Extent::EveryCheck {
                writeln!(out)?;
                checks::write(&report, out)?;
            }
        }
    }
    report.verdict()
}

/// The namespaces of `--namespace`, else the context's own, else those in its exec entry.
fn namespaces(args: &Target, context: Option<&Context>) -> Vec<String> {
    let mut flags = args.options.verify.namespace.clone();
    if flags.is_empty()
        && let Some(context) = context
    {
        if let Some(namespace) = &context.namespace {
            return vec![namespace.clone()];
        }
        if let Ok(call) = TokenCall::of(&context.exec) {
            flags = call.options.verify.namespace;
        }
    }
    flags.iter().map(ToString::to_string).collect()
}
