//! Finding tokens in Terraform's and OpenTofu's plans and state, as streams and in bounded memory.

mod archive;
mod disguised;
mod document;
mod error;
mod findings;
mod folder;
mod input;
mod json;
mod limits;
mod protobuf;
mod scanned;
mod search;
#[cfg(test)]
mod tests;
mod tfplan;
mod top_level_keys;
mod wrapped;

pub use self::error::ScanResult;
pub use self::folder::folder;
pub use self::input::{file, stream};
pub use self::scanned::{Effect, FileKind, Finding, ScannedFile};
pub use self::search::without_tokens;
