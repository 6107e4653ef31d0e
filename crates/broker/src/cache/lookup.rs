//! Looking up an exchange, and making it when no fresh entry has its answer.

use std::cell::{Cell, OnceCell};
use std::time::{Duration, Instant};

use chrono::TimeDelta;
use ekstoken_args::Store;
use ekstoken_base::error::Result;
use ekstoken_base::http::Proxies;
use ekstoken_base::os::host::Host;
use ekstoken_base::time::Clock;

use super::entry::Sealable;
use super::folder::CacheFolder;
use super::key::{CacheKey, Label, Presented};
use super::keyring::Keyring;
use super::seal::{EntryCipher, EntryId};
use super::slot::{CacheStatus, Cached, Renewal, Route, Slot};
use super::wrapping_key::WrappingKey;

/// An entry with less time left than this is not used even when renewal fails, because its token
/// could expire on the way to the cluster.
const MIN_FALLBACK_LIFE: TimeDelta = TimeDelta::seconds(15);
/// The time that one run spends, in all, on renewing entries that it could still use.
const RENEWAL_TIME: Duration = Duration::from_secs(2);
/// The life that an entry needs to be usable after that time.
const MIN_LIFE_FOR_BRIEF_RENEWAL: TimeDelta = TimeDelta::seconds(18);

pub struct Cache {
    store: Store,
    renewal: Renewal,
    /// `None` when no variable names a home or a cache folder.
    folder: Option<CacheFolder>,
    keyrings: Vec<Keyring>,
    /// Read on first use, so that a run with no exchange never opens a keyring.
    wrapping_key: OnceCell<Option<WrappingKey>>,
    renewal_time_left: Cell<Duration>,
    proxies: Proxies,
    clock: Clock,
}

/// Where entries are kept while the cache is on.
struct Storage<'a> {
    folder: &'a CacheFolder,
    wrapping_key: Option<&'a WrappingKey>,
}

impl Cache {
    pub fn new(store: Store, renewal: Renewal, host: &Host) -> Result<Self> {
        Ok(Self {
            store,
            renewal,
            folder: host.cache_folder().map(CacheFolder::under),
            keyrings: Keyring::candidates(&host.env)?,
            wrapping_key: OnceCell::new(),
            renewal_time_left: Cell::new(RENEWAL_TIME),
            proxies: Proxies::from_env(&host.env),
            clock: host.clock,
        })
    }

    /// Returns the entry for `key`: the stored one if it is fresh, or else what `fetch` gives.
    ///
    /// Parallel processes share one `fetch`, and its failure too. Each waits as long as its route
    /// allows, and then fetches for itself. While the stored entry is still usable, renewing it
    /// gets only a short time.
    pub fn obtain<T: Sealable>(
        &self,
        key: &CacheKey,
        route: Route,
        fetch: impl FnOnce() -> Result<T>,
    ) -> Result<Cached<T>> {
        let Some(Storage {
            folder,
            wrapping_key,
        }) = self.storage_for(key)
        else {
            return Ok(Cached {
                entry: fetch()?,
                status: CacheStatus::NotStored,
            });
        };
        let slot = Slot {
            folder,
            wrapping_key,
            key,
            cipher: EntryCipher::derive(key, wrapping_key.map(WrappingKey::expose))?,
            renewal: self.renewal,
            clock: self.clock,
        };
        if let Some(cached) = slot.hit() {
            return Ok(cached);
        }

        let mut route: Route = route;
        route.description += &self.proxies.fingerprint();
        let filled = if slot.read_lasting::<T>(MIN_LIFE_FOR_BRIEF_RENEWAL).is_some() {
            self.renew_briefly(&slot, &route, fetch)
        } else {
            slot.fill(&route, None, fetch)
        };
        let error = match filled {
            Ok(cached) => return Ok(cached),
            Err(error) => error,
        };
        let Some(entry) = slot.read_lasting(MIN_FALLBACK_LIFE) else {
            return Err(error);
        };
        let status = CacheStatus::Stale(slot.cipher.id, error);
        Ok(Cached { entry, status })
    }

    /// The sessions of a chain come due together, so they share the time for renewal.
    fn renew_briefly<T: Sealable>(
        &self,
        slot: &Slot,
        route: &Route,
        fetch: impl FnOnce() -> Result<T>,
    ) -> Result<Cached<T>> {
        let started = Instant::now();
        let limit = self.renewal_time_left.get();
        let filled = slot.fill(route, Some(limit), fetch);
        self.renewal_time_left
            .set(limit.saturating_sub(started.elapsed()));
        filled
    }

    /// Whether a keyring holds part of each entry's key.
    pub fn has_keyring(&self) -> bool {
        self.storage()
            .is_some_and(|storage| storage.wrapping_key.is_some())
    }

    pub fn evict(&self, id: &EntryId) {
        if let Some(folder) = &self.folder {
            folder.remove(id);
        }
    }

    /// Where entries are kept, in words.
    pub fn describe(&self) -> String {
        if let Some(storage) = self.storage() {
            if let Some(key) = storage.wrapping_key {
                key.extend_life();
            }
            let path = storage.folder.path().display();
            return match storage.wrapping_key {
                Some(key) => format!("{path}, with a key in the {}", key.keyring()),
                None => format!("{path}, owner-only files"),
            };
        }
        if self.store == Store::None {
            "off".to_owned()
        } else if self.folder.is_none() {
            "off: no variable names a home or cache folder".to_owned()
        } else {
            "off: no keyring answers without a prompt".to_owned()
        }
    }

    /// The labels of every store's entries, after those that have expired are removed.
    pub fn list(&self) -> Result<Vec<Label>> {
        let Some(folder) = &self.folder else {
            return Ok(Vec::new());
        };
        folder.prune(self.clock.now());
        folder.labels()
    }

    /// Removes every entry of every store, and returns how many there were.
    pub fn clear(&self) -> Result<usize> {
        let Some(folder) = &self.folder else {
            return Ok(0);
        };
        for &keyring in &self.keyrings {
            WrappingKey::delete(keyring, folder);
        }
        folder.clear()
    }

    /// `None` when the cache is off, or when no secret at all would go into the entry's key.
    fn storage_for(&self, key: &CacheKey) -> Option<Storage<'_>> {
        let storage = self.storage()?;
        if matches!(key.presented, Presented::Nothing) && storage.wrapping_key.is_none() {
            return None;
        }
        Some(storage)
    }

    /// `None` when the cache is off.
    fn storage(&self) -> Option<Storage<'_>> {
        let folder = self.folder.as_ref()?;
        let wrapping_key = match self.store {
            Store::Auto => self.wrapping_key(folder),
            Store::Keyring => Some(self.wrapping_key(folder)?),
            Store::File => None,
            Store::None => return None,
        };
        Some(Storage {
            folder,
            wrapping_key,
        })
    }

    /// The folder's key, from the first keyring that answers.
    fn wrapping_key(&self, folder: &CacheFolder) -> Option<&WrappingKey> {
        let key = self.wrapping_key.get_or_init(|| {
            let mut keyrings = self.keyrings.iter();
            keyrings.find_map(|&keyring| WrappingKey::read_or_create(keyring, folder))
        });
        key.as_ref()
    }
}
