//! Kubeconfigs: reading contexts from them, and changing them without disturbing what else they
//! hold.

mod add;
mod addition;
mod context;
mod conversion;
mod editing;
mod merged;
mod options;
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

pub use self::addition::{Addition, ContextExtras};
pub use self::context::Context;
pub use self::conversion::{Direction, FileSwitch, UserOutcome, switch};
pub use self::placement::{Placed, Placement};
pub use self::preview::{write_diff, write_masked};
pub use self::pruning::{RecordedContext, prune, recorded_contexts};
pub use self::same_signer::SignerCheck;
pub use self::search_path::{search_path, tilde_warning};
pub use self::search_record::SearchCommand;
pub use self::sharing::ContextLinks;
pub use self::store::{Access, Kubeconfig, KubeconfigSet};

pub use self::add::add_clusters;
pub use self::editing::warn_if_not_installed;
pub use self::options::{Add, Convert};
