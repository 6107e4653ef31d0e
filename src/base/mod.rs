//! Errors, text, time, tables and checked names. Nothing here does any I/O of its own.

pub mod diff;
pub mod encoding;
pub mod error;
pub mod names;
pub mod redact;
pub mod switch;
pub mod table;
pub mod text;
pub mod time;
