//! Errors, text, time, tables and checked names. Nothing here does any I/O of its own.

pub mod diff;
pub mod encoding;
pub mod error;
pub mod http;
pub mod iam;
pub mod lines;
pub mod names;
pub mod os;
pub mod partition;
pub mod redact;
pub mod splice;
pub mod switch;
pub mod table;
#[cfg(any(test, feature = "testing"))]
pub mod testing;
pub mod text;
pub mod time;
pub mod token;
