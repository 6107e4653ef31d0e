//! EKS tokens. A token is a presigned `GetCallerIdentity` URL, which the cluster replays to STS.

mod bearer;
mod extract;
mod mint;
mod presigned;
mod problem;
mod replay;
mod rules;
#[cfg(test)]
pub mod sample;

pub use bearer::{CLUSTER_HEADER, MAX_BYTES, PREFIX, SAFE_MAX_BYTES, Token, URL_START};
pub use extract::ExtractedToken;
pub use mint::{SignedToken, mint};
pub use presigned::Presigned;
pub use problem::Problem;
pub use replay::{StsAnswer, replay};
pub use rules::problems;
