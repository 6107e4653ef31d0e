//! A last look at a file that a folder's scan would pass over. It may be a plan or a state in a
//! form that cannot be read: inside a log, other JSON or an archive, or with parts cut away.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use memchr::memmem::Finder;
use zip::ZipArchive;

use super::error::ScanResult;
use super::json;
use super::search::TokenSearch;

/// A file whose name ends in one of these must be a plan or a state: other contents are an error.
const PLAN_OR_STATE_ENDINGS: [&str; 4] = ["tfstate", "tfstate.backup", "tfplan", "tfplan.json"];
/// What packing or encrypting adds to a name.
const PACKED_EXTENSIONS: [&str; 12] = [
    "gz", "tgz", "tar", "zip", "bz2", "xz", "zst", "b64", "base64", "gpg", "age", "enc",
];
/// Keys of plans and states. They lack the closing quote, which is escaped in JSON within JSON.
const KEYS: [&str; 8] = [
    "\"terraform_version",
    "\"format_version",
    "\"lineage",
    "\"instances",
    "\"root_module",
    "\"resource_changes",
    "\"output_changes",
    "\"sensitive",
];
/// How much of one read is kept for the next, so that a key may span the two.
const OVERLAP: usize = 32;

/// Whether a file's name says that it is a plan or a state, packed or not.
pub(super) fn is_named_plan_or_state(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let mut stem = name.as_str();
    while let Some((rest, extension)) = stem.rsplit_once('.')
        && PACKED_EXTENSIONS.contains(&extension)
    {
        stem = rest;
    }
    PLAN_OR_STATE_ENDINGS
        .iter()
        .any(|ending| stem.ends_with(ending))
}

/// Whether a file holds a token beside a key of a plan or state, or is a zip with a member that is
/// named like one.
pub(super) fn hides_plan_or_state(path: &Path) -> ScanResult<bool> {
    if let Ok(archive) = ZipArchive::new(BufReader::new(File::open(path)?)) {
        for index in 0..archive.len() {
            let member = archive.by_index_data(index)?;
            if is_named_plan_or_state(&String::from_utf8_lossy(member.name_raw())) {
                return Ok(true);
            }
        }
    }
    let mut input = KeySpotter {
        input: json::decoded(File::open(path)?),
        keys: KEYS.map(Finder::new),
        recent: Vec::new(),
        has_key: false,
    };
    let mut has_token = false;
    TokenSearch::new().run(&mut input, |hit| has_token |= hit.url().is_some())?;
    Ok(has_token && input.has_key)
}

/// A reader that notes whether one of [`KEYS`] has passed through it.
struct KeySpotter<R> {
    input: R,
    keys: [Finder<'static>; KEYS.len()],
    recent: Vec<u8>,
    has_key: bool,
}

impl<R: Read> Read for KeySpotter<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        self.recent.extend_from_slice(&buffer[..count]);
        self.has_key |= self.keys.iter().any(|key| key.find(&self.recent).is_some());
        self.recent
            .drain(..self.recent.len().saturating_sub(OVERLAP));
        Ok(count)
    }
}
