//! `doctor`'s report, for programs and for people.

use std::io::Write;

use serde::Serialize;

use super::mapping::AccessPolicy;
use super::outcome::{Check, Outcome, Status};
use crate::aws::iam::Identity;
use crate::base::error::{Kind, Result};
use crate::base::names::{ClusterName, Endpoint, Region};
use crate::base::table::{Table, Tone};
use crate::guard::Phase;
use crate::guard::Stage;
use crate::kube::config::Context;

/// The JSON report. Its fields are a public contract.
#[derive(Serialize)]
pub struct Report {
    /// Whether no check failed.
    ok: bool,
    context: Option<String>,
    pub cluster: Option<ClusterName>,
    pub region: Option<Region>,
    pub endpoint: Option<Endpoint>,
    pub authentication_mode: Option<String>,
    phase: Phase,
    pub identities: Vec<Profile>,
    checks: Vec<Line>,
}

/// What was learned of one identity.
#[derive(Serialize)]
pub struct Profile {
    pub role: Option<Stage>,
    pub arn: Identity,
    pub role_arn: Option<String>,
    pub username: Option<String>,
    pub groups: Option<Vec<String>>,
    pub access_entry: Option<Identity>,
    pub access_policies: Option<Vec<AccessPolicy>>,
}

#[derive(Serialize)]
struct Line {
    check: Check,
    role: Option<Stage>,
    #[serde(flatten)]
    outcome: Outcome,
}

impl Profile {
    pub fn new(role: Option<Stage>, identity: &Identity) -> Self {
        let (arn, role_arn) = (identity.clone(), identity.role_arn());
        Self {
            role,
            arn,
            role_arn,
            username: None,
            groups: None,
            access_entry: None,
            access_policies: None,
        }
    }
}

impl Report {
    pub fn new(context: Option<&Context>, phase: Phase) -> Self {
        Self {
            ok: true,
            context: context.map(|context| context.name.clone()),
            cluster: None,
            region: None,
            endpoint: None,
            authentication_mode: None,
            phase,
            identities: Vec::new(),
            checks: Vec::new(),
        }
    }

    pub fn add(&mut self, check: Check, outcome: Outcome) {
        self.add_for(None, check, outcome);
    }

    pub fn add_for(&mut self, role: Option<Stage>, check: Check, outcome: Outcome) {
        self.ok &= outcome.status != Status::Failed;
        self.checks.push(Line {
            check,
            role,
            outcome,
        });
    }

    fn with_status(&self, status: Status) -> impl Iterator<Item = &Line> {
        self.checks
            .iter()
            .filter(move |line| line.outcome.status == status)
    }

    /// Warnings, and checks that were not run, do not fail.
    pub fn verdict(&self) -> Result<()> {
        let failed: Vec<String> = self.with_status(Status::Failed).map(Line::label).collect();
        if failed.is_empty() {
            return Ok(());
        }
        Err(Kind::Finding.error(
            format!("these checks failed: {}", failed.join(", ")),
            "The report has a fix for each",
        ))
    }

    pub fn write(&self, out: &mut dyn Write) -> Result<()> {
        let mut table = Table::default();
        if let Some(context) = &self.context {
            table.row([
                Tone::Plain.of(""),
                Tone::Label.of("context"),
                Tone::Plain.of(context),
            ]);
        }
        for line in &self.checks {
            let Outcome {
                status,
                detail,
                notes,
                remedy,
                ..
            } = &line.outcome;
            let (word, tone) = shown(*status);
            table.row([
                tone.of(word),
                Tone::Label.of(line.label()),
                Tone::Plain.of(detail),
            ]);
            let fix = remedy
                .iter()
                .map(|remedy| tone.of(format!("Fix: {remedy}")));
            for cell in notes.iter().map(|note| Tone::Plain.of(note)).chain(fix) {
                table.row([Tone::Plain.of(""), Tone::Plain.of(""), cell]);
            }
        }
        table.write(out)?;
        let [ok, failed, warned, not_run] =
            [Status::Ok, Status::Failed, Status::Warning, Status::NotRun]
                .map(|status| self.with_status(status).count());
        Ok(writeln!(
            out,
            "\n{ok} ok, {failed} failed, {warned} with a warning, {not_run} not run"
        )?)
    }
}

impl Line {
    fn label(&self) -> String {
        let role = self
            .role
            .map(|role| format!(" ({role})"))
            .unwrap_or_default();
        format!("{}{role}", self.check.label())
    }
}

fn shown(status: Status) -> (&'static str, Tone) {
    match status {
        Status::Ok => ("ok", Tone::Good),
        Status::Warning => ("warning", Tone::Warning),
        Status::Failed => ("FAILED", Tone::Bad),
        Status::NotRun => ("not run", Tone::Plain),
    }
}
