//! Every check, for people.

use std::io::Write;

use ekstoken_base::error::Result;
use ekstoken_doctor::{CheckRecord, DoctorReport, Status};

use crate::table::{Table, Tone, write_paragraph};

pub fn write(report: &DoctorReport, out: &mut dyn Write) -> Result<()> {
    let mut table = Table::default();
    for record in &report.checks {
        add_rows(&mut table, record);
    }
    table.write(out)?;

    let ok = report.checks_with(Status::Ok).count();
    let failed = report.checks_with(Status::Failed).count();
    let warned = report.checks_with(Status::Warning).count();
    let not_run = report.checks_with(Status::NotRun).count();
    let summary = format!("{ok} ok, {failed} failed, {warned} with a warning, {not_run} not run");
    writeln!(out)?;
    Ok(write_paragraph(&summary, 0, out)?)
}

fn add_rows(table: &mut Table, record: &CheckRecord) {
    let result = &record.result;
    let tone = tone_of(result.status);
    let word = match result.status {
        Status::Ok => "ok",
        Status::Warning => "warning",
        Status::Failed => "FAILED",
        Status::NotRun => "not run",
    };
    table.row([
        tone.of(word),
        Tone::Label.of(record.label()),
        Tone::Plain.of(&result.detail),
    ]);
    for note in &result.notes {
        table.row([Tone::Plain.of(""), Tone::Plain.of(""), Tone::Plain.of(note)]);
    }
    if let Some(remedy) = &result.remedy {
        let fix = tone.of(format!("Fix: {remedy}"));
        table.row([Tone::Plain.of(""), Tone::Plain.of(""), fix]);
    }
}

pub fn tone_of(status: Status) -> Tone {
    match status {
        Status::Ok => Tone::Good,
        Status::Warning => Tone::Warning,
        Status::Failed => Tone::Bad,
        Status::NotRun => Tone::Plain,
    }
}
