//! The report in a few lines: what each identity can do, where, and the one next step.

use ekstoken_base::table::{Table, Tone};

use crate::check::{Check, CheckRecord, Status};
use crate::report::DoctorReport;

impl DoctorReport {
    pub(crate) fn conclusion(&self) -> Table {
        let mut table = Table::default();
        table.show("Context", Tone::Plain, self.context.clone());
        table.field("Cluster", Tone::Plain.of(self.cluster.as_str()));
        for identity in &self.identities {
            let name = identity.arn.name_in_account();
            let label = identity
                .role
                .map_or("Identity".to_owned(), |role| format!("As {role}"));
            table.field(&label, Tone::Plain.of(name));
            let answered = |record: &&CheckRecord| {
                record.role == identity.role && record.result.status != Status::NotRun
            };
            for record in self
                .checks
                .iter()
                .filter(answered)
                .filter(|record| is_about_rights(record))
            {
                table.field("", record.result.status.tone().of(&record.result.detail));
            }
        }
        match self.next_step() {
            Some(record) => {
                let result = &record.result;
                if !is_about_rights(record) {
                    table.field("Problem", result.status.tone().of(&result.detail));
                }
                table.show("Next step", Tone::Plain, result.remedy.clone());
            }
            None => table.field("Next step", Tone::Good.of("none is needed")),
        }
        table
    }

    /// The check whose remedy comes first. A 401 is explained by the mapping check after it, and a
    /// person who was forbidden something most likely tried to write.
    fn next_step(&self) -> Option<&CheckRecord> {
        let mendable = self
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
}

fn is_about_rights(record: &CheckRecord) -> bool {
    matches!(
        record.check,
        Check::Read | Check::ReadSecrets | Check::ListCrds | Check::Write
    )
}
