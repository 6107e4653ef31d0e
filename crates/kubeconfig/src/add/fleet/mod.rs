//! Searching many accounts and regions for clusters.

mod findings;
mod pace;
mod regions;
mod search;
mod sources;

pub use self::findings::SearchResults;
pub use self::search::run as search;
