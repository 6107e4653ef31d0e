//! Finding what stands between a user's credentials and a cluster's permissions.
//!
//! Each check returns what it learned, with records of how it went. [`diagnose`] runs them in
//! order, and builds the report last. [`verify`] is the short form that `token` runs.

mod access;
mod access_entry;
mod api;
mod aws_auth;
mod check;
mod cluster;
mod conclusion;
mod credentials;
mod endpoint;
mod kubeconfig;
mod last_failure;
mod lookup;
mod mapping;
mod permissions;
mod remedies;
mod report;
mod rights;
mod target;
mod verify;
mod whoami;

pub use self::report::diagnose;
pub use self::target::TargetCluster;
pub use self::verify::{Candidate, verify};

pub use self::last_failure::LastFailure;
pub use self::whoami::cluster::ClusterAnswer;
pub use self::whoami::identify_signer;
pub use self::whoami::report::{Sourced, WhoamiReport};
