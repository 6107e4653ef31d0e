//! What a failed helper program said, without anything that could be a secret.

use url::Url;

use crate::base::text::shortened;

/// A word of this many bytes could be a key.
const MIN_SECRET_LENGTH: usize = 16;
const MAX_LINE_LENGTH: usize = 300;
const HIDDEN: &str = "[hidden]";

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

fn url_start(text: &str) -> Option<usize> {
    text.find("https://").or(text.find("http://"))
}

fn mask_line(line: &str) -> String {
    let mut words: Vec<String> = Vec::new();
    for word in line.split_whitespace() {
        let url = url_start(word).and_then(|start| bare_url(&word[start..]));
        words.push(match url {
            Some(url) => url,
            None if word.len() >= MIN_SECRET_LENGTH => HIDDEN.to_owned(),
            None => word.to_owned(),
        });
    }
    shortened(&words.join(" "), MAX_LINE_LENGTH).into_owned()
}

/// The URL at the start of `text`, without its user, query and fragment, and with any part of its
/// path hidden that looks random.
fn bare_url(text: &str) -> Option<String> {
    let end = text.find(['"', '\'', '>', ')', ',', ';', '&']);
    let Ok(url) = Url::parse(&text[..end.unwrap_or(text.len())]) else {
        return None;
    };
    let mut bare = url.origin().ascii_serialization();
    for segment in url.path_segments()? {
        let is_words = segment
            .chars()
            .all(|c| c.is_ascii_lowercase() || "-_.".contains(c));
        let could_be_key = segment.len() >= MIN_SECRET_LENGTH && !is_words;
        bare.push('/');
        bare.push_str(if could_be_key { HIDDEN } else { segment });
    }
    Some(bare)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_complaint_keeps_its_words_and_urls_and_loses_its_keys() {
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
