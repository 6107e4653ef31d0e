//! Kubeconfigs: reading contexts from them, and changing them without disturbing what else they
//! hold.

mod addition;
mod context;
mod conversion;
mod exec_entry;
mod merged;
mod placement;
mod plain_setup;
mod preview;
mod pruning;
mod same_signer;
mod schema;
mod search_path;
mod search_record;
mod sharing;
mod store;
#[cfg(test)]
mod tests;
mod wrapper;

pub use addition::{Addition, ContextExtras};
pub use context::Context;
pub use conversion::{Direction, FileSwitch, UserOutcome, switch};
pub use exec_entry::{EntryCommand, EnvVar, ExecEntry};
pub use placement::{Placed, Placement};
pub use preview::{write_diff, write_masked};
pub use pruning::{RecordedContext, prune, recorded_contexts};
pub use same_signer::SignerCheck;
pub use search_path::{search_path, tilde_warning};
pub use search_record::SearchCommand;
pub use sharing::ContextLinks;
pub use store::{Access, Kubeconfig, KubeconfigSet};
pub use wrapper::{Effect, Unwrapped, VariableChanges, Word, Wrapper};
