//! ARNs of identities and clusters, and the patterns that the guard matches identities with.

mod account;
mod arn;
mod cluster_arn;
mod pattern;
mod principal;

pub use self::account::AccountId;
pub use self::arn::{Identity, RoleArn};
pub use self::cluster_arn::ClusterArn;
pub use self::pattern::RolePattern;
