//! What every other crate builds on. Nothing here knows of the guard, or holds AWS credentials.
//!
//! An [`error::Error`] is a cause, a remedy and an exit code. [`names`] and [`iam`] have the
//! checked types that stand in for strings. [`os::host::Host`] is the machine as this run sees
//! it, and the rest of [`os`] has files, locks and other processes. [`http::Client`] makes every
//! call. All text for people passes through [`redact`].

pub mod encoding;
pub mod error;
pub mod http;
pub mod iam;
pub mod lines;
pub mod names;
pub mod os;
pub mod partition;
pub mod redact;
#[cfg(any(test, feature = "testing"))]
pub mod testing;
pub mod text;
pub mod time;
pub mod token;
