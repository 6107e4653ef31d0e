//! Finding what stands between a user's credentials and a cluster's permissions.
//!
//! Each check returns what it learned, with records of how it went. [`diagnose`] runs them in
//! order, and builds the report last. [`verify`] is the short form that `token` runs.

mod access;
mod access_entry;
mod aws_auth;
mod check;
mod cluster;
mod credentials;
mod diagnosis;
mod endpoint;
mod kubeconfig;
mod lookup;
mod mapping;
mod permissions;
mod remedies;
mod report;
mod rights;
mod scope;
mod target;
mod verify;

pub use self::diagnosis::diagnose;
pub use self::target::TargetCluster;
pub use self::verify::{Candidate, verify};
