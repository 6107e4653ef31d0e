//! `cache list` and `cache clear`.

use std::io::Write;

use serde_json::{Value, json};

use crate::base::error::Result;
use crate::base::table::{Table, Tone, write_json};
use crate::base::text::{relative, timestamp};
use crate::broker::cache::{Cache, Label, Renewal, Store};
use crate::cli::args::ReportFormat;
use crate::os::host::Host;

pub fn list(format: ReportFormat, host: &Host, out: &mut dyn Write) -> Result<()> {
    let labels = Cache::new(Store::File, Renewal::WhenDue, host)?.list()?;
    if format == ReportFormat::Json {
        let entry = |label: &Label| json!({ "kind": label.exchange, "subject": label.subject, "keyring": label.keyring, "expires": timestamp(label.expires) });
        return write_json(
            &json!({ "entries": labels.iter().map(entry).collect::<Value>() }),
            out,
        );
    }
    if labels.is_empty() {
        return Ok(writeln!(out, "The cache is empty.")?);
    }
    let mut table = Table::default();
    table.row(["KIND", "FOR", "STORE", "EXPIRES"].map(|heading| Tone::Label.of(heading)));
    for label in labels {
        let store = label
            .keyring
            .map_or("file".to_owned(), |keyring| keyring.to_string());
        table.row(
            [
                label.exchange.name(),
                &label.subject,
                &store,
                &relative(label.expires, host.clock.now()),
            ]
            .map(|text| Tone::Plain.of(text)),
        );
    }
    table.write(out)
}

pub fn clear(host: &Host, out: &mut dyn Write) -> Result<()> {
    let removed = Cache::new(Store::File, Renewal::WhenDue, host)?.clear()?;
    Ok(writeln!(
        out,
        "Removed {removed} cached {}.",
        if removed == 1 { "entry" } else { "entries" }
    )?)
}
