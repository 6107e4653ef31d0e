//! The report of a scan. Its fields in JSON are a public contract.

use std::path::Path;

use chrono::{DateTime, Utc};
use ekstoken_base::error::Error;
use ekstoken_base::names::{ClusterName, Region};
use ekstoken_base::redact::redacted;
use ekstoken_terraform::diagnostic::{Diagnostic, Level, Rule, Unread};
use ekstoken_terraform::hcl::{Block, Expression, exec_attributes};
use ekstoken_terraform::scan::{
    Effect, Finding, Note, Place, ScanResult, ScannedFile, ScannedKind, SignerFlags, rules,
};
use serde::{Serialize, Serializer};

/// The path that stands for standard input.
pub const STDIN: &str = "-";

#[derive(Serialize)]
pub struct ScanReport {
    verdict: ScanVerdict,
    pub files: Vec<FileReport>,
}

/// It does not depend on `--fail-on`, or on warnings.
#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum ScanVerdict {
    Clean,
    Found,
    /// Some file could not be scanned, whatever the others hold.
    Failed,
}

#[derive(Default, Serialize)]
pub struct FileReport {
    path: String,
    format: Option<ScannedKind>,
    pub findings: Vec<FindingReport>,
    pub warnings: Vec<WarningReport>,
    pub truncated: bool,
    #[serde(serialize_with = "as_message")]
    pub error: Option<Error>,
}

/// A finding. Only a token has an expiry, an access key, a region, a cluster and an `exec` block.
#[derive(Serialize)]
pub struct FindingReport {
    pub address: String,
    pub effect: Level,
    pub expires: Option<DateTime<Utc>>,
    access_key: Option<String>,
    region: Option<Region>,
    pub cluster: Option<ClusterName>,
    /// The block to use in place of the token.
    pub exec: Option<String>,
    #[serde(flatten)]
    pub remark: Remark,
}

#[derive(Serialize)]
pub struct WarningReport {
    address: String,
    #[serde(flatten)]
    pub remark: Remark,
}

/// What findings and warnings share.
#[derive(Serialize)]
pub struct Remark {
    #[serde(serialize_with = "as_name")]
    pub rule: Rule,
    pub message: String,
    pub remedy: &'static str,
    #[serde(flatten)]
    pub place: Place,
    /// The settings of any further providers that use the same token.
    pub other_places: Vec<Place>,
}

fn as_message<S: Serializer>(error: &Option<Error>, serializer: S) -> Result<S::Ok, S::Error> {
    error.as_ref().map(Error::to_string).serialize(serializer)
}

fn as_name<S: Serializer>(rule: &Rule, serializer: S) -> Result<S::Ok, S::Error> {
    rule.name.serialize(serializer)
}

impl ScanReport {
    pub fn new(files: Vec<FileReport>) -> Self {
        let verdict = if files.iter().any(|file| file.error.is_some()) {
            ScanVerdict::Failed
        } else if files.iter().any(|file| !file.findings.is_empty()) {
            ScanVerdict::Found
        } else {
            ScanVerdict::Clean
        };
        Self { verdict, files }
    }

    /// One for each place of each finding and warning.
    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        let mut diagnostics: Vec<Diagnostic> = Vec::new();
        for file in &self.files {
            for remark in file.remarks() {
                for place in remark.places() {
                    diagnostics.push(Diagnostic {
                        file: file.path_of(place),
                        line: place.line,
                        rule: remark.rule,
                        message: remark.message.clone(),
                        remedy: remark.remedy.to_owned(),
                    });
                }
            }
        }
        diagnostics
    }

    pub fn unread(&self) -> Vec<Unread> {
        let unread = |file: &FileReport| {
            Some(Unread {
                file: file.name().to_owned(),
                line: None,
                error: file.error.as_ref()?.to_string(),
            })
        };
        self.files.iter().filter_map(unread).collect()
    }
}

impl FileReport {
    pub fn new(path: &Path, result: ScanResult<ScannedFile>) -> Self {
        let mut report = Self {
            path: redacted(&path.to_string_lossy()),
            ..Self::default()
        };
        match result {
            Ok(scanned) => report.fill(scanned),
            Err(error) => report.error = Some(error.into_error(report.name())),
        }
        report
    }

    fn fill(&mut self, scanned: ScannedFile) {
        self.format = Some(scanned.kind);
        self.truncated = scanned.truncated;
        let name = self.name().to_owned();
        for finding in scanned.findings {
            self.findings.push(FindingReport::of_token(finding, &name));
        }
        for note in scanned.frozen {
            self.findings.push(FindingReport::of_note(note, &name));
        }
        self.findings.sort_by_key(|finding| finding.effect);
        for note in scanned.warnings {
            self.warnings.push(WarningReport {
                address: note.address.clone(),
                remark: Remark::of_note(note, &name),
            });
        }
    }

    /// What messages call the file.
    pub fn name(&self) -> &str {
        if self.path == STDIN {
            "stdin"
        } else {
            &self.path
        }
    }

    /// Those of the findings, then those of the warnings.
    pub fn remarks(&self) -> impl Iterator<Item = &Remark> {
        let findings = self.findings.iter().map(|finding| &finding.remark);
        findings.chain(self.warnings.iter().map(|warning| &warning.remark))
    }

    /// The file to show for a place. A plan names its source from the root module, which it is
    /// usually saved in.
    pub fn path_of(&self, place: &Place) -> String {
        let Some(file) = &place.file else {
            return self.name().to_owned();
        };
        let beside_plan = Path::new(&self.path).with_file_name(file);
        if beside_plan.is_file() {
            return beside_plan.to_string_lossy().into_owned();
        }
        file.clone()
    }
}

impl FindingReport {
    fn of_token(finding: Finding, file: &str) -> Self {
        let exec = exec_block(&finding);
        let address = finding.address;
        let (rule, message, remedy) = match finding.effect {
            Effect::Replayed => (
                rules::FROZEN_TOKEN,
                format!("an apply of {file} would replay the token frozen in {address}"),
                "Give the provider an exec block in place of the token, and plan again",
            ),
            Effect::Stored => (
                rules::STORED_TOKEN,
                format!("{file} stores a token in {address}"),
                "Give the provider an exec block in place of the token; \
                 an apply then drops it from the state",
            ),
        };
        let mut places = finding.places.into_iter();
        Self {
            address,
            effect: rule.level,
            expires: finding.expires,
            access_key: finding.access_key,
            region: finding.region,
            cluster: finding.cluster,
            exec: Some(exec),
            remark: Remark {
                rule,
                message,
                remedy,
                place: places.next().unwrap_or_default(),
                other_places: places.collect(),
            },
        }
    }

    fn of_note(note: Note, file: &str) -> Self {
        Self {
            address: note.address.clone(),
            effect: note.rule.level,
            expires: None,
            access_key: None,
            region: None,
            cluster: None,
            exec: None,
            remark: Remark::of_note(note, file),
        }
    }
}

impl Remark {
    fn of_note(note: Note, file: &str) -> Self {
        Self {
            rule: note.rule,
            message: format!("in {file}, {}", note.message),
            remedy: note.remedy,
            place: note.place,
            other_places: Vec::new(),
        }
    }

    pub fn places(&self) -> impl Iterator<Item = &Place> {
        [&self.place].into_iter().chain(&self.other_places)
    }
}

fn exec_block(finding: &Finding) -> String {
    let cluster = match &finding.cluster {
        Some(cluster) => cluster.as_str(),
        None => "CLUSTER_NAME",
    };
    let mut args: Vec<String> = vec!["token".into(), "--cluster-name".into(), cluster.into()];
    if let Some(region) = &finding.region {
        args.extend(["--region".into(), region.to_string()]);
    }
    let mut comment = "";
    match &finding.signer {
        SignerFlags::Flags(flags) => args.extend(flags.iter().map(|flag| redacted(flag))),
        SignerFlags::NeedsProfile => {
            comment = "# PROFILE must sign as the token's AWS provider does.\n";
            args.extend(["--profile".into(), "PROFILE".into()]);
        }
    }
    let literals = args.iter().map(|arg| Expression::text(arg)).collect();
    let block = Block::new("exec", exec_attributes("ekstoken", literals));
    format!("{comment}{block}").trim_end().to_owned()
}
