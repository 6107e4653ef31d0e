//! The limits that bound a scan's memory and time. docs/scan.md lists them.

use crate::os::files::MIB;

/// The size of a saved plan from a pipe. A zip is read from its end, so it is held in memory: a
/// temporary file would put its tokens on disk.
pub(super) const MAX_PIPED_PLAN: u64 = 32 * MIB;

/// The size of all the members of a saved plan together, once inflated.
pub(super) const MAX_INFLATED: u64 = 2048 * MIB;

/// The nesting of JSON. The schema of a custom resource is over a hundred levels deep in a state.
pub(super) const MAX_DEPTH: u32 = 512;

/// The size of a JSON key. Strings are streamed, but the parser holds a key whole.
pub(super) const MAX_KEY: u64 = MIB;

/// The size of a wrapper's lines before the JSON, in bytes.
pub(super) const MAX_PREAMBLE: usize = 64 * 1024;

/// How many occurrences of a token are recorded for one file.
pub(super) const MAX_FINDINGS: usize = 5_000;

/// The length of a finding's address, in characters.
pub(super) const MAX_ADDRESS: usize = 400;
