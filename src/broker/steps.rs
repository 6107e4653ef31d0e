//! The record of how the broker got from a source to the signer.

use crate::aws::Origin;
use crate::base::error::Error;
use crate::broker::cache::{EntryId, Outcome};

#[derive(Clone, Debug)]
pub struct Step {
    pub what: String,
    pub origin: Origin,
    /// `None` for a source that is never cached.
    pub cache: Option<Outcome>,
}

#[derive(Clone, Debug, Default)]
pub struct Trail {
    pub steps: Vec<Step>,
    /// Look-ups of who some credentials belong to.
    pub lookups: Vec<Outcome>,
}

impl Trail {
    fn outcomes(&self) -> impl Iterator<Item = &Outcome> {
        self.steps
            .iter()
            .filter_map(|step| step.cache.as_ref())
            .chain(&self.lookups)
    }

    pub fn entries_used(&self) -> impl Iterator<Item = &EntryId> {
        self.outcomes().filter_map(|outcome| match outcome {
            Outcome::Hit(id) | Outcome::Stale(id, _) => Some(id),
            Outcome::Stored | Outcome::NotStored => None,
        })
    }

    pub fn failed_renewal(&self) -> Option<&Error> {
        self.outcomes().find_map(|outcome| {
            if let Outcome::Stale(_, error) = outcome {
                Some(error)
            } else {
                None
            }
        })
    }
}

impl std::fmt::Display for Step {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}, from {}", self.what, self.origin)?;
        self.cache
            .as_ref()
            .map_or(Ok(()), |outcome| write!(f, " (cache: {})", outcome.name()))
    }
}
