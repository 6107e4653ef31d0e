//! `whoami`: who would sign and why, and what the cluster and the guard would say.

use std::io::Write;

use chrono::{DateTime, Utc};
use ekstoken_args::OutputFormat;
use ekstoken_base::error::Result;
use ekstoken_base::iam::Identity;
use ekstoken_base::os::host::Host;
use ekstoken_base::time::moment;
use ekstoken_doctor::{ClusterAnswer, Sourced, WhoamiReport, identify_signer};
use ekstoken_guard::{Phase, Verdict};
use ekstoken_kubeconfig::Context;

use super::sign_ins::{self, Purpose};
use super::target;
use crate::args::Target;
use crate::table::Tone::{Bad, Good, Plain, Warning};
use crate::table::{Table, write_json};

/// Prints as much as was learned, even when that ends in a failure.
pub fn run(target: &Target, host: &Host, out: &mut dyn Write) -> Result<()> {
    let mut target = target.clone();
    if target.context.is_none() && target.kubeconfig.is_none() && target.options.flags()?.is_empty()
    {
        target.context = Context::current_if_eks(&host.env).map(|context| context.name);
    }
    target::with_request(&target, host, |request, context| {
        let (report, outcome) = identify_signer(&request, context.as_ref(), host)?;
        match target.options.output.format {
            Some(OutputFormat::Json) => write_json(&report, out)?,
            Some(OutputFormat::Off) => {}
            _ => table(&report, host.clock.now()).write(out)?,
        }
        outcome.map_err(|error| sign_ins::suggest(error, Purpose::Use, &request, host))
    })
}

pub fn table(report: &WhoamiReport, now: DateTime<Utc>) -> Table {
    let mut table = Table::default();
    add_summary(&mut table, report, now);
    if report.is_guarded {
        add_phase(&mut table, report);
        add_verdict(&mut table, report);
    }
    if report.arn.is_some() {
        table.row([]);
    }
    add_settings(&mut table, report);
    add_chain(&mut table, report);
    add_identity(&mut table, report);
    add_last_failure(&mut table, report, now);
    table
}

fn add_summary(table: &mut Table, report: &WhoamiReport, now: DateTime<Utc>) {
    table.show("Context", Plain, report.context.clone());
    if let Some(identity) = &report.arn {
        let label = if report.role_arn.is_some() {
            "Role"
        } else {
            "User"
        };
        let (name, account) = (identity.short_name(), identity.account());
        let text = match &report.account_name {
            Some(account_name) => format!("{name} in account {account_name} ({account})"),
            None => identity.name_in_account(),
        };
        table.field(label, Good.of(text));
    }
    let session = report.arn.as_ref().and_then(Identity::session_name);
    table.show("Session", Plain, session.map(str::to_owned));
    if report.caller != report.arn {
        table.show(
            "Caller",
            Plain,
            report.caller.as_ref().map(ToString::to_string),
        );
    }
    table.show(
        "Expires",
        Plain,
        report.expires.map(|expires| moment(expires, now)),
    );
    match &report.cluster_answer {
        Some(ClusterAnswer::Accepted { username, groups }) => {
            table.field(
                "Seen as",
                Good.of(username
                    .as_deref()
                    .unwrap_or("a user that the cluster does not name")),
            );
            table.show(
                "Groups",
                Plain,
                (!groups.is_empty()).then(|| groups.join(", ")),
            );
        }
        Some(ClusterAnswer::Rejected) => {
            table.field(
                "Seen as",
                Bad.of("nobody: the cluster rejects this identity. `ekstoken doctor` says why"),
            );
        }
        Some(ClusterAnswer::Unknown { reason }) => {
            table.field("Seen as", Warning.of(format!("unknown: {reason}")))
        }
        None => {}
    }
    let difference = report
        .kubectl
        .as_ref()
        .map(|it| format!("acts as someone else: {}", it.difference));
    table.show("kubectl", Warning, difference);
    table.show("Advice", Warning, report.advice.clone());
}

fn add_last_failure(table: &mut Table, report: &WhoamiReport, now: DateTime<Utc>) {
    let Some(failure) = &report.last_failure else {
        return;
    };
    let place = format!("{}, in {}", moment(failure.time, now), failure.folder);
    table.field("Last failure", Warning.of(place));
    let mut message = failure.message.as_str();
    if report.reason.as_deref() == Some(message) {
        message = "the same as in this run";
    }
    let text = format!("exit {}: {message}", failure.exit_code);
    table.field("", Plain.of(text));
}

fn add_settings(table: &mut Table, report: &WhoamiReport) {
    let variables = &report.context_variables;
    table.show(
        "Variables",
        Plain,
        (!variables.is_empty()).then(|| format!("the context sets {}", variables.join(", "))),
    );
    table.show(
        "Cluster",
        Plain,
        report.cluster.as_ref().map(ToString::to_string),
    );
    table.show("Region", Plain, report.region.as_ref().map(with_origin));
    table.show("Profile", Plain, report.profile.as_ref().map(with_origin));
    if report.profile_shadowed {
        table.field(
            "",
            Warning.of("shadowed by exported credentials: unset them, or use --profile"),
        );
    }
}

fn with_origin(setting: &Sourced) -> String {
    format!("{}, from {}", setting.name, setting.origin)
}

fn add_chain(table: &mut Table, report: &WhoamiReport) {
    for (index, link) in report.chain.iter().enumerate() {
        let mut text = format!("{}. {}, from {}", index + 1, link.step, link.origin);
        if let Some(status) = link.cache {
            text += &format!(" (cache: {status})");
        }
        let label = if index == 0 { "Chain" } else { "" };
        table.field(label, Plain.of(text));
    }
}

fn add_identity(table: &mut Table, report: &WhoamiReport) {
    let seen_as = match &report.cluster_answer {
        Some(ClusterAnswer::Accepted { username, .. }) => username.as_ref(),
        _ => None,
    };
    let arn = report.arn.as_ref().map(Identity::canonical_arn);
    table.show("ARN", Plain, arn.filter(|arn| Some(arn) != seen_as));
    table.show("Cache", Plain, report.cache.clone());
    if report.cache_evicted {
        table.field(
            "",
            Warning.of("STS rejected the cached credentials, so they were evicted"),
        );
    }
    table.show("Clock", Warning, report.clock_skew.clone());
}

fn add_phase(table: &mut Table, report: &WhoamiReport) {
    table.show("Phase", Plain, report.phase.map(explained));
    for signal in &report.evidence {
        let text = match signal.says {
            Phase::Unknown => format!("{} is not known to be a plan", signal.source),
            phase => format!("{} says {phase}", signal.source),
        };
        table.field("", Plain.of(text));
    }
    if let Some(reason) = &report.no_role_choice {
        table.field("", Plain.of(format!("the phase chooses no role: {reason}")));
    }
}

fn explained(phase: Phase) -> String {
    match phase {
        Phase::None => "none: no signal, which is treated like a plan".to_owned(),
        Phase::Unknown => "unknown, which is judged like an apply".to_owned(),
        Phase::Plan | Phase::Apply => phase.to_string(),
    }
}

/// The reason for a refusal or a failure is left to the line on stderr.
fn add_verdict(table: &mut Table, report: &WhoamiReport) {
    let reason = report.reason.as_deref().unwrap_or_default();
    let verdict = match report.verdict {
        Verdict::Allowed if report.plan_role_declared => Good.of("allowed"),
        Verdict::Allowed => Good.of("allowed; no plan role is declared"),
        Verdict::WouldRefuse => Warning.of(format!(
            "allowed for now; an enforcing guard would say: {reason}"
        )),
        Verdict::Refused => Bad.of("refused"),
        Verdict::Failed => Bad.of("no token"),
    };
    table.field("Verdict", verdict);
    if !report.guard_enforcing {
        table.field(
            "",
            Warning.of("the guard is not enforcing, because EKSTOKEN_GUARD=warn"),
        );
    }
    if report.undeclared_signer {
        let note = "the signer matches no declared role: if it is the planner, check --plan-role";
        table.field("", Warning.of(note));
    }
}
