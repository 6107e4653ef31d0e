//! Showing a kubeconfig, or a change to it, without its secrets.

mod mask;

use std::io::Write;

use self::mask::mask;
use super::store::Revision;
use crate::base::diff::unified_diff;
use crate::base::error::Result;
use crate::base::text::{printable, write_printable};
use crate::kube::yaml::Document;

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
