//! EKS tokens. A token is a presigned `GetCallerIdentity` URL, which the cluster replays to STS.

mod bearer;
mod extract;
pub mod presigned;
pub mod problem;
pub mod rules;
#[cfg(any(test, feature = "testing"))]
pub mod sample;

pub use self::bearer::{CLUSTER_HEADER, MAX_BYTES, PREFIX, SAFE_MAX_BYTES, Token, URL_START};
pub use self::extract::ExtractedToken;
pub use self::presigned::Presigned;
pub use self::problem::Problem;
pub use self::rules::problems;
