//! YAML, and so JSON: reading it into types, and editing it without disturbing the rest of the text.

mod builder;
mod document;
mod emit;
mod node;
mod patch;

use std::path::Path;

pub use self::document::{Document, ParseError};
pub use self::node::{Node, NodeId};
pub use self::patch::{Spellings, Splice, rewrite, spliced};
use crate::base::error::{Kind, Result};

/// With aliases expanded. A kubeconfig spends about 45 on each context.
const MAX_VALUES: usize = 4_000_000;

/// The error gives the line and not the parser's words, which quote the file, secrets and all.
pub fn parse<T: serde::de::DeserializeOwned>(text: &str, path: &Path) -> Result<T> {
    let options = serde_saphyr::options! {
        emit_comments: false,
        budget: serde_saphyr::budget! {
            max_nodes: MAX_VALUES,
            max_events: 2 * MAX_VALUES,
            max_aliases: MAX_VALUES,
            max_merge_keys: MAX_VALUES,
            // One template may serve every entry of a kubeconfig.
            enforce_alias_anchor_ratio: false,
        },
    };
    serde_saphyr::from_str_with_options(text, options).map_err(|error| {
        let line = error
            .location()
            .map(|location| format!(", line {}", location.line()))
            .unwrap_or_default();
        Kind::Input.error(
            format!(
                "{}{line}: this is not YAML of the expected shape",
                path.display()
            ),
            "Correct the file",
        )
    })
}

/// How the first line ends, which is how new lines will.
pub fn line_end(text: &str) -> &'static str {
    match text.find(['\r', '\n']).map(|at| &text.as_bytes()[at..]) {
        Some([b'\r', b'\n', ..]) => "\r\n",
        Some([b'\r', ..]) => "\r",
        _ => "\n",
    }
}

#[cfg(test)]
thread_local! {
    /// Bytes parsed and nodes looked at, so that tests can show how work grows without timing it.
    pub static WORK: std::cell::Cell<usize> = const { std::cell::Cell::new(0) };
}

fn count_work(_amount: usize) {
    #[cfg(test)]
    WORK.set(WORK.get() + _amount);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_file_may_use_one_template_throughout() {
        let text = format!(
            "- &t {{a: b}}\n{}{}",
            "# note\n".repeat(2_000),
            "- {<<: *t, c: [d, e]}\n".repeat(12_000)
        );
        assert_eq!(
            parse::<Vec<serde_json::Value>>(&text, Path::new("f")).unwrap()[12_000]["a"],
            "b"
        );
    }
}
