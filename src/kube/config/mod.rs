//! Kubeconfigs: reading contexts out of them, and changing them without disturbing what else they hold.

mod addition;
mod context;
mod conversion;
mod exec_entry;
mod preview;
mod store;

pub use addition::{Addition, Placement};
pub use context::{Context, search_path};
pub use conversion::{Direction, Outcome, switch};
pub use exec_entry::ExecEntry;
pub use preview::{write_diff, write_masked};
pub use store::{Access, Kubeconfig, KubeconfigSet, Revision};

const MAX_FILE: u64 = 64 * crate::os::files::MIB;
