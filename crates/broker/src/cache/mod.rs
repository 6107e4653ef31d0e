//! The encrypted cache of AWS's answers. If it fails in any way, that costs a network call and
//! never the token.

mod entry;
mod failure;
mod folder;
#[cfg(target_os = "linux")]
mod kernel_quota;
mod key;
mod keyring;
mod lookup;
mod seal;
#[cfg(target_os = "linux")]
mod secret_item;
mod slot;
mod wrapping_key;

pub use self::entry::ClusterEntry;
pub use self::entry::Entry;
pub use self::entry::HelperEntry;
pub use self::key::Label;
pub use self::key::{CacheKey, Exchange, Presented};
pub use self::lookup::Cache;
pub use self::seal::EntryId;
pub use self::slot::CacheStatus;
pub use self::slot::Route;
pub use self::slot::{Cached, RENEW_WITHIN, Renewal};
