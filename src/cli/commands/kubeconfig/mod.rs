//! `kubeconfig add` and `kubeconfig convert`.

mod add;
mod convert;
mod editing;
mod lookup;

pub use self::add::run as add;
pub use self::convert::run as convert;
