//! `scan`: the gate against tokens frozen into saved plans and state.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};

use chrono::{DateTime, Utc};
use serde::Serialize;

use crate::base::error::{Error, Kind, Result};
use crate::base::names::ClusterName;
use crate::base::table::Tone::{Bad, Good, Label, Plain, Warning};
use crate::base::table::{Table, write_json};
use crate::base::text::moment;
use crate::cli::args::ReportFormat;
use crate::cli::args::Scan;
use crate::os::host::Host;
use crate::terraform::hcl::{Block, exec_attributes};
use crate::terraform::scan::{self, Effect, Finding, Format, Outcome, Scanned, without_tokens};

const STDIN: &str = "-";

/// The JSON report. Its fields are a public contract.
#[derive(Serialize)]
struct Report {
    verdict: Verdict,
    files: Vec<File>,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Verdict {
    Clean,
    Found,
    /// Some file could not be scanned, whatever the others hold.
    Failed,
}

#[derive(Default, Serialize)]
struct File {
    path: String,
    format: Option<Format>,
    findings: Vec<Advised>,
    truncated: bool,
    #[serde(serialize_with = "as_message")]
    error: Option<Error>,
}

#[derive(Serialize)]
struct Advised {
    #[serde(flatten)]
    finding: Finding,
    exec: String,
}

fn as_message<S: serde::Serializer>(
    error: &Option<Error>,
    serializer: S,
) -> std::result::Result<S::Ok, S::Error> {
    error.as_ref().map(Error::to_string).serialize(serializer)
}

/// Goes on past a file that cannot be scanned, and fails at the end.
pub fn run(scan: &Scan, host: &Host, out: &mut dyn Write) -> Result<()> {
    let files: Vec<File> = scan
        .paths
        .iter()
        .flat_map(|path| read(path))
        .map(File::new)
        .collect();
    let outcome = judge(&files);
    let verdict = match &outcome {
        Ok(()) => Verdict::Clean,
        Err(error) if error.kind == Kind::Finding => Verdict::Found,
        Err(_) => Verdict::Failed,
    };
    match (scan.reporting.output, &files[..]) {
        (ReportFormat::Json, _) => write_json(&Report { verdict, files }, out)?,
        // The line on stderr says it all.
        (ReportFormat::Text, [File { error: Some(_), .. }]) => {}
        (ReportFormat::Text, _) => write_text(&files, host.clock.now(), out)?,
    }
    outcome
}

fn read(path: &Path) -> Vec<(PathBuf, Outcome<Scanned>)> {
    match path {
        _ if path.as_os_str() == STDIN => {
            vec![(path.to_owned(), scan::stream(std::io::stdin().lock()))]
        }
        _ if path.is_dir() => scan::folder(path),
        _ => vec![(path.to_owned(), scan::file(path))],
    }
}

impl File {
    fn new((path, outcome): (PathBuf, Outcome<Scanned>)) -> Self {
        let file = Self {
            path: without_tokens(&path.to_string_lossy()),
            ..Self::default()
        };
        match outcome {
            Ok(Scanned {
                format,
                findings,
                truncated,
            }) => {
                let findings = findings.into_iter().map(|finding| Advised {
                    exec: exec_block(&finding),
                    finding,
                });
                Self {
                    format: Some(format),
                    findings: findings.collect(),
                    truncated,
                    ..file
                }
            }
            Err(fault) => Self {
                error: Some(fault.into_error(file.name())),
                ..file
            },
        }
    }

    fn name(&self) -> &str {
        if self.path == STDIN {
            "stdin"
        } else {
            &self.path
        }
    }
}

fn exec_block(finding: &Finding) -> String {
    let cluster = finding
        .cluster
        .as_ref()
        .map_or("CLUSTER_NAME", ClusterName::as_str);
    let region = finding
        .region
        .iter()
        .flat_map(|region| ["--region", region.as_str()]);
    let args: Vec<String> = ["token", "--cluster-name", cluster]
        .into_iter()
        .chain(region)
        .map(str::to_owned)
        .collect();
    Block::new("exec", exec_attributes("ekstoken", &args))
        .to_string()
        .trim_end()
        .to_owned()
}

fn judge(files: &[File]) -> Result<()> {
    let mut errors = files.iter().filter_map(|file| file.error.clone());
    if let Some(first) = errors.next() {
        return Err(match errors.count() {
            0 => first,
            more => Error {
                cause: format!("{}, and {more} more could not be scanned", first.cause),
                ..first
            },
        });
    }
    let findings = files.iter().flat_map(|file| {
        file.findings
            .iter()
            .map(move |advised| (file, &advised.finding))
    });
    let Some((file, worst)) = findings.clone().min_by_key(|(_, finding)| finding.effect) else {
        return Ok(());
    };
    let others = match findings.count() - 1 {
        0 => String::new(),
        more => format!(" (and {more} more)"),
    };
    let (name, address) = (file.name(), &worst.address);
    Err(match worst.effect {
        Effect::Replayed => Kind::Finding.error(
            format!("an apply of {name} would replay the token frozen in {address}{others}"),
            "Give the provider an exec block in place of the token, and plan again",
        ),
        Effect::Stored => Kind::Finding.error(
            format!("{name} stores a token in {address}{others}"),
            "Give the provider an exec block in place of the token; an apply then drops it from the state",
        ),
    })
}

fn write_text(files: &[File], now: DateTime<Utc>, out: &mut dyn Write) -> Result<()> {
    let mut summary = Table::default();
    let mut details = Table::default();
    details.row(["FILE", "ADDRESS", "EFFECT", "EXPIRES"].map(|heading| Label.of(heading)));
    for file in files {
        let result = match (&file.error, file.findings.len()) {
            (Some(error), _) => Bad.of(format!("not scanned: {error}")),
            (None, 0) => Good.of("clean"),
            (None, count) if file.truncated => {
                Bad.of(format!("more findings than the {count} listed"))
            }
            (None, 1) => Bad.of("1 finding"),
            (None, count) => Bad.of(format!("{count} findings")),
        };
        summary.field(file.name(), result);
        for Advised { finding, .. } in &file.findings {
            let effect = match finding.effect {
                Effect::Replayed => Bad.of("replayed at apply"),
                Effect::Stored => Warning.of("only stored"),
            };
            let expires = finding.expires.map(|time| moment(time, now));
            let expires = Plain.of(expires.as_deref().unwrap_or("unknown"));
            details.row([
                Plain.of(file.name()),
                Plain.of(&finding.address),
                effect,
                expires,
            ]);
        }
    }
    summary.write(out)?;

    // A block that lacks the cluster's name adds nothing to one that has it.
    let all = files.iter().flat_map(|file| &file.findings);
    let is_named = |advised: &Advised| advised.finding.cluster.is_some();
    let any_is_named = all.clone().any(is_named);
    let blocks: BTreeSet<&str> = all
        .filter(|advised| is_named(advised) == any_is_named)
        .map(|advised| &*advised.exec)
        .collect();
    if !blocks.is_empty() {
        writeln!(out)?;
        details.write(out)?;
        writeln!(
            out,
            "\nRemove what supplies the token, and put this in the provider block in place of `token`:"
        )?;
        blocks
            .iter()
            .try_for_each(|block| writeln!(out, "\n{block}"))?;
        writeln!(
            out,
            "\nhelm 3.x writes `exec = {{`. `ekstoken snippet` prints whole provider blocks, with the guard."
        )?;
    }
    Ok(())
}
