//! `terraform convert`, which rewrites modules.
