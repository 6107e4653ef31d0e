//! Showing a kubeconfig, or a change to it, without its secrets.

mod diff;
mod mask;

use std::io::Write;

pub use self::diff::unified_diff;
use self::mask::{IsTokenRequest, mask};
use super::store::Revision;
use crate::base::error::Result;
use crate::base::text::printable;
use crate::kube::yaml::Document;

/// Writes the masked diff between a file and its revision.
pub fn write_diff(
    revision: &Revision,
    is_token_request: IsTokenRequest,
    out: &mut dyn Write,
) -> Result<()> {
    let old = mask(&revision.file.document, is_token_request)?;
    let new = mask(&revision.document, is_token_request)?;
    let path = revision.file.path.display().to_string();
    write_printable(&unified_diff(&printable(&path), &old, &new), out)
}

/// Writes a whole document, masked, and returns whether anything was masked.
pub fn write_masked(
    document: &Document,
    is_token_request: IsTokenRequest,
    out: &mut dyn Write,
) -> Result<bool> {
    let text = mask(document, is_token_request)?;
    write_printable(&text, out)?;
    Ok(text != document.text())
}

/// Writes lines that end in LF, with every control character but the tab escaped.
pub fn write_printable(text: &str, out: &mut dyn Write) -> Result<()> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let mut escaped = String::with_capacity(text.len());
    for line in text.lines() {
        let between_tabs: Vec<_> = line.split('\t').map(printable).collect();
        escaped.push_str(&between_tabs.join("\t"));
        escaped.push('\n');
    }
    out.write_all(escaped.as_bytes())?;
    Ok(())
}
