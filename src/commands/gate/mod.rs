//! What `scan` and `terraform check` share: how they end, and the forms of their findings.

mod github;
mod outcome;
mod providers;
mod sarif;

pub use self::github::write_github;
pub use self::outcome::{GateOutcome, GateVerdict, sentences, write_finding};
pub use self::providers::providers_table;
pub use self::sarif::write_sarif;
