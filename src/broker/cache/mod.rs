//! The encrypted cache of AWS's answers. If it fails in any way, that costs a network call and
//! never the token.

mod entry;
mod folder;
mod key;
mod keyring;
mod label;
mod lock;
mod lookup;
mod seal;
mod status;
mod store;
mod wrapping_key;

pub use entry::Entry;
pub use key::{CacheKey, Exchange, Presented};
pub use label::Label;
pub use lock::DEFAULT_WAIT;
pub use lookup::{Cache, Cached, RENEW_WITHIN, Renewal};
pub use seal::EntryId;
pub use status::CacheStatus;
pub use store::Store;
