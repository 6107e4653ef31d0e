//! Asking the cluster about a token before it is handed over.
//!
//! The helm provider takes a 401, or a 403 on its releases, for "the release is gone". Finding
//! either first makes it a failure of ours, which keeps the state.

mod explain;
mod questions;
mod server;
mod verifier;

pub use self::verifier::{Candidate, verify};
