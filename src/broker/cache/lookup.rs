//! Looking up an exchange, and making it when no fresh entry has its answer.

use std::cell::OnceCell;
use std::time::Duration;

use chrono::TimeDelta;

use super::entry::Entry;
use super::folder::Folder;
use super::key::CacheKey;
use super::keyring::Keyring;
use super::label::Label;
use super::lock::{Lock, Wait};
use super::seal::{EntryCipher, EntryId};
use super::sealable::Sealable;
use super::status::CacheStatus;
use super::store::Store;
use super::wrapping_key::WrappingKey;
use crate::base::error::Result;
use crate::base::time::Clock;
use crate::os::host::Host;

/// An entry with less time left than this is renewed. A token's reported expiry is a minute
/// before that of its credentials, so clients get four minutes or more.
pub const RENEW_WITHIN: TimeDelta = TimeDelta::minutes(5);
/// An entry with less time left than this is not used even when renewal fails, because its token
/// could expire on the way to the cluster.
const MIN_FALLBACK_LIFE: TimeDelta = TimeDelta::seconds(15);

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

pub struct Cache {
    store: Store,
    renewal: Renewal,
    /// `None` when no variable names a home or a cache folder.
    folder: Option<Folder>,
    keyrings: Vec<Keyring>,
    /// Read on first use, so that a run with no exchange never opens a keyring.
    wrapping_key: OnceCell<Option<WrappingKey>>,
    clock: Clock,
}

/// Where entries are kept while the cache is on.
struct Storage<'a> {
    folder: &'a Folder,
    wrapping_key: Option<&'a WrappingKey>,
}

impl Cache {
    pub fn new(store: Store, renewal: Renewal, host: &Host) -> Result<Self> {
        Ok(Self {
            store,
            renewal,
            folder: host.cache_folder().map(Folder::under),
            keyrings: Keyring::candidates(&host.env)?,
            wrapping_key: OnceCell::new(),
            clock: host.clock,
        })
    }

    /// Returns the entry for `key`: the stored one if it is fresh, or else what `fetch` gives.
    ///
    /// Parallel processes share one `fetch`. Each waits up to `max_wait` for it, and then fetches
    /// for itself.
    pub fn obtain<T: Sealable>(
        &self,
        key: &CacheKey,
        max_wait: Duration,
        fetch: impl FnOnce() -> Result<T>,
    ) -> Result<Cached<T>> {
        let Some(Storage {
            folder,
            wrapping_key,
        }) = self.storage()
        else {
            return Ok(Cached {
                entry: fetch()?,
                status: CacheStatus::NotStored,
            });
        };
        let cipher = EntryCipher::derive(key, wrapping_key.map(WrappingKey::expose))?;

        let lock_path = folder.lock_path(cipher.id.as_str());
        let read_fresh = || self.read_lasting(folder, key, &cipher, RENEW_WITHIN);
        let _lock = match Lock::wait(&lock_path, max_wait, read_fresh) {
            Wait::Done(entry) => {
                let status = CacheStatus::Hit(cipher.id);
                return Ok(Cached { entry, status });
            }
            Wait::OurTurn(lock) => lock,
        };

        if let Some(wrapping_key) = wrapping_key {
            wrapping_key.extend_life();
        }
        let entry = match fetch() {
            Ok(entry) => entry,
            Err(error) => {
                let Some(entry) = self.read_lasting(folder, key, &cipher, MIN_FALLBACK_LIFE) else {
                    return Err(error);
                };
                let status = CacheStatus::Stale(cipher.id, error);
                return Ok(Cached { entry, status });
            }
        };

        folder.prune(self.clock.now());
        let label = Label::new(key, wrapping_key.map(WrappingKey::keyring), entry.expires());
        let status = match folder.write(&cipher, &label, &entry) {
            Ok(()) => CacheStatus::Stored,
            Err(_) => CacheStatus::NotStored,
        };
        Ok(Cached { entry, status })
    }

    /// Waits until no other ekstoken process holds the lock of this name, and takes it. `None`
    /// when the cache is off or the lock cannot be had, in which case the caller goes on without.
    pub fn lock(&self, name: &str) -> Option<Lock> {
        if self.store == Store::None {
            return None;
        }
        self.folder.as_ref()?.lock_named(name)
    }

    pub fn evict(&self, id: &EntryId) {
        if let Some(folder) = &self.folder {
            folder.remove(id);
        }
    }

    /// Where entries are kept, in words.
    pub fn describe(&self) -> String {
        if let Some(storage) = self.storage() {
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

    /// The stored entry, if it has more than `min_life` left.
    fn read_lasting<T: Sealable>(
        &self,
        folder: &Folder,
        key: &CacheKey,
        cipher: &EntryCipher,
        min_life: TimeDelta,
    ) -> Option<T> {
        if self.renewal == Renewal::Forced {
            return None;
        }
        let entry: T = folder.read(cipher, key.presented)?;
        let life = entry.expires() - self.clock.now();
        (life > min_life).then_some(entry)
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
    fn wrapping_key(&self, folder: &Folder) -> Option<&WrappingKey> {
        let key = self.wrapping_key.get_or_init(|| {
            let mut keyrings = self.keyrings.iter();
            keyrings.find_map(|&keyring| WrappingKey::read_or_create(keyring, folder))
        });
        key.as_ref()
    }
}
