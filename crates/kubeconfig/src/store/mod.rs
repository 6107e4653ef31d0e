//! The kubeconfig files on disk: opening them under their locks, and saving changes.

mod file;
mod lock;
mod set;
mod shape;

pub use self::file::{Kubeconfig, Revision, read_document};
pub use self::set::{Access, KubeconfigSet};
