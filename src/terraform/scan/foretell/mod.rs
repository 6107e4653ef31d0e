//! Foretelling an apply: what each kubernetes, helm and kubectl provider of a plan would
//! authenticate with.

mod exec;
mod judge;
mod plan;
mod provider;
mod saved;
mod shown;
mod signer;

pub use self::exec::TokenArguments;
pub use self::plan::Foresight;
pub(super) use self::plan::foretell;
