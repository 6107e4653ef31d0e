//! The two commands that hand out access. This crate and those under it are all that decides who
//! gets any, and `deny.toml` keeps `doctor`, `kubeconfig` and `terraform` out of them.
//!
//! [`token()`] and [`credentials()`] each run from top to bottom: request, permit, check, audit,
//! reply. [`failure`] gets a failure in front of the user, and [`LastFailure`] keeps it for
//! `whoami`.

mod audit;
mod credentials;
mod exec_credential;
pub mod failure;
mod last_failure;
mod notices;
mod recent_outage;
mod token;

pub use self::credentials::{Secrets, credentials};
pub use self::last_failure::LastFailure;
pub use self::notices::checked_request;
pub use self::token::token;
