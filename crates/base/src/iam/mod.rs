//! ARNs of identities and clusters, and the patterns that the guard matches identities with.

mod arn;
mod pattern;

pub use self::arn::AccountId;
pub use self::arn::ClusterArn;
pub use self::arn::{Identity, RoleArn};
pub use self::pattern::RolePattern;
