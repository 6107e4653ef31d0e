//! Finding tokens in Terraform's and OpenTofu's plans and state, as streams and in bounded memory,
//! and working out whom a plan's apply would sign as.

mod archive;
mod document;
mod embedded;
mod error;
mod facts;
mod findings;
mod folder;
mod input;
mod json;
mod limits;
mod plan;
mod protobuf;
mod scanned;
mod search;
mod shown;
mod signer;
#[cfg(test)]
mod tests;
mod tfplan;
mod top_level_keys;
mod wrapped;

pub use self::error::ScanResult;
pub use self::folder::folder;
pub use self::input::{file, stream};
pub use self::scanned::{FoundToken, ScannedFile, ScannedKind, SignerFlags};
