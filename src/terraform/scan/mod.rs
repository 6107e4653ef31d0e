//! Finding tokens in Terraform's and OpenTofu's plans and state, as streams and in bounded memory.

mod archive;
mod document;
mod error;
mod findings;
mod folder;
mod json;
mod protobuf;
mod search;
#[cfg(test)]
mod tests;
mod tfplan;

use std::fs::File;
use std::io::{BufReader, Cursor, Read};
use std::path::Path;

use serde::Serialize;

pub use self::error::Outcome;
pub use self::findings::{Effect, Finding};
pub use self::folder::folder;
pub use self::search::without_tokens;

use self::error::Fault;
use self::findings::Findings;
use crate::os::files::MIB;

/// A zip is read from its end, so one from a pipe is held in memory: a temporary file would put its tokens on disk.
const MAX_PIPED_PLAN: u64 = 32 * MIB;
/// Enough to reach the name of a zip's first member.
const HEAD_BYTES: u64 = 64;

/// The names in JSON are a public contract.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    Plan,
    PlanJson,
    State,
    StateJson,
}

#[derive(Debug)]
pub struct Scanned {
    pub format: Format,
    pub findings: Vec<Finding>,
    /// There were more tokens than are listed.
    pub truncated: bool,
}

pub fn file(path: &Path) -> Outcome<Scanned> {
    let mut file = File::open(path)?;
    let head = head(&mut file)?;
    if !archive::is_zip(&head) || !file.metadata()?.is_file() {
        return stream(head.as_slice().chain(file));
    }
    Findings::gather(|found| archive::read(BufReader::new(file), &head, found))
}

pub fn stream(mut input: impl Read) -> Outcome<Scanned> {
    let head = head(&mut input)?;
    let mut input = head.as_slice().chain(input);
    if !archive::is_zip(&head) {
        let scanned = Findings::gather(|found| {
            document::read(&mut json::decoded(&mut input), Effect::Stored, found)
        });
        return match scanned {
            Err(Fault::Unknown) if is_undecoded_json(&head) => Err(Fault::WrongEncoding),
            other => other,
        };
    }
    let mut bytes: Vec<u8> = Vec::new();
    if input.take(MAX_PIPED_PLAN + 1).read_to_end(&mut bytes)? as u64 > MAX_PIPED_PLAN {
        return Err(Fault::PipedPlanTooLarge);
    }
    Findings::gather(|found| archive::read(Cursor::new(bytes), &head, found))
}

/// Whether an input starts like a JSON object with NULs between its characters. Such a file may be
/// a state, so it must not be passed over as a file of another kind.
fn is_undecoded_json(head: &[u8]) -> bool {
    let text = crate::base::text::decode(head.to_vec());
    let visible: String = text.chars().filter(char::is_ascii_graphic).collect();
    text.contains('\0') && visible.starts_with("{\"")
}

fn head(input: &mut impl Read) -> Outcome<Vec<u8>> {
    let mut head: Vec<u8> = Vec::new();
    input.take(HEAD_BYTES).read_to_end(&mut head)?;
    if head.is_empty() {
        Err(Fault::Empty)
    } else {
        Ok(head)
    }
}
