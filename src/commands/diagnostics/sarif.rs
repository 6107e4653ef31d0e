//! SARIF 2.1.0, which code scanning services read.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{MAIN_SEPARATOR, Path};

use ekstoken_base::error::Result;
use ekstoken_base::table::write_json;
use ekstoken_terraform::diagnostic::{Diagnostic, Level, Rule, Unread};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use url::Url;

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

/// What is escaped in the path of a URI.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');

/// Writes a log of one run. A file that was not read marks the run as unsuccessful.
pub fn write_sarif(
    diagnostics: &[Diagnostic],
    unread: &[Unread],
    out: &mut dyn Write,
) -> Result<()> {
    let mut rules: BTreeMap<&str, Rule> = BTreeMap::new();
    for diagnostic in diagnostics {
        rules.entry(diagnostic.rule.name).or_insert(diagnostic.rule);
    }
    let rules: Vec<Value> = rules.values().map(descriptor).collect();
    let results: Vec<Value> = diagnostics.iter().map(result).collect();
    let notifications: Vec<Value> = unread.iter().map(notification).collect();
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
            "invocations": [{
                "executionSuccessful": unread.is_empty(),
                "toolExecutionNotifications": notifications,
            }],
        }],
    });
    // `json!` would copy the results, which may be many.
    log["runs"][0]["results"] = Value::Array(results);
    write_json(&log, out)
}

fn descriptor(rule: &Rule) -> Value {
    json!({
        "id": rule.name,
        "shortDescription": { "text": format!("{}.", rule.summary) },
        "defaultConfiguration": { "level": sarif_level(rule.level) },
    })
}

fn result(diagnostic: &Diagnostic) -> Value {
    json!({
        "ruleId": diagnostic.rule.name,
        "level": sarif_level(diagnostic.rule.level),
        "message": { "text": format!("{}. {}.", diagnostic.message, diagnostic.remedy) },
        "locations": [location(&diagnostic.file, diagnostic.line)],
        "properties": { "level": diagnostic.rule.level },
    })
}

fn notification(unread: &Unread) -> Value {
    json!({
        "level": "error",
        "message": { "text": unread.error },
        "locations": [location(&unread.file, unread.line)],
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
        Err(()) => utf8_percent_encode(&file.replace(MAIN_SEPARATOR, "/"), ESCAPED).to_string(),
    }
}
