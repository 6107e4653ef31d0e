//! `whoami`'s report as people read it.

use chrono::{DateTime, Utc};

use super::{Report, Sourced, Verdict};
use crate::base::table::Table;
use crate::base::table::Tone::{Bad, Good, Plain, Warning};
use crate::base::text::moment;
use crate::guard::phase::Phase;

pub(super) fn table(report: &Report, now: DateTime<Utc>) -> Table {
    let mut table = Table::default();
    let sourced = |value: &Option<Sourced>| {
        value
            .as_ref()
            .map(|Sourced { name, origin }| format!("{name}, from {origin}"))
    };

    table.show("Context", Plain, report.context.clone());
    table.show(
        "",
        Plain,
        (!report.context_variables.is_empty())
            .then(|| format!("sets {}", report.context_variables.join(", "))),
    );
    table.show(
        "Cluster",
        Plain,
        report.cluster.as_ref().map(ToString::to_string),
    );
    table.show("Region", Plain, sourced(&report.region));
    table.show("Profile", Plain, sourced(&report.profile));
    table.show(
        "",
        Warning,
        report
            .profile_shadowed
            .then(|| "shadowed by exported credentials: unset them, or use --profile".to_owned()),
    );
    for (index, link) in report.chain.iter().enumerate() {
        let cache = link
            .cache
            .map(|state| format!(" (cache: {state})"))
            .unwrap_or_default();
        table.show(
            if index == 0 { "Chain" } else { "" },
            Plain,
            Some(format!(
                "{}. {}, from {}{cache}",
                index + 1,
                link.step,
                link.origin
            )),
        );
    }
    table.show(
        "Caller",
        Plain,
        report.caller.as_ref().map(ToString::to_string),
    );
    table.show(
        "Signs as",
        Good,
        report.arn.as_ref().map(ToString::to_string),
    );
    table.show("Account", Plain, report.account.clone());
    table.show(
        "Role",
        Plain,
        report
            .role_arn
            .as_ref()
            .map(|arn| format!("{arn} (the form that aws-auth needs)")),
    );
    table.show(
        "Expires",
        Plain,
        report.expires.map(|expires| moment(expires, now)),
    );
    table.show("Cache", Plain, report.cache.clone());
    table.show(
        "",
        Warning,
        report
            .cache_evicted
            .then(|| "STS rejected the cached credentials, so they were evicted".to_owned()),
    );
    table.show("Clock", Warning, report.clock_skew.clone());
    table.show(
        "Phase",
        Plain,
        report.phase.map(|phase| match phase {
            Phase::None => "none: no signal, which is treated like a plan".to_owned(),
            Phase::Unknown => {
                "unknown: under a provider with no signal, which is judged like an apply".to_owned()
            }
            known => known.to_string(),
        }),
    );
    for signal in &report.evidence {
        table.show(
            "",
            Plain,
            Some(format!("{} says {}", signal.source, signal.says)),
        );
    }
    match (report.verdict, report.plan_role_declared) {
        (Verdict::Allowed, true) => table.show("Verdict", Good, Some("allowed".to_owned())),
        (Verdict::Allowed, false) => table.show(
            "Verdict",
            Good,
            Some("allowed; no plan role is declared".to_owned()),
        ),
        (Verdict::Refused, _) => table.show("Verdict", Bad, report.reason.clone()),
        (Verdict::Failed, _) => table.show(
            "Verdict",
            Bad,
            report
                .reason
                .as_ref()
                .map(|reason| format!("no token: {reason}")),
        ),
    }
    if let Some(failure) = &report.last_failure {
        table.show(
            "Last failure",
            Warning,
            Some(format!(
                "{}, in {}",
                moment(failure.time, now),
                failure.folder
            )),
        );
        table.show(
            "",
            Plain,
            Some(format!("exit {}: {}", failure.exit_code, failure.message)),
        );
    }
    table
}
