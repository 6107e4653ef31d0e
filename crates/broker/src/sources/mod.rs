//! The places that credentials and one-time codes come from.

pub mod aws_login;
pub mod container;
pub mod instance;
pub mod keys;
mod link_local;
pub mod mfa;
pub mod oidc;
pub mod process;
pub mod process_cache;
mod sign_in_file;
pub mod sso;
mod words;
