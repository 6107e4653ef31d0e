//! The report of a scan. Its fields in JSON are a public contract.

use std::path::Path;

use chrono::{DateTime, Utc};
use ekstoken_base::names::{ClusterName, Region};
use ekstoken_base::redact::redacted;
use ekstoken_terraform::analysis::ProviderRecord;
use ekstoken_terraform::finding::{
    FROZEN_TOKEN, Finding, LEFTOVER_TOKEN, Level, Location, STORED_TOKEN,
};
use ekstoken_terraform::hcl::{BlockCode, Code, exec_attributes};
use ekstoken_terraform::scan::{FoundToken, ScanResult, ScannedFile, ScannedKind, SignerFlags};
use serde::{Serialize, Serializer};

use crate::commands::gate::{GateOutcome, GateVerdict, sentences};

/// The path that stands for standard input.
pub const STDIN: &str = "-";

#[derive(Serialize)]
pub struct ScanReport<'a> {
    verdict: GateVerdict,
    files: &'a [FileReport],
    waived: usize,
    excluded: usize,
}

#[derive(Default, Serialize)]
pub struct FileReport {
    path: String,
    format: Option<ScannedKind>,
    pub providers: Vec<ProviderRecord>,
    pub findings: Vec<FindingReport>,
    pub warnings: Vec<FindingReport>,
    pub truncated: bool,
    #[serde(serialize_with = "as_message")]
    pub error: Option<Finding>,
    #[serde(skip)]
    pub waived: usize,
}

/// Only a token has an expiry, an access key, a region, a cluster and an `exec` block.
#[derive(Serialize)]
pub struct FindingReport {
    #[serde(flatten)]
    pub finding: Finding,
    /// The settings of any further providers that use the same token.
    other_places: Vec<Location>,
    pub effect: Level,
    pub expires: Option<DateTime<Utc>>,
    access_key: Option<String>,
    region: Option<Region>,
    pub cluster: Option<ClusterName>,
    /// The block to use in place of the token.
    pub exec: Option<String>,
}

fn as_message<S: Serializer>(error: &Option<Finding>, serializer: S) -> Result<S::Ok, S::Error> {
    error.as_ref().map(sentences).serialize(serializer)
}

impl<'a> ScanReport<'a> {
    pub fn new(files: &'a [FileReport], outcome: &GateOutcome) -> Self {
        Self {
            verdict: outcome.verdict(),
            files,
            waived: outcome.waived,
            excluded: outcome.excluded,
        }
    }
}

impl FileReport {
    pub fn new(path: &Path, result: ScanResult<ScannedFile>) -> Self {
        let mut report = Self {
            path: redacted(&path.to_string_lossy()),
            ..Self::default()
        };
        let name = report.name().to_owned();
        let scanned = match result {
            Ok(scanned) => scanned,
            Err(error) => {
                return Self {
                    error: Some(error.to_finding(&name)),
                    ..report
                };
            }
        };
        let mut all: Vec<FindingReport> = Vec::new();
        all.extend(
            scanned
                .tokens
                .into_iter()
                .map(|token| FindingReport::of_token(token, &name)),
        );
        for mut finding in scanned.findings {
            finding.message = format!("in {name}, {}", finding.message);
            all.push(FindingReport::new(finding));
        }
        all.sort_by_key(|it| it.effect);
        (report.warnings, report.findings) =
            all.into_iter().partition(|it| it.finding.is_warning());
        Self {
            format: Some(scanned.kind),
            providers: scanned.providers,
            truncated: scanned.truncated,
            waived: scanned.waived,
            ..report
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

    /// Each finding and warning, once for each of its places, with the file to show for that.
    pub fn at_each_place(&self) -> Vec<Finding> {
        let mut findings: Vec<Finding> = Vec::new();
        for FindingReport {
            finding,
            other_places,
            ..
        } in self.findings.iter().chain(&self.warnings)
        {
            for place in [&finding.location].into_iter().chain(other_places) {
                let location = Location {
                    file: Some(self.path_of(place)),
                    ..place.clone()
                };
                findings.push(Finding {
                    location,
                    ..finding.clone()
                });
            }
        }
        findings
    }

    /// A plan names its source from the root module, which it is usually saved in.
    fn path_of(&self, place: &Location) -> String {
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
    fn new(finding: Finding) -> Self {
        Self {
            effect: finding.rule.level,
            finding,
            other_places: Vec::new(),
            expires: None,
            access_key: None,
            region: None,
            cluster: None,
            exec: None,
        }
    }

    fn of_token(token: FoundToken, file: &str) -> Self {
        let exec = Some(exec_block(&token));
        let address = &token.address;
        let (rule, message, remedy) = match token.effect {
            Level::Replayed => (
                FROZEN_TOKEN,
                format!("an apply of {file} would replay the token frozen in {address}"),
                "Give the provider an exec block in place of the token, and plan again",
            ),
            Level::Stored => (
                STORED_TOKEN,
                format!("{file} stores a token in {address}"),
                "Give the provider an exec block in place of the token; an apply then drops it \
                 from the state",
            ),
            Level::Warning => (
                LEFTOVER_TOKEN,
                format!("{file} still has the previous state's token in {address}"),
                "Apply the plan, which drops it from the state",
            ),
        };
        let mut places = token.places.into_iter();
        let finding = Finding::new(
            rule,
            places.next().unwrap_or_default(),
            address,
            &message,
            remedy,
        );
        Self {
            other_places: places.collect(),
            expires: token.expires,
            access_key: token.access_key,
            region: token.region,
            cluster: token.cluster,
            exec,
            ..Self::new(finding)
        }
    }
}

fn exec_block(finding: &FoundToken) -> String {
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
    let literals = args.iter().map(|arg| Code::text(arg)).collect();
    let block = BlockCode::new(
        "exec",
        exec_attributes(Code::text("ekstoken"), Code::list(literals)),
    );
    format!("{comment}{block}").trim_end().to_owned()
}
