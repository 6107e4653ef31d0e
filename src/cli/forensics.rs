//! The arguments of `inspect` and `scan`.

use clap::Args;

#[derive(Args)]
pub struct Inspect {}

#[derive(Args)]
pub struct Scan {}
