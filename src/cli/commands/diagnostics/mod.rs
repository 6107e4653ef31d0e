//! Writing diagnostics for the programs that show them beside the source.

mod github;
mod sarif;

pub use self::github::write_github;
pub use self::sarif::write_sarif;
