//! What the source alone says about how each provider authenticates.

mod commands;
mod exec;
mod provider;
mod report;
mod rules;
mod run;
mod tokens;
mod trace;

pub use self::report::{CheckedSource, Guarding, Method, ProviderRecord};
pub use self::run::check;
