//! The arguments of `kubeconfig add`, `kubeconfig convert` and `snippet`.

use clap::Args;

#[derive(Args)]
pub struct Add {}

#[derive(Args)]
pub struct Convert {}

#[derive(Args)]
pub struct Snippet {}
