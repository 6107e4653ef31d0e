//! Kubeconfigs: reading contexts out of them, and changing them without disturbing what else they hold.

mod addition;
mod context;
mod conversion;
mod exec_entry;
mod preview;
mod store;

pub use crate::cli::exec_args::{refuse_output_options, token_arguments};
pub use addition::{Addition, Placement};
pub use context::{Context, search_path};
pub use conversion::{Direction, Outcome, switch};
pub use exec_entry::ExecEntry;
pub use preview::{write_diff, write_masked};
pub use store::{Access, Kubeconfig, Revision, Store};

const MAX_FILE: u64 = 64 * crate::os::files::MIB;
/// What a client says when it cannot find the command.
const INSTALL_HINT: &str = "Install ekstoken and put it on PATH. It signs in to this EKS cluster.";
