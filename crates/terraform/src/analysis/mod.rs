//! How a configuration's providers would authenticate in an apply.
//!
//! An [`Evaluator`] gives each setting a [`Value`], which is known, one of several, or unknown. It
//! has a plan's values for `scan`, and none for `check` and `convert`. A [`Provider`] has the
//! [`Plugin`]s that it may run, and an [`Analysis`] is the verdict on all of them.

mod address;
mod configuration;
mod conversions;
mod evaluator;
mod expressions;
mod functions;
mod judge;
mod login;
mod plugin;
mod resources;
mod signer;
#[cfg(test)]
mod tests;
mod value;
mod verdict;

pub(crate) use self::address::Address;
pub(crate) use self::configuration::{Analysis, Configuration, provider_address};
pub(crate) use self::evaluator::{Evaluator, PlannedValues};
pub(crate) use self::login::Provider;
pub(crate) use self::plugin::Plugin;
pub(crate) use self::value::{Collection, Data, MAX_TEXT, Source, Value};
pub(crate) use self::verdict::Verdict;
pub use self::verdict::{Guarding, Method, Pipeline};
