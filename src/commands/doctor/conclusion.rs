//! The report in a few lines: what each identity can do, where, and the one next step.

use ekstoken_doctor::{Check, CheckRecord, DoctorReport, Status};

use super::checks::tone_of;
use crate::table::{Table, Tone};

pub fn table(report: &DoctorReport) -> Table {
    let mut table = Table::default();
    table.show("Context", Tone::Plain, report.context.clone());
    table.field("Cluster", Tone::Plain.of(report.cluster.as_str()));
    for identity in &report.identities {
        let name = identity.arn.name_in_account();
        let label = identity
            .role
            .map_or("Identity".to_owned(), |role| format!("As {role}"));
        table.field(&label, Tone::Plain.of(name));
        let answered = |record: &&CheckRecord| {
            record.role == identity.role && record.result.status != Status::NotRun
        };
        for record in report
            .checks
            .iter()
            .filter(answered)
            .filter(|record| is_about_rights(record))
        {
            table.field("", tone_of(record.result.status).of(&record.result.detail));
        }
    }
    match next_step(report) {
        Some(record) => {
            let result = &record.result;
            if !is_about_rights(record) {
                table.field("Problem", tone_of(result.status).of(&result.detail));
            }
            table.show("Next step", Tone::Plain, result.remedy.clone());
        }
        None => table.field("Next step", Tone::Good.of("none is needed")),
    }
    table
}

/// The check whose remedy comes first. A 401 is explained by the mapping check after it, and a
/// person who was forbidden something most likely tried to write.
fn next_step(report: &DoctorReport) -> Option<&CheckRecord> {
    let mendable = report
        .checks
        .iter()
        .filter(|record| record.result.remedy.is_some());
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
