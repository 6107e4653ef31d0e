//! Searching many accounts and regions for clusters.

mod findings;
mod pace;
mod regions;
mod search;
mod sources;

pub use self::findings::Findings;
pub use self::search::run as search;
