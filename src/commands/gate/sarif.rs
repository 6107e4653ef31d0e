//! SARIF 2.1.0, which code scanning services read.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::Path;

use ekstoken_base::error::Result;
use ekstoken_base::os::env::Environment;
use ekstoken_terraform::finding::{Finding, Level, Rule};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use url::Url;

use super::outcome::repository_path;
use super::{GateOutcome, sentences};

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

/// What is escaped in the path of a URI.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');

/// Writes a log of one run. A file that was not read is a result, since GitHub rejects the log of
/// an unsuccessful run.
pub fn write_sarif(outcome: &GateOutcome, env: &Environment, out: &mut dyn Write) -> Result<()> {
    let findings = outcome.findings.iter().chain(&outcome.unread);
    let rules: BTreeSet<Rule> = findings.clone().map(|finding| finding.rule).collect();
    let mut rules: Vec<Rule> = rules.into_iter().collect();
    // A rule may have findings at several levels.
    rules.dedup_by_key(|rule| rule.name);
    let rules: Vec<Value> = rules.iter().map(descriptor).collect();
    let results: Vec<Value> = findings.map(|finding| result(finding, env)).collect();
    let mut log = json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": {
                "driver": {
                    "name": "ekstoken",
                    "version": env!("CARGO_PKG_VERSION"),
                    "rules": rules,
                },
            },
            "invocations": [{ "executionSuccessful": true }],
        }],
    });
    // `json!` would copy the results, which may be many.
    log["runs"][0]["results"] = Value::Array(results);
    // Findings hold no secret, and the filter would not know a path once it is encoded as a URI.
    Ok(writeln!(out, "{log:#}")?)
}

fn descriptor(rule: &Rule) -> Value {
    json!({
        "id": rule.name,
        "shortDescription": { "text": format!("{}.", rule.summary) },
        "defaultConfiguration": { "level": sarif_level(rule.level) },
    })
}

fn result(finding: &Finding, env: &Environment) -> Value {
    json!({
        "ruleId": finding.rule.name,
        "level": sarif_level(finding.rule.level),
        "message": { "text": sentences(finding) },
        "locations": [location(&repository_path(finding, env), finding.location.line)],
        "properties": { "level": finding.rule.level },
    })
}

fn sarif_level(level: Level) -> &'static str {
    match level {
        Level::Replayed | Level::Stored => "error",
        Level::Warning => "warning",
    }
}

fn location(file: &str, line: Option<usize>) -> Value {
    let mut physical = json!({ "artifactLocation": { "uri": uri(file) } });
    if let Some(line) = line {
        physical["region"] = json!({ "startLine": line });
    }
    json!({ "physicalLocation": physical })
}

/// A relative path stays relative, which is how a service finds the file in the repository.
fn uri(file: &str) -> String {
    match Url::from_file_path(Path::new(file)) {
        Ok(url) => url.into(),
        Err(()) => utf8_percent_encode(file, ESCAPED).to_string(),
    }
}
