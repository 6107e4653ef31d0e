//! The record of how credentials were obtained, which `whoami`, `doctor` and `--debug` show.

use std::fmt;
use std::time::Duration;

use ekstoken_base::error::{Error, Result};

use crate::aws::Origin;
use crate::cache::{CacheStatus, EntryId};

const SLOW_HELPER: Duration = Duration::from_millis(300);

/// A result, with the steps that were taken towards it. A failure has steps too.
#[must_use]
pub struct Traced<T> {
    pub result: Result<T>,
    pub steps: Steps,
}

/// One source that gave credentials, or one role that was assumed.
#[derive(Clone, Debug)]
pub struct Step {
    pub description: String,
    /// The flag, variable or profile that called for this step.
    pub origin: Origin,
    /// `None` for a source that is never cached.
    pub cache: Option<CacheStatus>,
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, from {}", self.description, self.origin)?;
        if let Some(status) = &self.cache {
            write!(f, " (cache: {})", status.name())?;
        }
        Ok(())
    }
}

/// The steps from a source to the credentials that sign, in order.
#[derive(Clone, Debug, Default)]
pub struct Steps {
    steps: Vec<Step>,
    /// Identity lookups are not shown as steps, but they go through the cache as well.
    identity_lookups: Vec<CacheStatus>,
    pub(crate) is_second_attempt: bool,
    /// How long a helper took whose credentials could have been cached.
    pub(crate) helper_time: Duration,
}

impl Steps {
    pub(super) fn push(&mut self, step: Step) {
        self.steps.push(step);
    }

    pub(super) fn push_identity_lookup(&mut self, status: CacheStatus) {
        self.identity_lookups.push(status);
    }

    /// The first step is the source, so its origin says where the user's credentials came from.
    pub fn iter(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter()
    }

    /// Whether they were taken afresh, after STS had rejected a session from the cache.
    pub fn replace_rejected_session(&self) -> bool {
        self.is_second_attempt
    }

    /// Whether anything was taken from the cache rather than from AWS.
    pub fn used_cache(&self) -> bool {
        self.entries_used().next().is_some()
    }

    /// Adds where rejected credentials came from, and the way out. AWS denies a revoked session in
    /// the same words as one that lacks a permission.
    pub fn with_source(&self, mut error: Error) -> Error {
        let mut statuses = self.iter().filter_map(|step| step.cache.as_ref());
        let used_session = statuses.any(|status| status.entry_used().is_some());
        if used_session && (error.is_access_denied() || error.may_be_bad_credentials()) {
            error.remedy += ". If the cached session was revoked, run `ekstoken cache clear`";
        } else if let Some(Step { origin, .. }) = self.steps.first()
            && error.rejects_keys()
        {
            error.cause += &format!("; the credentials come from {origin}");
            error.remedy += origin.how_to_choose_another();
        }
        error
    }

    /// Advice, if a helper was slow and caching would spare the wait.
    pub fn slow_helper(&self) -> Option<String> {
        let seconds = self.helper_time.as_secs_f64();
        (self.helper_time > SLOW_HELPER).then(|| {
            format!(
                "the helper takes {seconds:.1} s for every token; to cache its credentials, add \
                 --cache-process or run `ekstoken kubeconfig convert --cache-process`"
            )
        })
    }

    /// Whether some step got a session that the cache did not keep.
    pub fn has_unstored_session(&self) -> bool {
        self.iter()
            .any(|step| matches!(step.cache, Some(CacheStatus::NotStored)))
    }

    /// Why a cache entry that expires soon could not be renewed, if one was used in spite of that.
    pub fn failed_renewal(&self) -> Option<&Error> {
        self.cache_statuses().find_map(CacheStatus::renewal_error)
    }

    pub(super) fn entries_used(&self) -> impl Iterator<Item = &EntryId> {
        self.cache_statuses().filter_map(CacheStatus::entry_used)
    }

    fn cache_statuses(&self) -> impl Iterator<Item = &CacheStatus> {
        let of_steps = self.iter().filter_map(|step| step.cache.as_ref());
        of_steps.chain(&self.identity_lookups)
    }
}
