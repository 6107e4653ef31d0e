//! The limits that bound a scan's memory and time. docs/terraform.md lists them.

use ekstoken_base::os::files::MIB;

use crate::finding::MAX_ADDRESS;

/// The size of a saved plan from a pipe. A zip is read from its end, so it is held in memory: a
/// temporary file would put its tokens on disk.
pub(super) const MAX_PIPED_PLAN: u64 = 32 * MIB;

/// The size of all the members of a saved plan together, once inflated.
pub(super) const MAX_INFLATED: u64 = 2048 * MIB;

/// The nesting of JSON. The schema of a custom resource is over a hundred levels deep in a state.
pub(super) const MAX_DEPTH: u32 = 512;

/// The size of a wrapper's lines before the JSON, in bytes.
pub(super) const MAX_PREAMBLE: usize = 64 * 1024;

/// How many occurrences of a token are recorded for one file.
pub(super) const MAX_FINDINGS: usize = 5_000;

/// How many bytes are kept of a name, which is as many as an address can use.
pub(super) const MAX_NAME: usize = MAX_ADDRESS * char::MAX.len_utf8();

/// The memory taken by the variables and data sources that are kept from one plan.
pub(super) const MAX_KEPT_VALUES: usize = 32 * MIB as usize;

/// The memory that even a small map takes.
pub(super) const MAP_BYTES: usize = 1024;

/// The nesting of a value that is kept.
pub(super) const MAX_VALUE_DEPTH: usize = 32;

/// The size of the source that is kept from one plan.
pub(super) const MAX_KEPT_SOURCE: usize = 32 * MIB as usize;
