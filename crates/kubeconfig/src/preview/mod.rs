//! Showing a kubeconfig, or a change to it, without its secrets.

mod mask;

use std::io::Write;

use ekstoken_base::diff::unified_diff;
use ekstoken_base::error::Result;
use ekstoken_base::text::{printable, write_printable};
use ekstoken_yaml::Document;

use self::mask::mask;
use crate::store::Revision;

/// Writes the masked diff between a file and its revision.
pub fn write_diff(revision: &Revision, out: &mut dyn Write) -> Result<()> {
    let old = mask(&revision.file.document)?;
    let new = mask(&revision.document)?;
    let path = revision.file.path.display().to_string();
    let diff = unified_diff(&printable(&path), &old, &new);
    Ok(write_printable(&diff, out)?)
}

/// Writes a whole document, masked, and returns whether anything was masked.
pub fn write_masked(document: &Document, out: &mut dyn Write) -> Result<bool> {
    let text = mask(document)?;
    write_printable(&text, out)?;
    Ok(text != document.text())
}
