//! ARNs of identities and clusters, and the patterns that the guard matches identities with.

mod arn;
#[allow(dead_code)]
mod cluster_arn;
mod pattern;
mod principal;

pub use arn::{Identity, RoleArn};
#[allow(unused_imports)]
pub use cluster_arn::ClusterArn;
pub use pattern::RolePattern;
