//! Terraform and OpenTofu: their providers, HCL, plans and state.

pub mod hcl;
pub mod provider;
pub mod scan;
