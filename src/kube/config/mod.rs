//! Kubeconfigs: reading contexts from them, and changing them without disturbing what else they
//! hold.

mod addition;
mod context;
mod conversion;
mod exec_entry;
mod merged;
mod placement;
mod preview;
mod schema;
mod store;

pub use addition::Addition;
pub use context::Context;
pub use conversion::{Direction, FileSwitch, UserOutcome, switch};
pub use exec_entry::ExecEntry;
pub use merged::search_path;
pub use placement::Placement;
pub use preview::{write_diff, write_masked};
pub use store::{Access, Kubeconfig, KubeconfigSet};
