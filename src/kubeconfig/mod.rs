//! Kubeconfigs: reading contexts out of them.

mod context;
mod exec_entry;

pub use context::{Context, search_path};
pub use exec_entry::ExecEntry;
