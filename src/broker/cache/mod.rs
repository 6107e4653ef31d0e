//! The encrypted cache of AWS's answers. If it fails in any way, that costs a network call and
//! never the token.

mod cluster_entry;
mod entry;
mod folder;
mod key;
mod keyring;
mod label;
mod lock;
mod lookup;
mod seal;
mod sealable;
mod status;
mod store;
mod wrapping_key;

pub use cluster_entry::ClusterEntry;
pub use entry::Entry;
pub use key::{CacheKey, Exchange, Presented};
pub use label::Label;
pub use lock::DEFAULT_WAIT;
pub use lookup::{Cache, Cached, RENEW_WITHIN, Renewal};
pub use seal::EntryId;
pub use status::CacheStatus;
pub use store::Store;
