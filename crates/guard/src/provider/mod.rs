//! The Terraform provider that runs ekstoken as its exec plugin.
//!
//! The helm provider, from version 3, takes any credential failure on read or delete for "the
//! release is gone". It drops the release from state, and Terraform exits 0. Only the provider's
//! death makes Terraform keep the state and fail.

mod calls;
mod find;
mod stop;

pub use self::calls::{CallHistory, ProviderCall};
pub use self::find::{Provider, is_under_helm_provider};
pub use self::stop::{stop, tell_terraform};
