//! Terraform and OpenTofu: their providers, HCL, plans and state.

pub mod check;
pub mod convert;
pub mod diagnostic;
pub mod hcl;
pub mod provider;
pub mod scan;
pub mod source;
