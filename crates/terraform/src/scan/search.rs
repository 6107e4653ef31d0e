//! Searching bytes for tokens, plain or inside base64, through a window of fixed size.

use std::io::{self, Read};

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use ekstoken_base::token::{MAX_BYTES, PREFIX, URL_START};
use ekstoken_presigned::Presigned;
use memchr::memmem::Finder;

/// How many bytes are searched at a time.
pub(super) const WINDOW: usize = 64 * 1024;
/// How much is read from where a token starts: room for the longest one in base64.
const MAX_HIT: usize = 2 * MAX_BYTES;
/// How much of a token's start is looked for inside base64: four whole groups of three bytes.
const BASE64_NEEDLE_BYTES: usize = 12;
/// The length of the shortest needle.
const MIN_NEEDLE: usize = BASE64_NEEDLE_BYTES / 3 * 4;
const _: () = assert!(PREFIX.len() + URL_START.len() >= MIN_NEEDLE);

/// How a token is written in a file.
#[derive(Clone, Copy)]
enum TokenEncoding {
    Plain,
    /// Inside base64, which works on groups of three bytes and so has three ways to spell a token.
    /// `skipped` bytes of the token come before its first whole group.
    Base64 {
        skipped: usize,
    },
}

/// The start of a token in one encoding. It goes past the prefix, which comments and scripts
/// mention on its own.
struct Needle {
    finder: Finder<'static>,
    encoding: TokenEncoding,
}

impl Needle {
    fn new(encoding: TokenEncoding) -> Self {
        let start = format!("{PREFIX}{URL_START}");
        let text = match encoding {
            TokenEncoding::Plain => start,
            TokenEncoding::Base64 { skipped } => {
                STANDARD_NO_PAD.encode(&start[skipped..skipped + BASE64_NEEDLE_BYTES])
            }
        };
        Self {
            finder: Finder::new(&text).into_owned(),
            encoding,
        }
    }

    fn all() -> [Self; 4] {
        [
            Self::new(TokenEncoding::Plain),
            Self::new(TokenEncoding::Base64 { skipped: 0 }),
            Self::new(TokenEncoding::Base64 { skipped: 1 }),
            Self::new(TokenEncoding::Base64 { skipped: 2 }),
        ]
    }
}

/// The letters, digits and bytes of `punctuation` that `bytes` start with.
fn leading_symbols<'a>(bytes: &'a [u8], punctuation: &[u8]) -> &'a [u8] {
    let end = bytes
        .iter()
        .position(|byte| !byte.is_ascii_alphanumeric() && !punctuation.contains(byte));
    &bytes[..end.unwrap_or(bytes.len())]
}

/// A match of a needle, with the bytes that follow it.
pub(super) struct Hit<'a> {
    bytes: &'a [u8],
    encoding: TokenEncoding,
}

impl Hit<'_> {
    /// The URL inside the token, if it can be decoded.
    pub fn url(&self) -> Option<Presigned> {
        let token = self.plain_bytes()?;
        let after_prefix = token.get(PREFIX.len()..)?;
        let encoded_url = leading_symbols(after_prefix, b"-_");
        Presigned::decode(&String::from_utf8_lossy(encoded_url))
    }

    /// The token and what follows it, with any outer base64 undone.
    fn plain_bytes(&self) -> Option<Vec<u8>> {
        let TokenEncoding::Base64 { skipped } = self.encoding else {
            return Some(self.bytes.to_vec());
        };
        let symbols = leading_symbols(self.bytes, b"+/");
        let whole_groups = &symbols[..symbols.len() / 4 * 4];
        let Ok(decoded) = STANDARD_NO_PAD.decode(whole_groups) else {
            return None;
        };
        Some([&PREFIX.as_bytes()[..skipped], &decoded].concat())
    }
}

/// The needles and the buffer, which serve for every string of a file.
pub(super) struct TokenSearch {
    needles: [Needle; 4],
    window: Vec<u8>,
}

impl TokenSearch {
    pub fn new() -> Self {
        Self {
            needles: Needle::all(),
            window: vec![0; WINDOW],
        }
    }

    /// Reads `input` to its end, and calls `on_hit` once for each token.
    pub fn run(&mut self, input: &mut dyn Read, mut on_hit: impl FnMut(Hit)) -> io::Result<()> {
        let mut filled: usize = 0;
        loop {
            let count = match input.read(&mut self.window[filled..]) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                other => other?,
            };
            if count == 0 {
                self.run_on_bytes(&self.window[..filled], on_hit);
                return Ok(());
            }
            filled += count;
            if filled == WINDOW {
                // A token that starts in the tail waits for the next window, which holds all of it.
                let tail = WINDOW - MAX_HIT;
                self.find_hits(&self.window, tail, &mut on_hit);
                self.window.copy_within(tail.., 0);
                filled = MAX_HIT;
            }
        }
    }

    /// Calls `on_hit` once for each token in `bytes`.
    #[inline(always)]
    pub fn run_on_bytes(&self, bytes: &[u8], mut on_hit: impl FnMut(Hit)) {
        // Most keys and strings are too short to hold a needle.
        if bytes.len() >= MIN_NEEDLE {
            self.find_hits(bytes, bytes.len(), &mut on_hit);
        }
    }

    fn find_hits(&self, bytes: &[u8], starting_before: usize, on_hit: &mut impl FnMut(Hit)) {
        for needle in &self.needles {
            let reach = starting_before + needle.finder.needle().len() - 1;
            for start in needle.finder.find_iter(&bytes[..reach.min(bytes.len())]) {
                let end = bytes.len().min(start + MAX_HIT);
                on_hit(Hit {
                    bytes: &bytes[start..end],
                    encoding: needle.encoding,
                });
            }
        }
    }
}
