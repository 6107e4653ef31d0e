//! What a failed helper program said, without anything that could be a secret.

use ekstoken_base::redact::{Filter, url_start};
use ekstoken_base::text::shortened;

/// A longer word could be a key.
const FILTER: Filter = Filter {
    secrets: &[],
    longest_word: Some(15),
};
const MAX_LINE_LENGTH: usize = 300;

/// The last line of a program's stderr. If an earlier line has the only URL, which is likely to be
/// where to sign in, that line comes first.
pub fn summary(stderr: &str) -> Option<String> {
    let mut lines = stderr.lines();
    let last = lines.rfind(|line| !line.trim().is_empty())?;
    if url_start(last).is_none()
        && let Some(earlier) = lines.rfind(|line| url_start(line).is_some())
    {
        return Some(format!("{} ... {}", mask_line(earlier), mask_line(last)));
    }
    Some(mask_line(last))
}

fn mask_line(line: &str) -> String {
    shortened(&FILTER.apply(line), MAX_LINE_LENGTH).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_summary_keeps_its_words_and_urls_and_loses_its_keys() {
        for (stderr, shown) in [
            (
                "first\nlocked for key=wJalrXUtnFEMI/K7MDENG\n\n",
                "locked for [hidden]",
            ),
            (
                "open https://a.test/device?code=hush now",
                "open https://a.test/device now",
            ),
            (
                "url=\"https://me:hush@a.test:8/b#token=hush\"",
                "https://a.test:8/b",
            ),
            ("https://me:hush/hush@a.test/b", "[hidden]"),
            (
                "https://a.test/wJalrXUtnFEMIK7MDENG/b",
                "https://a.test/[hidden]/b",
            ),
            (
                "https://a.test/device-authorization",
                "https://a.test/device-authorization",
            ),
            (
                "see\n <http://a.test/b?c>\nthen retry",
                "http://a.test/b ... then retry",
            ),
        ] {
            assert_eq!(summary(stderr).unwrap(), shown);
        }
    }
}
