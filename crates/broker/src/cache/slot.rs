//! One entry's place in the folder: waiting for whoever is filling it, and filling it ourselves.

use std::time::{Duration, Instant};

use chrono::TimeDelta;
use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::http::TimeBudget;
use ekstoken_base::os::lock::{FileLock, Wait};
use ekstoken_base::time::Clock;

use super::entry::{Entry, Sealable};
use super::failure;
use super::folder::CacheFolder;
use super::key::{CacheKey, Label};
use super::seal::{EntryCipher, EntryId};
use super::wrapping_key::WrappingKey;
use crate::aws::AwsClient;
use crate::batch;

/// An entry with less time left than this is renewed. A token's reported expiry is a minute
/// before that of its credentials, so clients get four minutes or more.
pub const RENEW_WITHIN: TimeDelta = TimeDelta::minutes(5);

/// When stored entries are replaced.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Renewal {
    /// Shortly before they expire.
    #[default]
    WhenDue,
    /// At once, as `login --force` asks.
    Forced,
}

/// An answer, and what the cache did to get it.
pub struct Cached<T = Entry> {
    pub entry: T,
    pub status: CacheStatus,
}

pub struct Slot<'a> {
    pub folder: &'a CacheFolder,
    pub wrapping_key: Option<&'a WrappingKey>,
    pub key: &'a CacheKey<'a>,
    pub cipher: EntryCipher,
    pub renewal: Renewal,
    pub clock: Clock,
}

impl Slot<'_> {
    /// The stored entry, unless it is due for renewal.
    pub fn hit<T: Sealable>(&self) -> Option<Cached<T>> {
        Some(Cached {
            entry: self.read_lasting(RENEW_WITHIN)?,
            status: CacheStatus::Hit(self.cipher.id.clone()),
        })
    }

    /// The stored entry, if it has more than `min_life` left.
    pub fn read_lasting<T: Sealable>(&self, min_life: TimeDelta) -> Option<T> {
        if self.renewal == Renewal::Forced {
            return None;
        }
        let entry: T = self.folder.read(&self.cipher, self.key.presented)?;
        let life = entry.expires() - self.clock.now();
        (life > min_life).then_some(entry)
    }

    /// Gets a new entry, from the process that is fetching it or else from `fetch`. `time_limit`
    /// covers both the wait and the calls.
    pub fn fill<T: Sealable>(
        &self,
        route: &Route,
        time_limit: Option<Duration>,
        fetch: impl FnOnce() -> Result<T>,
    ) -> Result<Cached<T>> {
        let started = Instant::now();
        let time_limit = [time_limit, TimeBudget::time_left()]
            .into_iter()
            .flatten()
            .min();
        let lock_path = self.folder.lock_path(self.cipher.id.as_str());
        let max_wait = time_limit.unwrap_or(route.max_wait);
        let lock = match FileLock::wait(&lock_path, max_wait, |note| self.outcome(note, route)) {
            Wait::Done(outcome) => return outcome,
            Wait::OurTurn(lock) => lock,
        };

        let time_left = time_limit.map(|limit| limit.saturating_sub(started.elapsed()));
        if time_left == Some(Duration::ZERO) {
            return Err(out_of_time());
        }
        let _budget = time_left.map(TimeBudget::start);

        if let Some(wrapping_key) = self.wrapping_key {
            wrapping_key.extend_life();
        }
        let sweeps = batch::claim_sweep();
        if sweeps {
            self.folder.prune(self.clock.now());
        }
        let error = match fetch() {
            Ok(entry) => {
                let cached = self.store(entry);
                if sweeps {
                    self.folder.trim(&self.cipher.id);
                }
                return Ok(cached);
            }
            Err(error) => error,
        };
        if let Some(lock) = lock
            && failure::is_shared(&error, self.key.exchange)
            && let Some(note) = failure::seal(&error, &route.description, &self.cipher)
        {
            lock.release_with_note(note);
        }
        Err(error)
    }

    /// What another process's exchange came to: the entry that it stored, or its note's failure.
    fn outcome<T: Sealable>(&self, note: &mut [u8], route: &Route) -> Option<Result<Cached<T>>> {
        if let Some(cached) = self.hit() {
            return Some(Ok(cached));
        }
        failure::open(note, &route.description, &self.cipher).map(Err)
    }

    fn store<T: Sealable>(&self, entry: T) -> Cached<T> {
        if entry.expires() <= self.clock.now() {
            let status = CacheStatus::NotStored;
            return Cached { entry, status };
        }
        let keyring = self.wrapping_key.map(WrappingKey::keyring);
        let label = Label::new(self.key, keyring, entry.expires());
        let status = match self.folder.write(&self.cipher, &label, &entry) {
            Ok(()) => CacheStatus::Stored,
            Err(_) => CacheStatus::NotStored,
        };
        Cached { entry, status }
    }
}

fn out_of_time() -> Error {
    Kind::Unreachable.error(
        "renewing them is taking too long",
        "If this goes on, run `ekstoken doctor`",
    )
}

/// The time that a process needs around its call, to start and to store the answer.
const MARGIN: Duration = Duration::from_secs(5);

/// How long to wait for another process's exchange, and what must match to share its failure.
pub struct Route {
    pub(super) max_wait: Duration,
    pub(super) description: String,
}

impl Route {
    /// The route of this client's calls: its region and its time limits.
    pub fn of(aws: &AwsClient) -> Self {
        let policy = aws.http().retry_policy();
        Self {
            max_wait: policy.deadline + MARGIN,
            description: format!("{} {policy:?}", aws.signing_region()),
        }
    }

    /// Allows for a process that waits this long for a person before it calls.
    pub fn after_prompt(mut self, timeout: Duration) -> Self {
        self.max_wait += timeout;
        self
    }
}

#[derive(Clone, Debug)]
pub enum CacheStatus {
    /// A fresh entry was used.
    Hit(EntryId),
    /// An entry that expires soon was used, because renewing it failed with this error.
    Stale(EntryId, Error),
    /// AWS was asked, and its answer was stored.
    Stored,
    /// AWS was asked, and the cache is off or could not be written.
    NotStored,
}

impl CacheStatus {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Hit(_) => "hit",
            Self::Stale(..) => "stale",
            Self::Stored => "stored",
            Self::NotStored => "not stored",
        }
    }

    pub fn entry_used(&self) -> Option<&EntryId> {
        match self {
            Self::Hit(id) | Self::Stale(id, _) => Some(id),
            Self::Stored | Self::NotStored => None,
        }
    }

    pub fn renewal_error(&self) -> Option<&Error> {
        match self {
            Self::Stale(_, error) => Some(error),
            Self::Hit(_) | Self::Stored | Self::NotStored => None,
        }
    }
}
