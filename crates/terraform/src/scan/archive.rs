//! A saved plan: a zip of the changes, two states and the configuration.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufReader, Read, Seek};

use zip::ZipArchive;
use zip::result::ZipError;

use super::error::{ScanError, ScanResult};
use super::findings::Findings;
use super::limits::MAX_INFLATED;
use super::{document, tfplan};
use crate::analysis::MAX_TEXT;
use crate::finding::Level;
use crate::source::MAX_FILE;

const CHANGES: &str = "tfplan";
/// The state as the plan refreshed it. An apply takes its data sources from here.
const STATE: &str = "tfstate";
/// The state as the previous run left it.
const PREVIOUS_STATE: &str = "tfstate-prev";
const LOCK_FILE: &str = ".terraform.lock.hcl";
const CONFIGURATION_FOLDER: &str = "tfconfig/";
/// Where the first member's name is in a zip.
const FIRST_NAME_OFFSET: usize = 30;

impl From<ZipError> for ScanError {
    fn from(error: ZipError) -> Self {
        match error {
            ZipError::Io(error) => error.into(),
            _ => Self::Damaged,
        }
    }
}

pub(super) fn is_zip(head: &[u8]) -> bool {
    head.starts_with(b"PK\x03\x04")
}

/// Searches every member of a saved plan. `head` is the first bytes of `input`.
pub(super) fn read(
    input: impl Read + Seek,
    head: &[u8],
    findings: &mut Findings,
) -> ScanResult<()> {
    let mut archive = match open(input) {
        Err(ScanError::Damaged) if !starts_like_a_plan(head) => {
            return Err(ScanError::NotPlanOrState);
        }
        other => other?,
    };
    let mut releases: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for index in 0..archive.len() {
        let mut member = archive.by_index(index)?;
        let name = String::from_utf8_lossy(member.name_raw()).into_owned();
        let stated_size = member.size();
        let start = findings.checkpoint();

        let mut contents = BufReader::new(member.by_ref().take(stated_size));
        match read_member(&name, &mut contents, findings) {
            // A line number within a member would mean nothing to the user.
            Err(ScanError::DamagedAtLine(_) | ScanError::NotPlanOrState) => {
                return Err(ScanError::Damaged);
            }
            other => other?,
        }
        // A read at the end verifies the checksum, and the size that counted towards the limit.
        if member.read(&mut [0])? > 0 {
            return Err(ScanError::Damaged);
        }
        findings.set_missing_addresses(start, &name);
        if name == STATE || name == PREVIOUS_STATE {
            releases.insert(name, std::mem::take(&mut findings.facts.releases));
        }
    }
    // A destroy plan records no drift, but every plan has both states. A release that was only
    // moved leaves their number the same.
    let [before, after] =
        [PREVIOUS_STATE, STATE].map(|name| releases.remove(name).unwrap_or_default());
    if after.len() < before.len() {
        findings.facts.deleted_releases = &before - &after;
    }
    Ok(())
}

/// The first member's name is all that tells a plan that was cut short from any other broken zip.
fn starts_like_a_plan(head: &[u8]) -> bool {
    head.get(FIRST_NAME_OFFSET..)
        .is_some_and(|name| name.starts_with(CHANGES.as_bytes()))
}

/// Opens a zip and checks its directory, so that a plan past the limit is refused before anything
/// is inflated.
fn open<R: Read + Seek>(input: R) -> ScanResult<ZipArchive<R>> {
    let archive = ZipArchive::new(input)?;
    if archive.index_for_name(CHANGES).is_none() || archive.index_for_name(STATE).is_none() {
        return Err(ScanError::NotPlanOrState);
    }
    // Of two members with one name, one would hide the other.
    if archive.has_duplicate_names() {
        return Err(ScanError::Damaged);
    }
    let mut inflated: u64 = 0;
    for index in 0..archive.len() {
        let size = archive.by_index_data(index)?.size();
        inflated = inflated.saturating_add(size);
    }
    if inflated > MAX_INFLATED {
        return Err(ScanError::InflatesTooFar);
    }
    Ok(archive)
}

fn read_member(name: &str, member: &mut dyn Read, findings: &mut Findings) -> ScanResult<()> {
    let start = findings.checkpoint();
    match name {
        CHANGES => tfplan::read(member, findings)?,
        STATE => read_state(member, Level::Replayed, findings)?,
        PREVIOUS_STATE => {
            read_state(member, Level::Stored, findings)?;
            findings.set_effect(start, Level::Warning);
        }
        LOCK_FILE => {
            let text = findings.search_keeping(member, MAX_TEXT)?;
            findings.facts.lock_file = String::from_utf8_lossy(&text).into_owned();
        }
        _ => {
            if let Some(path) = name.strip_prefix(CONFIGURATION_FOLDER) {
                // One byte more lets the parser see that a file is past its limit.
                let bytes = findings.search_keeping(member, MAX_FILE as usize + 1)?;
                findings.facts.add_source(path, bytes);
            }
        }
    }
    findings.search(member)?;
    if name.starts_with(CONFIGURATION_FOLDER) {
        findings.set_effect(start, Level::Replayed);
    }
    Ok(())
}

/// Reads a member that is one JSON document, with only whitespace after it.
fn read_state(
    member: &mut dyn Read,
    data_effect: Level,
    findings: &mut Findings,
) -> ScanResult<()> {
    let remainder = document::read(member, data_effect, findings)?.remainder;
    for byte in BufReader::new(remainder.bytes.chain(member)).bytes() {
        if !b" \t\r\n".contains(&byte?) {
            return Err(ScanError::Damaged);
        }
    }
    Ok(())
}
