//! What each kubernetes, helm and kubectl provider of a plan would
//! authenticate with.

mod exec;
mod judge;
mod plan;
mod provider;
mod saved;
mod shown;
mod signer;

pub(super) use self::plan::judge_providers;
