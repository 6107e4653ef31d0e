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

pub use cluster_entry::ClusterEntry;
pub use entry::Entry;
pub use key::{CacheKey, Exchange, Presented};
pub use label::Label;
pub use lookup::Cache;
pub use process_entry::ProcessEntry;
pub use route::Route;
pub use seal::EntryId;
pub use slot::{Cached, RENEW_WITHIN, Renewal};
pub use status::CacheStatus;
