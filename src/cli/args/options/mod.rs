//! The options that every signing command shares.

mod compat;
mod group;
mod groups;
mod output;
mod shared;

pub use self::output::OutputFormat;
pub use self::shared::Options;
