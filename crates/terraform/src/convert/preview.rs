//! The diff of a changed file. Any line near a change may hold a secret, so only known public
//! values are shown.

use std::io::Write;
use std::path::Path;

use ekstoken_base::error::Result;
use ekstoken_base::text::{printable, write_printable};
use ekstoken_edit::diff::unified_diff;

/// Settings whose values are shown.
const PUBLIC_SETTINGS: &[&str] = &[
    "alias",
    "api_version",
    "args",
    "cluster_ca_certificate",
    "command",
    "count",
    "exec",
    "for_each",
    "host",
    "kubernetes",
    "load_config_file",
    "name",
    "program",
    "profile",
    "provider",
    "region",
    "role_arn",
    "source",
    "version",
];

pub fn write_diff(path: &Path, old: &str, new: &str, out: &mut dyn Write) -> Result<()> {
    let name = path.display().to_string();
    let diff = unified_diff(&printable(&name), old, new);
    let mut shown = String::with_capacity(diff.len());
    for (index, line) in diff.lines().enumerate() {
        match line.split_at_checked(1) {
            Some((sign @ (" " | "-" | "+"), text)) if index >= 2 => {
                shown.push_str(sign);
                shown.push_str(&mask(text, sign != " "));
            }
            _ => shown.push_str(line),
        }
        shown.push('\n');
    }
    Ok(write_printable(&shown, out)?)
}

fn mask(line: &str, is_changed: bool) -> String {
    let code = line.trim_start_matches([' ', '\t', '\u{feff}']);
    let margin = &line[..line.len() - code.len()];
    // An old token is often only commented out.
    let (code, comment) = match comment_start(code) {
        Some(start) => (&code[..start], "# ..."),
        None => (code, ""),
    };
    // An unchanged line that sets nothing may be inside a heredoc, a list or a comment.
    let is_structure = code.trim_end().ends_with('{') || !code.contains(char::is_alphanumeric);
    if !is_changed && (code.starts_with("args") || !is_structure && !code.contains(" = ")) {
        return format!("{margin}...");
    }
    for (equals, _) in code.match_indices(['=', ':']) {
        let (before, value) = (&code[..equals], &code[equals + 1..]);
        if let Some(name) = assigned_name(before, value)
            && !is_public(name, value)
        {
            return format!("{margin}{} ...", &code[..=equals]);
        }
    }
    format!("{margin}{code}{comment}")
}

/// The name that the text on either side of a `=` or `:` assigns to, if it is an assignment.
fn assigned_name<'a>(before: &'a str, after: &str) -> Option<&'a str> {
    let is_comparison = before.ends_with(['=', '!', '<', '>']) || after.starts_with(['=', '>']);
    if is_comparison || is_in_string(before) {
        return None;
    }
    let item = before.rsplit(['{', ',']).next().unwrap_or(before);
    let name = item.trim().trim_matches('"');
    let is_name = name
        .chars()
        .all(|c| c.is_alphanumeric() || "_-".contains(c));
    is_name.then_some(name)
}

fn is_public(name: &str, value: &str) -> bool {
    let has_password = value.contains("://") && value.contains('@');
    let is_reference = name == "token" && value.contains("aws_eks_cluster_auth.");
    !has_password && (is_reference || PUBLIC_SETTINGS.contains(&name))
}

fn comment_start(code: &str) -> Option<usize> {
    for (start, _) in code.match_indices(['#', '/']) {
        let opens = ["#", "//", "/*"].map(|opener| code[start..].starts_with(opener));
        if opens.contains(&true) && !is_in_string(&code[..start]) {
            return Some(start);
        }
    }
    None
}

fn is_in_string(before: &str) -> bool {
    (before.matches('"').count() - before.matches("\\\"").count()) % 2 == 1
}
