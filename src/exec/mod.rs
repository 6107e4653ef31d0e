//! Answering a Kubernetes client: the reply, and how a failure reaches the user.

mod failure;
mod last_failure;
mod provider;
mod reply;

pub use failure::{report_failure, warn};
pub use last_failure::LastFailure;
pub use provider::Provider;
pub use reply::Reply;
