//! Terraform's and OpenTofu's source, plans and state. This crate cannot reach credentials: it
//! does not depend on the broker.
//!
//! [`hcl`] parses files, and [`source`] loads them into modules. [`analysis`] works out how each
//! provider would authenticate, and gives [`finding::Finding`]s. [`check`] is that analysis with
//! the variables unknown, [`scan`] has a plan's values, and [`convert`] adds the rewriting.

pub mod analysis;
pub mod check;
pub mod convert;
pub mod finding;
pub mod hcl;
pub mod scan;
pub mod source;
mod tree;
