//! The limits that bound the time and memory of reading source. docs/terraform.md lists them.

use ekstoken_base::os::files::MIB;

/// The size of one file. Its syntax tree is many times larger.
pub const MAX_FILE: u64 = 2 * MIB;

/// The size of all the source files in one folder, which are in memory together.
pub(super) const MAX_FOLDER: u64 = 16 * MIB;

/// The `generate` blocks of one Terragrunt file.
pub(super) const MAX_GENERATED: usize = 100;

/// The items of one object, or the attributes of one block. The parser compares each key of an
/// object with all those before it.
pub(super) const MAX_ITEMS: i32 = 5_000;

/// How many bytes the parser might have to read again in one file.
pub(super) const MAX_REREAD: u64 = 2 * MIB;
