//! ARNs of identities and clusters, and the patterns that the guard matches identities with.

mod account;
mod arn;
mod cluster_arn;
mod pattern;
mod principal;

pub use account::AccountId;
pub use arn::{Identity, RoleArn};
pub use cluster_arn::ClusterArn;
pub use pattern::RolePattern;
