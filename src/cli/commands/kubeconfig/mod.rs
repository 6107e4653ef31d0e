//! `kubeconfig add` and `kubeconfig convert`.

mod add;
mod convert;
mod editing;
mod lookup;
mod notices;
mod same_signer;

pub use self::add::run as add;
pub use self::convert::run as convert;
pub use self::same_signer::SignerCheck;
