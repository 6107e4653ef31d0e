//! Searching bytes for tokens, plain or inside base64, through a window of fixed size.

use std::io::{self, Read};

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use memchr::memmem::Finder;

use crate::token::{MAX_BYTES, PREFIX, Presigned, URL_START};

pub(super) const WINDOW: usize = 64 * 1024;
/// How much is read from where a token starts: room for the longest one in base64.
const REACH: usize = 2 * MAX_BYTES;

/// One way in which a token's start can appear. The prefix alone is not enough: comments and scripts mention it.
struct Needle {
    finder: Finder<'static>,
    /// Base64 works on groups of three bytes, so it has three spellings. This many bytes of the token come before
    /// its first whole group.
    base64_after: Option<usize>,
}

fn needles() -> [Needle; 4] {
    let start = format!("{PREFIX}{URL_START}");
    [None, Some(0), Some(1), Some(2)].map(|base64_after| {
        let text = base64_after.map_or(start.clone(), |skipped| {
            STANDARD_NO_PAD.encode(&start[skipped..skipped + 12])
        });
        Needle {
            finder: Finder::new(&text).into_owned(),
            base64_after,
        }
    })
}

/// The base64 symbols, of either alphabet, that `bytes` start with.
fn symbols<'a>(bytes: &'a [u8], also: &[u8]) -> &'a [u8] {
    bytes
        .split(|byte| !byte.is_ascii_alphanumeric() && !also.contains(byte))
        .next()
        .unwrap_or_default()
}

/// The bytes from where a token starts.
pub(super) struct Hit<'a> {
    bytes: &'a [u8],
    base64_after: Option<usize>,
}

impl Hit<'_> {
    pub fn url(&self) -> Option<Presigned> {
        let token = match self.base64_after {
            None => self.bytes.to_vec(),
            Some(skipped) => {
                let outer = symbols(self.bytes, b"+/");
                let inner = STANDARD_NO_PAD.decode(&outer[..outer.len() / 4 * 4]).ok()?;
                [&PREFIX.as_bytes()[..skipped], &inner].concat()
            }
        };
        Presigned::decode(str::from_utf8(symbols(token.get(PREFIX.len()..)?, b"-_")).ok()?)
    }
}

pub(super) struct Search {
    needles: [Needle; 4],
    window: Vec<u8>,
}

impl Search {
    pub fn new() -> Self {
        Self {
            needles: needles(),
            window: vec![0; WINDOW],
        }
    }

    /// Reads `input` to its end.
    pub fn run(&mut self, input: &mut dyn Read, mut found: impl FnMut(Hit)) -> io::Result<()> {
        let mut filled: usize = 0;
        loop {
            let count = match input.read(&mut self.window[filled..]) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                other => other?,
            };
            filled += count;
            if count == 0 {
                self.report(filled, filled, &mut found);
                return Ok(());
            }
            if filled == WINDOW {
                // A token that starts near the end waits for the next window, which holds all of it.
                self.report(filled, WINDOW - REACH, &mut found);
                self.window.copy_within(WINDOW - REACH.., 0);
                filled = REACH;
            }
        }
    }

    fn report(&self, filled: usize, starting_before: usize, found: &mut impl FnMut(Hit)) {
        // Most strings are too short to hold a needle.
        if filled <= PREFIX.len() {
            return;
        }
        let bytes = &self.window[..filled];
        for Needle {
            finder,
            base64_after,
        } in &self.needles
        {
            for start in finder
                .find_iter(bytes)
                .take_while(|&start| start < starting_before)
            {
                found(Hit {
                    bytes: &bytes[start..filled.min(start + REACH)],
                    base64_after: *base64_after,
                });
            }
        }
    }
}

/// For names that are shown: a `for_each` key or a mistyped path may itself be a token.
pub fn without_tokens(text: &str) -> String {
    needles()
        .iter()
        .fold(text.to_owned(), |mut text, Needle { finder, .. }| {
            while let Some(start) = finder.find(text.as_bytes()) {
                let length = symbols(&text.as_bytes()[start..], b".-_+/=").len();
                text.replace_range(start..start + length, "[token]");
            }
            text
        })
}
