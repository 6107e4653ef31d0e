//! `cache list` and `cache clear`.

use std::io::Write;

use chrono::{DateTime, Utc};
use ekstoken_args::Store;
use ekstoken_base::error::Result;
use ekstoken_base::os::host::Host;
use ekstoken_base::time::{relative, timestamp};
use ekstoken_broker::{Cache, Label, Renewal};
use serde_json::{Value, json};

use crate::args::ReportFormat;
use crate::table::{Table, Tone, write_json};

pub fn list(format: ReportFormat, host: &Host, out: &mut dyn Write) -> Result<()> {
    let labels = open(host)?.list()?;
    match format {
        ReportFormat::Json => {
            let entries: Vec<Value> = labels.iter().map(json_entry).collect();
            write_json(&json!({ "entries": entries }), out)
        }
        ReportFormat::Text if labels.is_empty() => Ok(writeln!(out, "The cache is empty.")?),
        ReportFormat::Text => table(&labels, host.clock.now()).write(out),
    }
}

pub fn clear(host: &Host, out: &mut dyn Write) -> Result<()> {
    let removed = open(host)?.clear()?;
    let noun = if removed == 1 { "entry" } else { "entries" };
    Ok(writeln!(out, "Removed {removed} cached {noun}.")?)
}

/// All stores share one folder, so the choice of store makes no difference to these commands.
fn open(host: &Host) -> Result<Cache> {
    Cache::new(Store::File, Renewal::WhenDue, host)
}

fn json_entry(label: &Label) -> Value {
    json!({
        "kind": label.exchange,
        "subject": label.subject,
        "keyring": label.keyring,
        "expires": timestamp(label.expires),
    })
}

fn table(labels: &[Label], now: DateTime<Utc>) -> Table {
    let mut table = Table::default();
    table.row(["KIND", "FOR", "STORE", "EXPIRES"].map(|heading| Tone::Label.of(heading)));
    for label in labels {
        let store = match label.keyring {
            Some(keyring) => keyring.to_string(),
            None => "file".to_owned(),
        };
        let expires = relative(label.expires, now);
        let cells = [label.exchange.name(), &label.subject, &store, &expires];
        table.row(cells.map(|text| Tone::Plain.of(text)));
    }
    table
}
