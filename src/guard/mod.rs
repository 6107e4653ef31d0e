//! The guard: the phase, the declared roles, and the verdict.

pub mod phase;
mod policy;
mod verb;

pub use policy::{Permit, Policy, RolePair};
pub use verb::is_terraform;
