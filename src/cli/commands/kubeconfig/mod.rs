//! `kubeconfig add` and `kubeconfig convert`.

mod add;
mod convert;
mod editing;
mod entries;
mod fleet;
mod lookup;
mod notices;
mod omissions;
mod restoring;
mod saving;
mod template;

pub use self::convert::{add, convert};
