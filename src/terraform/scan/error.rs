//! Why a file could not be scanned. None of these quotes the file.

use std::io;

use super::MAX_PIPED_PLAN;
use super::archive::MAX_INFLATED;
use super::json::{DEEPEST, LONGEST_KEY};
use crate::base::error::{Error, Kind};
use crate::os::files::MIB;

pub type Outcome<T> = Result<T, Fault>;

#[derive(Debug)]
pub enum Fault {
    Unreadable(io::Error),
    Empty,
    /// Nothing in it says that it is a plan or a state.
    Unknown,
    /// A folder with no plan or state under it.
    NothingInside,
    Encrypted,
    WrongEncoding,
    /// With the line of the JSON, where that is known.
    Damaged(Option<u64>),
    TooDeep,
    KeyTooLong,
    InflatesTooFar,
    PipedPlanTooLarge,
}

/// An error that is not the system's comes from a decoder, and so from the file's contents.
impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        if error.raw_os_error().is_some() {
            Self::Unreadable(error)
        } else {
            Self::Damaged(None)
        }
    }
}

impl Fault {
    pub fn into_error(self, name: &str) -> Error {
        const WRITE_AGAIN: &str = "Write or download it again";
        const CHECK_ORIGIN: &str = "Check that Terraform or OpenTofu wrote it";
        let (what, remedy): (String, &str) = match self {
            Self::Unreadable(error) => (
                format!("cannot be read: {error}"),
                "Check the path, and that you may read it",
            ),
            Self::Empty => ("is empty".into(), "Check the command that wrote it"),
            Self::Unknown => (
                "is not a Terraform or OpenTofu plan or state".into(),
                "Give the file of `plan -out`, the output of `show -json` or a state file, unpacked and with nothing added",
            ),
            Self::NothingInside => (
                "holds no plan or state".into(),
                "Name the files, or save a plan with `plan -out`",
            ),
            Self::Encrypted => (
                "is encrypted, so its tokens cannot be seen".into(),
                "Where the key is at hand, run `tofu show -json FILE | ekstoken scan -`",
            ),
            Self::WrongEncoding => (
                "is neither UTF-8 nor UTF-16 with a byte order mark".into(),
                "Save it as UTF-8",
            ),
            Self::Damaged(None) => ("is cut short or damaged".into(), WRITE_AGAIN),
            Self::Damaged(Some(line)) => (
                format!("is cut short or damaged at line {line}"),
                WRITE_AGAIN,
            ),
            Self::TooDeep => (
                format!("nests deeper than the limit of {DEEPEST} levels"),
                CHECK_ORIGIN,
            ),
            Self::KeyTooLong => (
                format!("has a key over the limit of {} MiB", LONGEST_KEY / MIB),
                CHECK_ORIGIN,
            ),
            Self::InflatesTooFar => (
                format!("inflates past the limit of {} MiB", MAX_INFLATED / MIB),
                "Scan the output of `show -json`, which may be of any size",
            ),
            Self::PipedPlanTooLarge => (
                format!(
                    "is a binary plan over the limit of {} MiB for a pipe",
                    MAX_PIPED_PLAN / MIB
                ),
                "Give the plan's path",
            ),
        };
        Kind::Input.error(format!("{name} {what}"), remedy)
    }
}
