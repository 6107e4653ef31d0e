//! The encrypted cache of AWS's answers. If it fails in any way, that costs a network call and
//! never the token.

mod cluster_entry;
mod entry;
mod failure;
mod folder;
#[cfg(target_os = "linux")]
mod kernel_quota;
mod key;
mod keyring;
mod label;
mod lookup;
mod process_entry;
mod route;
mod seal;
mod sealable;
#[cfg(target_os = "linux")]
mod secret_item;
mod slot;
mod status;
mod wrapping_key;

pub use self::cluster_entry::ClusterEntry;
pub use self::entry::Entry;
pub use self::key::{CacheKey, Exchange, Presented};
pub use self::label::Label;
pub use self::lookup::Cache;
pub use self::process_entry::HelperEntry;
pub use self::route::Route;
pub use self::seal::EntryId;
pub use self::slot::{Cached, RENEW_WITHIN, Renewal};
pub use self::status::CacheStatus;
