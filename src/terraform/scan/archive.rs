//! A saved plan: a zip of the changes, two states and the configuration.

use std::io::{BufReader, Read, Seek};

use zip::ZipArchive;
use zip::result::ZipError;

use super::error::{Fault, Outcome};
use super::findings::Findings;
use super::{Effect, Format, document, tfplan};
use crate::os::files::MIB;

/// For all members together.
pub(super) const MAX_INFLATED: u64 = 2048 * MIB;

const CHANGES: &str = "tfplan";
const STATE: &str = "tfstate";
/// Where the first member's name is in a zip.
const FIRST_NAME_AT: usize = 30;

impl From<ZipError> for Fault {
    fn from(error: ZipError) -> Self {
        if let ZipError::Io(error) = error {
            error.into()
        } else {
            Self::Damaged(None)
        }
    }
}

pub(super) fn is_zip(head: &[u8]) -> bool {
    head.starts_with(b"PK\x03\x04")
}

/// `head` is how `input` starts, which is all that tells a cut plan from any other broken zip.
pub(super) fn read(input: impl Read + Seek, head: &[u8], found: &mut Findings) -> Outcome<Format> {
    let starts_like_a_plan = head
        .get(FIRST_NAME_AT..)
        .is_some_and(|name| name.starts_with(CHANGES.as_bytes()));
    let mut archive = open(input).map_err(|fault| match fault {
        Fault::Damaged(_) if !starts_like_a_plan => Fault::Unknown,
        other => other,
    })?;
    for index in 0..archive.len() {
        let mut member = archive.by_index(index)?;
        let (name, size, mark) = (
            String::from_utf8_lossy(member.name_raw()).into_owned(),
            member.size(),
            found.mark(),
        );
        read_member(
            &name,
            &mut BufReader::new(member.by_ref().take(size)),
            found,
        )
        .map_err(|fault| match fault {
            // A line of a member would mean nothing to the user.
            Fault::Damaged(_) | Fault::Unknown => Fault::Damaged(None),
            other => other,
        })?;
        // Reading at the end checks the checksum, and that the size which counted towards the limit was true.
        if member.read(&mut [0])? > 0 {
            return Err(Fault::Damaged(None));
        }
        found.name_the_rest(mark, &name);
    }
    Ok(Format::Plan)
}

/// Goes by the zip's directory, so that a file past the limit is refused before anything is inflated.
fn open<R: Read + Seek>(input: R) -> Outcome<ZipArchive<R>> {
    let archive = ZipArchive::new(input)?;
    if [CHANGES, STATE]
        .iter()
        .any(|name| archive.index_for_name(name).is_none())
    {
        return Err(Fault::Unknown);
    }
    // One member of a name would hide the other.
    if archive.has_duplicate_names() {
        return Err(Fault::Damaged(None));
    }
    let inflated = (0..archive.len()).try_fold(0_u64, |sum, index| {
        archive
            .by_index_data(index)
            .map(|member| sum.saturating_add(member.size()))
    })?;
    if inflated > MAX_INFLATED {
        Err(Fault::InflatesTooFar)
    } else {
        Ok(archive)
    }
}

fn read_member(name: &str, member: &mut dyn Read, found: &mut Findings) -> Outcome<()> {
    let mark = found.mark();
    match name {
        CHANGES => tfplan::read(member, found),
        STATE => document::read(member, Effect::Replayed, found).map(drop),
        "tfstate-prev" => document::read(member, Effect::Stored, found).map(drop),
        _ if name.starts_with("tfconfig/") => found
            .search(member)
            .map(|()| found.set_effect(mark, Effect::Replayed)),
        _ => found.search(member),
    }
}
