//! Asking the cluster about a token, and keeping the helm provider from losing its releases.
//!
//! From version 3, that provider takes any failure to read a release for "the release is gone". It
//! drops the release from state, and Terraform exits 0. Only the provider's death makes Terraform
//! keep the state. But a provider that dies while it writes leaves its releases pending. So it is
//! stopped only when that costs no more than a rerun.
//! <https://github.com/hashicorp/terraform-provider-helm/issues/1669>
//!
//! A [`Provider`] is the process that runs ekstoken as its plugin. A [`Check`] gathers the facts
//! about one call, and the one function in `decision.rs` says what follows from them. If that is a
//! failure, [`stop`] ends the provider. [`api`] is the client for a cluster, which `doctor` shares.

pub mod api;
mod calls;
mod check;
mod decision;
mod messages;
mod provider;
mod releases;
mod server;
mod stop;

pub use self::check::{Check, Setback};
pub use self::provider::Provider;
pub use self::server::server_at;
pub use self::stop::{stop, tell_terraform};
