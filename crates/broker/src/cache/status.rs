//! What the cache did for one exchange.

use ekstoken_base::error::Error;

use super::seal::EntryId;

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
