//! Showing a kubeconfig, or a change to it, without its secrets.

use std::collections::HashSet;
use std::io::Write;
use std::ops::Range;

use ekstoken_base::error::{Error, Result};
use ekstoken_base::lines::{Splice, apply_splices};
use ekstoken_base::text::{printable, write_printable};
use ekstoken_edit::diff::unified_diff;
use ekstoken_entry::{TokenCall, Unwrapped, Word, is_public_variable};
use ekstoken_yaml::{Document, Node, NodeId};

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

/// Keys whose values are shown.
const PUBLIC_KEYS: &[&str] = &[
    "apiVersion",
    "kind",
    "current-context",
    "name",
    "cluster",
    "user",
    "namespace",
    "server",
    "proxy-url",
    "tls-server-name",
    "certificate-authority",
    "certificate-authority-data",
    "client-certificate",
    "client-key",
    "tokenFile",
    "command",
    "installHint",
    "interactiveMode",
    "extensions",
    "version",
];

/// The text of a document, with its comments and every value that may be a secret replaced.
pub fn mask(document: &Document) -> Result<String> {
    let public = public_nodes(document);
    let text = document.first_document_text();
    let mut splices = Vec::new();
    let mut previous_end = 0;
    for node in document.nodes() {
        if !node.is_scalar() {
            continue;
        }
        let span = node.span();
        mask_comments(text, previous_end..span.start, &mut splices);
        previous_end = span.end;
        let is_public = node.is_null() || node.is_bool() || public.contains(&node.id);
        if !is_public || may_be_url_with_password(node) {
            splices.push(Splice::new(span, "\"REDACTED\""));
        }
    }
    mask_comments(text, previous_end..text.len(), &mut splices);
    apply_splices(text, splices).ok_or_else(|| Error::internal("masks overlap"))
}

/// Every key, and the values that are known to hold no secret.
fn public_nodes(document: &Document) -> HashSet<NodeId> {
    let mut public = HashSet::new();
    for node in document.nodes() {
        for (key, _) in node.written_pairs() {
            public.insert(key.id);
        }
        for (key, value) in node.entries() {
            if key == "args" {
                public.extend(public_arguments(node, value));
            } else if PUBLIC_KEYS.contains(&key) || (key == "value" && has_public_name(node)) {
                public.insert(value.id);
            }
        }
    }
    public
}

/// The arguments of a token request, and those of its wrappers that hold no secret.
fn public_arguments(exec: Node, args: Node) -> Vec<NodeId> {
    let Ok(entry) = serde_json::from_value(exec.value()) else {
        return Vec::new();
    };
    let Ok(entry) = Unwrapped::of(&entry) else {
        return Vec::new();
    };
    if TokenCall::of(&entry.inner).is_err() {
        return Vec::new();
    }
    let mut wrapper_arguments = entry.wrapper_words().skip(1);
    let mut public = Vec::new();
    for argument in args.items() {
        if !matches!(wrapper_arguments.next(), Some(Word::Secret { .. })) {
            public.push(argument.id);
        }
    }
    public
}

fn has_public_name(variable: Node) -> bool {
    is_public_variable(variable.get_str("name").unwrap_or_default())
}

fn may_be_url_with_password(scalar: Node) -> bool {
    let text = scalar.as_str().unwrap_or_default();
    text.contains("://") && text.contains('@')
}

/// Masks the comments in a gap between two scalars. An old token is often only commented out.
fn mask_comments(text: &str, gap: Range<usize>, splices: &mut Vec<Splice>) {
    let mut line_start = gap.start;
    for line in text.get(gap).unwrap_or_default().split(['\n', '\r']) {
        let line_end = line_start + line.len();
        if let Some(offset) = line.find('#') {
            splices.push(Splice::new(line_start + offset..line_end, "# ..."));
        }
        line_start = line_end + 1;
    }
}
