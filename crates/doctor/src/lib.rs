//! Finding what stands between a user's credentials and a cluster's permissions.
//!
//! Each check returns what it learned, with records of how it went. [`diagnose`] runs them in
//! order, and builds the report last.

mod access;
mod access_entry;
mod apply_role;
mod aws_auth;
mod check;
mod cluster;
mod credentials;
mod endpoint;
mod kubeconfig;
mod lookup;
mod mapping;
mod permissions;
mod remedies;
mod report;
mod rights;
mod target;
mod whoami;

pub use self::check::{Check, CheckRecord, Status};
pub use self::report::{DoctorReport, IdentityReport, diagnose};
pub use self::target::TargetCluster;

pub use self::whoami::cluster::ClusterAnswer;
pub use self::whoami::identify_signer;
pub use self::whoami::report::{Sourced, WhoamiReport};
