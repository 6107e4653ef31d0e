//! Terraform's and OpenTofu's source, plans and state. This crate cannot reach credentials: it
//! does not depend on the broker.
//!
//! [`source`] parses a folder into modules. [`check`] judges their providers, [`convert`] rewrites
//! them, and [`scan`] reads saved plans and state. Findings are [`diagnostic::Diagnostic`]s.

pub mod check;
pub mod convert;
pub mod diagnostic;
pub mod hcl;
mod helm_driver;
pub mod scan;
pub mod source;

pub use self::helm_driver::HelmDriver;
