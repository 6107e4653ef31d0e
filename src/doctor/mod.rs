//! `doctor`: walks the way from credentials to a cluster's permissions, and names what blocks it.

mod access;
mod aws_auth;
mod cluster;
mod credentials;
mod endpoint;
mod lookup;
mod mapping;
mod outcome;
mod permissions;
mod report;

use std::io::Write;

use self::cluster::TargetCluster;
use self::credentials::Part;
use self::lookup::Lookup;
use self::report::Report;
use crate::base::error::{Kind, Result};
use crate::base::table::write_json;
use crate::cli::args::{OutputFormat, Target};
use crate::kube::config::{Context, search_path};
use crate::os::host::Host;
use crate::session::Request;
use crate::session::Session;

pub fn run(target: &Target, host: &Host, out: &mut dyn Write) -> Result<()> {
    let (request, context) = request(target, host)?;
    let session = Session::open(&request, host)?;
    let evidence = session.guard().evidence();
    let mut report = Report::new(context.as_ref(), evidence.phase());
    // With another cluster named on the command line, a context only says who signs.
    let context = context.filter(|context| is_for_named_cluster(context, target));
    let sought = TargetCluster::new(
        request.required_cluster()?,
        context.as_ref(),
        &target.options,
    );

    let parts: Vec<Part> = credentials::check(&session, evidence, &mut report);
    let lookup = Lookup::new(
        &session,
        &sought,
        &parts,
        target.options.network.endpoint_url.as_ref(),
    );
    let cluster = cluster::check(&sought, &lookup, &mut report);
    let api = endpoint::check(
        cluster.as_ref(),
        context.as_ref(),
        session.broker().aws().http(),
        &mut report,
    );
    let namespace = context
        .as_ref()
        .and_then(|context| context.namespace.as_deref());
    match cluster.as_ref().zip(api.as_ref()) {
        Some((cluster, api)) => access::Checks {
            session: &session,
            lookup: &lookup,
            cluster,
            api,
            namespace,
        }
        .run(&parts, &mut report),
        None => parts
            .iter()
            .for_each(|part| access::skip(part, &mut report)),
    }

    match target.options.output.format {
        Some(OutputFormat::Json) => write_json(&report, out)?,
        Some(OutputFormat::Off) => {}
        _ => report.write(out)?,
    }
    report.verdict()
}

/// With no cluster named in any way, the current context stands in.
fn request(target: &Target, host: &Host) -> Result<(Request, Option<Context>)> {
    let Target {
        context,
        kubeconfig,
        options,
    } = target;
    if context.is_some()
        || kubeconfig.is_some()
        || options.cluster().is_some()
        || options.authenticator.config.is_some()
    {
        return crate::cli::commands::target::request(target, host);
    }
    let context = Context::current_name(&search_path(None, &host.env))?;
    let (request, context) = crate::cli::commands::target::request(
        &Target {
            context,
            ..target.clone()
        },
        host,
    )?;
    if request.cluster.is_none() && context.is_none() {
        return Err(Kind::Usage.error(
            "no cluster is named, and there is no current context",
            "Add --cluster-name NAME or --context NAME",
        ));
    }
    Ok((request, context))
}

fn is_for_named_cluster(context: &Context, target: &Target) -> bool {
    let own = crate::cli::exec_entry::options(&context.exec)
        .ok()
        .and_then(|(options, _)| options.cluster().cloned());
    target
        .options
        .cluster()
        .is_none_or(|named| Some(named) == own.as_ref())
}
