//! Showing a kubeconfig without its secrets. Anything may be one, so only what is known not to be is shown.

use std::collections::HashSet;
use std::io::Write;

use serde_json::Value;
use similar::{Algorithm, TextDiff};

use super::{ExecEntry, Revision};
use crate::base::error::{Error, Result};
use crate::base::text::printable;
use crate::kube::yaml::{Document, Node, NodeId, Splice, spliced};

const PUBLIC_KEYS: &str = "apiVersion kind current-context name cluster user namespace server proxy-url \
    tls-server-name certificate-authority certificate-authority-data client-certificate client-key tokenFile \
    command installHint interactiveMode extensions version";
const PUBLIC_VARIABLES: &str =
    "AWS_PROFILE AWS_DEFAULT_PROFILE AWS_REGION AWS_DEFAULT_REGION AWS_STS_REGIONAL_ENDPOINTS";

pub fn write_diff(
    revision: &Revision,
    is_token_request: fn(&ExecEntry) -> bool,
    out: &mut dyn Write,
) -> Result<()> {
    let (old, new) = (
        masked(&revision.file.document, is_token_request)?,
        masked(&revision.document, is_token_request)?,
    );
    let diff = TextDiff::configure()
        .algorithm(Algorithm::Patience)
        .diff_lines(&old, &new);
    let path = revision.file.path.display().to_string();
    let path = printable(&path);
    write_lines(&diff.unified_diff().header(&path, &path).to_string(), out)
}

/// Writes the whole document, and says whether any of it had to be masked.
pub fn write_masked(
    document: &Document,
    is_token_request: fn(&ExecEntry) -> bool,
    out: &mut dyn Write,
) -> Result<bool> {
    let text = masked(document, is_token_request)?;
    write_lines(&text, out)?;
    Ok(text != document.text())
}

fn write_lines(text: &str, out: &mut dyn Write) -> Result<()> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let lines = text.lines().map(|line| {
        line.split('\t')
            .map(printable)
            .collect::<Vec<_>>()
            .join("\t")
            + "\n"
    });
    Ok(out.write_all(lines.collect::<String>().as_bytes())?)
}

fn masked(document: &Document, is_token_request: fn(&ExecEntry) -> bool) -> Result<String> {
    let public: HashSet<NodeId> = document
        .nodes()
        .flat_map(|map| public_parts(map, is_token_request))
        .map(|node| node.id)
        .collect();
    let text = &document.text()[..document.end];
    let (mut splices, mut done): (Vec<Splice>, usize) = (Vec::new(), 0);
    for (node, value) in document
        .nodes()
        .filter_map(|node| Some((node, node.scalar()?)))
    {
        let span = node.span();
        mask_comments(text, done..span.start, &mut splices);
        done = span.end;
        let has_password = value
            .as_str()
            .is_some_and(|text| text.contains("://") && text.contains('@'));
        if has_password
            || !(public.contains(&node.id) || matches!(value, Value::Null | Value::Bool(_)))
        {
            splices.push((span, "\"REDACTED\"".to_owned()));
        }
    }
    mask_comments(text, done..text.len(), &mut splices);
    spliced(text, splices).ok_or_else(|| Error::internal("masks overlap"))
}

/// A map's keys, and those of its values that hold no secret.
fn public_parts(map: Node<'_>, is_token_request: fn(&ExecEntry) -> bool) -> Vec<Node<'_>> {
    let is_among = |names: &str, name: &str| names.split(' ').any(|known| known == name);
    let is_token_request = || {
        serde_json::from_value::<ExecEntry>(map.value()).is_ok_and(|entry| is_token_request(&entry))
    };
    let mut parts: Vec<Node> = map.pairs().map(|(key, _)| key).collect();
    for (key, value) in map.entries() {
        match key {
            "args" if is_token_request() => parts.extend(value.items()),
            "value"
                if map
                    .text("name")
                    .is_some_and(|name| is_among(PUBLIC_VARIABLES, name)) =>
            {
                parts.push(value)
            }
            _ if is_among(PUBLIC_KEYS, key) => parts.push(value),
            _ => {}
        }
    }
    parts
}

/// An old token is often only commented out. `gap` lies between two scalars.
fn mask_comments(text: &str, gap: std::ops::Range<usize>, splices: &mut Vec<Splice>) {
    let mut at = gap.start;
    for line in text.get(gap).unwrap_or_default().split(['\n', '\r']) {
        splices.extend(
            line.find('#')
                .map(|start| (at + start..at + line.len(), "# ...".to_owned())),
        );
        at += line.len() + 1;
    }
}
