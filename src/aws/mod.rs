//! AWS: its shared configuration, names, credentials and APIs.

pub mod call;
pub mod config;
pub mod credentials;
pub mod eks;
pub mod endpoints;
pub mod iam;
pub mod partition;
pub mod rejection;
pub mod sdk;
pub mod sigv4;
pub mod sts;

pub use config::{Ini, Origin, Profile, Section, Setting, Settings};
pub use endpoints::{Endpoints, Service};
