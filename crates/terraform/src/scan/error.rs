//! Why a file could not be scanned. None of these quotes the file.

use std::{fmt, io};

use ekstoken_base::os::files::MIB;

use super::limits::{MAX_DEPTH, MAX_INFLATED, MAX_PIPED_PLAN};
use crate::finding::{Finding, Location, UNREAD_FILE};

pub type ScanResult<T> = Result<T, ScanError>;

#[derive(Debug)]
pub enum ScanError {
    Unreadable(io::Error),
    Empty,
    NotPlanOrState,
    /// A file of another kind with a plan or a state inside it.
    Embedded,
    /// A folder with no plan or state under it.
    NothingInFolder,
    Encrypted,
    /// A plan that Terraform saved although planning failed.
    Errored,
    Damaged,
    DamagedAtLine(u64),
    TooDeep,
    InflatesTooFar,
    PipedPlanTooLarge,
}

/// An error that is not the system's comes from a decoder, and so from the file's contents.
impl From<io::Error> for ScanError {
    fn from(error: io::Error) -> Self {
        if error.raw_os_error().is_some() {
            Self::Unreadable(error)
        } else {
            Self::Damaged
        }
    }
}

impl ScanError {
    /// What the user is told of the file called `name`.
    pub fn to_finding(&self, name: &str) -> Finding {
        let location = Location {
            file: Some(name.to_owned()),
            ..Location::default()
        };
        Finding::new(
            UNREAD_FILE,
            location,
            name,
            &format!("{name} {self}"),
            self.remedy(),
        )
    }

    fn remedy(&self) -> &'static str {
        match self {
            Self::Unreadable(_) => "Check the path, and that you may read it",
            Self::Empty => "Check the command that wrote it",
            Self::NotPlanOrState | Self::Embedded => {
                "Give the file of `plan -out`, the output of `show -json` or a state file, \
                 unpacked and with nothing added"
            }
            Self::NothingInFolder => "Name the files, or save a plan with `plan -out`",
            Self::Encrypted => {
                "Where the key is at hand, run `tofu show -json FILE | ekstoken scan -`"
            }
            Self::Errored => "Correct what made the plan fail, plan again, and delete this file",
            Self::Damaged | Self::DamagedAtLine(_) => "Write or download it again",
            Self::TooDeep => "Check that Terraform or OpenTofu wrote it",
            Self::InflatesTooFar => "Scan the output of `show -json`, which may be of any size",
            Self::PipedPlanTooLarge => "Give the plan's path",
        }
    }
}

/// The rest of a sentence that starts with the file's name.
impl fmt::Display for ScanError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unreadable(error) => write!(f, "cannot be read: {error}"),
            Self::Empty => write!(f, "is empty"),
            Self::NotPlanOrState => write!(f, "is not a Terraform or OpenTofu plan or state"),
            Self::Embedded => write!(f, "holds a plan or state in a form that cannot be read"),
            Self::NothingInFolder => write!(f, "holds no plan or state"),
            Self::Encrypted => write!(f, "is encrypted, so its tokens cannot be seen"),
            Self::Errored => write!(f, "is from a plan that failed, so it is incomplete"),
            Self::Damaged => write!(f, "is cut short or damaged"),
            Self::DamagedAtLine(line) => write!(f, "is cut short or damaged at line {line}"),
            Self::TooDeep => write!(f, "nests deeper than the limit of {MAX_DEPTH} levels"),
            Self::InflatesTooFar => {
                write!(f, "inflates past the limit of {} MiB", MAX_INFLATED / MIB)
            }
            Self::PipedPlanTooLarge => write!(
                f,
                "is a binary plan over the limit of {} MiB for a pipe",
                MAX_PIPED_PLAN / MIB
            ),
        }
    }
}
