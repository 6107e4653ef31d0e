//! The source that a module has, and that was not read.

use crate::finding::{Finding, UNFOLLOWED_EXPRESSION};
use crate::hcl::Place;

/// A block or a setting that brings in source which was not read.
#[derive(Clone)]
pub struct Gap {
    pub place: Place,
    pub kind: GapKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum GapKind {
    Generated,
    Include,
    /// The `source` of a Terragrunt unit.
    UnitSource,
    /// A module call past the limit.
    Call,
}

impl GapKind {
    pub fn at(self, place: &Place) -> Gap {
        Gap {
            place: place.clone(),
            kind: self,
        }
    }
}

impl Gap {
    pub fn to_finding(&self) -> Finding {
        let message = match self.kind {
            GapKind::Generated => {
                "only the tool that generates source can work out all that this block gives"
            }
            GapKind::Include => {
                "the file that this includes was not found, so what it generates was not read"
            }
            GapKind::UnitSource => {
                "this module was not read, because it is remote or its path could not be followed"
            }
            GapKind::Call => {
                "this module was not read, because it is past the limit on module calls"
            }
        };
        let remedy = "Check a saved plan with `ekstoken scan`";
        let places = std::slice::from_ref(&self.place);
        Finding::at(
            UNFOLLOWED_EXPRESSION,
            places,
            "configuration",
            message,
            remedy,
        )
    }
}
