//! Reading kubeconfigs, and changing them without disturbing what else they hold.
//!
//! A [`Context`] is what a client would use. To change files, open a [`KubeconfigSet`], which
//! holds kubectl's locks. [`add_clusters`] looks clusters up and writes their entries. [`switch`]
//! works out a conversion or its reversal, and [`SignerCheck`] keeps that from changing who signs.

mod add;
mod addition;
mod cluster_settings;
mod context;
mod conversion;
mod eks_address;
mod entry_signer;
mod options;
mod patch;
mod placement;
mod preview;
mod remove;
mod removed;
mod same_signer;
mod search_path;
mod search_record;
mod sharing;
mod store;
#[cfg(test)]
mod tests;

pub use self::addition::{Addition, EntryUpdate};
pub use self::cluster_settings::ClusterUpdate;
pub use self::context::Context;
pub use self::conversion::{Direction, FileSwitch, UserOutcome, switch};
pub use self::eks_address::{host_of, region_of_endpoint};
pub use self::entry_signer::signer_of_entry;
pub use self::placement::{Placed, Placement};
pub use self::preview::{write_diff, write_masked};
pub use self::remove::remove;
pub use self::same_signer::SignerCheck;
pub use self::search_path::{search_path, tilde_warning};
pub use self::search_record::SearchCommand;
pub use self::search_record::{RecordedContext, prune, recorded_contexts};
pub use self::sharing::ContextLinks;
pub use self::store::{Access, Kubeconfig, KubeconfigSet};

pub use self::add::{add_clusters, for_each_role, sync};
pub use self::options::warn_if_not_installed;
pub use self::options::{Add, Convert, Remove, SyncArgs};
