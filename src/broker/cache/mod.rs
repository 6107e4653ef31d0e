//! The cache of exchanges. When it fails in any way, the cost is a network call and never the token.

mod entry;
mod folder;
mod keyring;
mod lock;
mod seal;

use std::cell::OnceCell;
use std::str::FromStr;
use std::time::Duration;

use chrono::TimeDelta;

pub use entry::{Entry, Exchange, Label};
pub use keyring::Keyring;
pub use seal::EntryId;

use self::folder::Folder;
use self::keyring::WrappingKey;
use self::lock::{Lock, Wait};
use self::seal::EntryCipher;
use crate::base::error::{Error, Result};
use crate::os::host::{Clock, Host};

/// With the token's one-minute margin, this leaves clients four minutes or more.
pub const RENEW_WITHIN: TimeDelta = TimeDelta::minutes(5);
/// With less than this left, an entry is no fallback: its token could expire on its way to the cluster.
const USABLE_ABOVE: TimeDelta = TimeDelta::seconds(15);
/// How long to wait for another process's network call before making our own.
pub const DEFAULT_WAIT: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Store {
    #[default]
    Auto,
    Keyring,
    File,
    None,
}

impl FromStr for Store {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        clap::ValueEnum::from_str(text, true)
            .map_err(|_| "the store is auto, keyring, file or none".to_owned())
    }
}

/// One exchange, with everything that decides its result.
pub struct CacheKey<'a> {
    pub exchange: Exchange,
    /// What `cache list` shows. It is part of the key, and is stored in the clear.
    pub subject: &'a str,
    /// What is presented to AWS. Only its holder can find or open the entry.
    pub secrets: &'a [&'a str],
    pub inputs: &'a [&'a str],
    pub wait: Duration,
}

#[derive(Clone, Debug)]
pub enum Outcome {
    Hit(EntryId),
    /// Renewal failed with this error, and the entry is still good.
    Stale(EntryId, Error),
    Stored,
    NotStored,
}

impl Outcome {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Hit(_) => "hit",
            Self::Stale(..) => "stale",
            Self::Stored => "stored",
            Self::NotStored => "not stored",
        }
    }
}

pub struct Cache {
    /// Ignore what is stored, and replace it.
    pub renew_all: bool,
    folder: Option<Folder>,
    store: Store,
    keyrings: Vec<Keyring>,
    clock: Clock,
    wrapping: OnceCell<Option<WrappingKey>>,
}

impl Cache {
    pub fn new(store: Store, host: &Host) -> Result<Self> {
        let folder = host.cache_folder().map(Folder::under);
        Ok(Self {
            renew_all: false,
            folder,
            store,
            keyrings: Keyring::candidates(&host.env)?,
            clock: host.clock,
            wrapping: OnceCell::new(),
        })
    }

    /// The entry in `slot`, from the cache if it is fresh, else from `fetch`. Parallel callers share one `fetch`.
    pub fn obtain(
        &self,
        slot: &CacheKey,
        fetch: impl FnOnce() -> Result<Entry>,
    ) -> Result<(Entry, Outcome)> {
        let Some((folder, wrapping)) = self.usable() else {
            return Ok((fetch()?, Outcome::NotStored));
        };
        let seal = EntryCipher::derive(slot, wrapping)?;
        let lasting = |span: TimeDelta| {
            folder
                .read(&seal)
                .filter(|entry| !self.renew_all && entry.expires - self.clock.now() > span)
        };
        let _lock = match Lock::wait(&folder.lock_path(seal.id.as_str()), slot.wait, || {
            lasting(RENEW_WITHIN)
        }) {
            Wait::Done(entry) => return Ok((entry, Outcome::Hit(seal.id))),
            Wait::OurTurn(lock) => lock,
        };
        wrapping.inspect(|key| key.keep());
        let entry = match fetch() {
            Ok(entry) => entry,
            Err(error) => {
                return lasting(USABLE_ABOVE)
                    .map(|entry| (entry, Outcome::Stale(seal.id, error.clone())))
                    .ok_or(error);
            }
        };
        folder.prune(self.clock.now());
        let label = Label::new(slot, wrapping.map(|key| key.keyring), entry.expires);
        let outcome = if folder.write(&seal, &label, &entry).is_ok() {
            Outcome::Stored
        } else {
            Outcome::NotStored
        };
        Ok((entry, outcome))
    }

    /// Runs `work` while no other ekstoken process runs work of the same name, as far as a lock can be had.
    pub fn exclusively<T>(&self, name: &str, work: impl FnOnce() -> T) -> T {
        let _lock = self
            .folder
            .as_ref()
            .filter(|_| self.store != Store::None)
            .map(|folder| folder.lock_named(name));
        work()
    }

    pub fn evict(&self, id: &EntryId) {
        self.folder.iter().for_each(|folder| folder.remove(id));
    }

    /// Where entries go, in words.
    pub fn describe(&self) -> String {
        match (self.usable(), self.store) {
            (Some((folder, Some(key))), _) => format!(
                "{}, with a key in the {}",
                folder.path().display(),
                key.keyring
            ),
            (Some((folder, None)), _) => format!("{}, owner-only files", folder.path().display()),
            (None, Store::None) => "off".to_owned(),
            (None, _) if self.folder.is_none() => {
                "off: no variable names a home or cache folder".to_owned()
            }
            (None, _) => "off: no keyring answers without a prompt".to_owned(),
        }
    }

    pub fn list(&self) -> Result<Vec<Label>> {
        self.folder.as_ref().map_or(Ok(Vec::new()), |folder| {
            folder.prune(self.clock.now());
            folder.labels()
        })
    }

    /// Removes every entry of every store, and says how many there were.
    pub fn clear(&self) -> Result<usize> {
        let Some(folder) = &self.folder else {
            return Ok(0);
        };
        self.keyrings
            .iter()
            .for_each(|keyring| keyring.forget(folder));
        folder.clear()
    }

    /// The keyring is opened only here, when an exchange is due.
    fn usable(&self) -> Option<(&Folder, Option<&WrappingKey>)> {
        let folder = self.folder.as_ref()?;
        let wrapping = || {
            self.wrapping
                .get_or_init(|| {
                    self.keyrings
                        .iter()
                        .find_map(|keyring| keyring.wrapping_key(folder))
                })
                .as_ref()
        };
        match self.store {
            Store::Auto => Some((folder, wrapping())),
            Store::Keyring => Some((folder, Some(wrapping()?))),
            Store::File => Some((folder, None)),
            Store::None => None,
        }
    }
}
