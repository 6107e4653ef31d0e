//! JSON with a wrapper's lines around it, as `hashicorp/setup-terraform` and Terragrunt leave it.
//! Those lines are searched too.

use std::io::{self, BufRead, BufReader, Read};

use super::document;
use super::error::{ScanError, ScanResult};
use super::findings::Findings;
use super::limits::MAX_PREAMBLE;
use super::scanned::ScannedKind;
use crate::finding::Level;

/// The address of a token in a wrapper's lines.
const OUTSIDE: &str = "(outside the JSON)";
/// How many bytes are read at a time.
const BUFFER: usize = 64 * 1024;

/// Searches the one JSON document of `input` and the text around it, and says which kind it is.
pub(super) fn read(input: impl Read, findings: &mut Findings) -> ScanResult<ScannedKind> {
    let mut input = BufReader::with_capacity(BUFFER, input);
    let preamble = read_preamble(&mut input)?;
    let start = findings.checkpoint();
    findings.search(&mut preamble.as_slice())?;
    findings.set_missing_addresses(start, OUTSIDE);

    let skipped_lines = memchr::memchr_iter(b'\n', &preamble).count() as u64;
    let document = match document::read(&mut input, Level::Stored, findings) {
        Ok(document) => document,
        // Prose may quote a part of a state.
        Err(ScanError::DamagedAtLine(_)) if !preamble.trim_ascii().is_empty() => {
            return Err(ScanError::NotPlanOrState);
        }
        Err(ScanError::DamagedAtLine(line)) => {
            return Err(ScanError::DamagedAtLine(line + skipped_lines));
        }
        Err(error) => return Err(error),
    };
    findings.set_missing_addresses(start, "(top level)");

    let last_line = skipped_lines + document.remainder.line;
    let mut input = BufReader::new(document.remainder.bytes.chain(input));
    let mut rest_of_line: Vec<u8> = Vec::new();
    let mut limited = input.by_ref().take(MAX_PREAMBLE as u64);
    limited.read_until(b'\n', &mut rest_of_line)?;
    if !rest_of_line.trim_ascii().is_empty() {
        return Err(ScanError::DamagedAtLine(last_line));
    }

    let mut lines = LineByLine {
        input,
        line: last_line + 1,
        is_at_line_start: true,
        object_line: None,
    };
    findings.search(&mut lines)?;
    findings.set_missing_addresses(start, OUTSIDE);
    // A second document may be a plan, and a search alone cannot say what that would replay.
    match lines.object_line {
        Some(line) => Err(ScanError::DamagedAtLine(line)),
        None => Ok(document.kind),
    }
}

/// Reads up to the first `{` that starts a line, apart from indentation.
fn read_preamble(input: &mut impl BufRead) -> ScanResult<Vec<u8>> {
    let mut preamble: Vec<u8> = Vec::new();
    let mut is_line_blank = true;
    while preamble.len() <= MAX_PREAMBLE {
        let Some(&byte) = input.fill_buf()?.first() else {
            break;
        };
        if byte == b'{' && is_line_blank {
            return Ok(preamble);
        }
        is_line_blank = byte == b'\n' || (is_line_blank && byte.is_ascii_whitespace());
        preamble.push(byte);
        input.consume(1);
    }
    Err(ScanError::NotPlanOrState)
}

/// A reader that stops at the end of each line, to see how the next one starts.
struct LineByLine<R> {
    input: R,
    line: u64,
    is_at_line_start: bool,
    /// The first line that starts with `{`.
    object_line: Option<u64>,
}

impl<R: BufRead> Read for LineByLine<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let available = self.input.fill_buf()?;
        let available = &available[..available.len().min(buffer.len())];
        if self.is_at_line_start && available.starts_with(b"{") {
            self.object_line.get_or_insert(self.line);
        }
        let line_end = memchr::memchr(b'\n', available);
        let count = line_end.map_or(available.len(), |end| end + 1);
        buffer[..count].copy_from_slice(&available[..count]);
        self.input.consume(count);
        self.is_at_line_start = line_end.is_some();
        self.line += u64::from(line_end.is_some());
        Ok(count)
    }
}
