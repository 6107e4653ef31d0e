//! The unified diff of two texts.
//!
//! This calls `similar`'s patience algorithm directly. Its `TextDiff` would write the same diff,
//! but links every other algorithm into the binary too.

use similar::algorithms::{Capture, Compact, Replace, patience};
use similar::udiff::UnifiedHunkHeader;
use similar::{DiffOp, DiffableStr, group_diff_ops};

/// How many unchanged lines are shown around a change.
const CONTEXT_LINES: usize = 3;

/// The diff of two versions of the file `name`, or nothing if they are the same.
pub fn unified_diff(name: &str, old: &str, new: &str) -> String {
    let old_lines = old.tokenize_lines();
    let new_lines = new.tokenize_lines();
    let hunks = group_diff_ops(compare(&old_lines, &new_lines), CONTEXT_LINES);
    if hunks.is_empty() {
        return String::new();
    }

    let mut diff = format!("--- {name}\n+++ {name}\n");
    for hunk in hunks {
        diff.push_str(&format!("{}\n", UnifiedHunkHeader::new(&hunk)));
        for operation in hunk {
            for change in operation.iter_changes(&old_lines, &new_lines) {
                diff.push_str(&format!("{}{}", change.tag(), change.value()));
                if !change.value().ends_with_newline() {
                    diff.push('\n');
                }
            }
        }
    }
    diff
}

fn compare(old: &[&str], new: &[&str]) -> Vec<DiffOp> {
    let mut collector = Compact::new(Replace::new(Capture::new()), old, new);
    let Ok(()) = patience::diff(&mut collector, old, 0..old.len(), new, 0..new.len());
    collector.into_inner().into_inner().into_ops()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use similar::{Algorithm, TextDiff};

    use super::*;

    const LINES: &str = "([a-c]{0,3}(\n|\r\n|\r)){0,130}";

    proptest! {
        #![proptest_config(ekstoken_base::testing::seeded())]

        #[test]
        fn the_diff_is_that_of_text_diff(shared in LINES, old in LINES, new in LINES) {
            let old = format!("{shared}{old}{shared}");
            let new = format!("{new}{shared}{shared}");
            let diff = TextDiff::configure().algorithm(Algorithm::Patience).diff_lines(&old, &new);
            let expected = diff.unified_diff().header("f", "f").to_string();
            prop_assert_eq!(unified_diff("f", &old, &new), expected);
            prop_assert_eq!(unified_diff("f", &old, &old), "");
        }
    }
}
