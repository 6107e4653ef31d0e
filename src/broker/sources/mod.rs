//! The places that credentials and one-time codes come from.

pub mod aws_login;
pub mod container;
pub mod instance;
pub mod keys;
pub mod mfa;
pub mod oidc;
pub mod process;
pub mod sso;
