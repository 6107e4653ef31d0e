//! Terraform and OpenTofu: their providers, HCL, plans and state.

pub mod check;
pub mod convert;
pub mod diagnostic;
pub mod hcl;
mod helm_driver;
pub mod scan;
pub mod source;

pub use self::helm_driver::HelmDriver;
