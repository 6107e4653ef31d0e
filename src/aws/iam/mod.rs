//! IAM identities, and the patterns that the guard matches them with.

mod arn;
mod pattern;

pub use arn::{Identity, RoleArn};
pub use pattern::RolePattern;
