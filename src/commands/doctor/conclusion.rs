//! The report in one screen: the verdict, what each identity can do, and the one next step.

use ekstoken_base::text::shortened;
use ekstoken_doctor::{Check, CheckRecord, DoctorReport, IdentityReport, Status};

use super::checks::tone_of;
use crate::table::{Cell, Table, Tone};

/// About two rows of a terminal. The check itself has the whole text.
const MAX_DETAIL_CHARS: usize = 130;
const MAX_PROBLEM_CHARS: usize = 330;

/// `other_contexts` lead to the same cluster as another user.
pub fn table(report: &DoctorReport, other_contexts: &[String]) -> Table {
    let mut table = Table::default();
    table.field("Verdict", verdict(report));
    table.show("Context", Tone::Plain, report.context.clone());
    table.field("Cluster", Tone::Plain.of(report.cluster.as_str()));
    let next_step = next_step(report);
    for identity in &report.identities {
        add_identity(&mut table, identity, report);
    }
    if is_read_only(report) && !other_contexts.is_empty() {
        let names = other_contexts.join(", ");
        let names = shortened(&names, MAX_DETAIL_CHARS);
        let text = format!("other contexts for this cluster may write: {names}");
        table.field("To write", Tone::Plain.of(text));
    }
    if let Some(record) = next_step {
        let result = &record.result;
        if !is_about_rights(record) {
            let detail = shortened(&result.detail, MAX_PROBLEM_CHARS);
            table.field("Problem", tone_of(result.status).of(detail));
        }
        table.show("Next step", Tone::Plain, result.remedy.clone());
    }
    table
}

fn verdict(report: &DoctorReport) -> Cell {
    if !report.ok {
        Tone::Bad.of("a check failed")
    } else if !report.is_accepted() {
        Tone::Warning.of("unknown: the cluster could not be asked")
    } else if is_read_only(report) {
        Tone::Good.of("it works, and is read-only")
    } else {
        Tone::Good.of("it works")
    }
}

fn is_read_only(report: &DoctorReport) -> bool {
    let signer = report.identities.first();
    report.ok && signer.is_some_and(|signer| signer.read_only == Some(true))
}

fn add_identity(table: &mut Table, identity: &IdentityReport, report: &DoctorReport) {
    let label = match identity.role {
        Some(role) => format!("As {role}"),
        None => "Identity".to_owned(),
    };
    table.field(&label, Tone::Plain.of(identity.arn.name_in_account()));
    let is_signer = std::ptr::eq(identity, &report.identities[0]);
    let records = report.checks.iter();
    for record in records.filter(|record| record.role == identity.role) {
        let result = &record.result;
        let is_shown = if is_signer {
            is_about_rights(record) && result.status != Status::NotRun
        } else {
            // What EKS could not say of the apply role is worth a row too.
            let is_unread = record.check == Check::Mapping && result.status == Status::NotRun;
            is_unread || (record.check == Check::Write && !result.is_blocked())
        };
        if is_shown {
            // A lack that has no remedy is a fact, and no fault.
            let tone = match (result.status, &result.remedy) {
                (Status::Warning, None) => Tone::Plain,
                (status, _) => tone_of(status),
            };
            table.field("", tone.of(shortened(&result.detail, MAX_DETAIL_CHARS)));
        }
    }
    if identity.role.is_none() && identity.read_only == Some(true) && report.ok {
        let hint = "if it is meant to write, --phase apply says what it lacks";
        table.field("", Tone::Plain.of(hint));
    }
}

/// The check whose remedy comes first. A 401 is explained by the mapping check after it.
fn next_step(report: &DoctorReport) -> Option<&CheckRecord> {
    let checks = report.checks.iter();
    let mendable = checks.filter(|record| record.result.remedy.is_some());
    mendable.min_by_key(|record| match (record.result.status, record.check) {
        (Status::Failed, Check::Authentication) => 1,
        (Status::Failed, _) => 0,
        (Status::Warning, Check::Write) => 3,
        (Status::Warning, _) if is_about_rights(record) => 4,
        (Status::Warning, _) => 2,
        (Status::NotRun | Status::Ok, _) => 5,
    })
}

fn is_about_rights(record: &CheckRecord) -> bool {
    matches!(
        record.check,
        Check::Read | Check::ReadSecrets | Check::ListCrds | Check::Write
    )
}
