//! How a configuration's providers would authenticate in an apply.
//!
//! An [`Evaluator`] gives each setting a [`Value`], which is known, one of several, or unknown. It
//! has a plan's values for `scan`, and none for `check` and `convert`. A [`Provider`] has the
//! [`Plugin`]s that it may run, and the guard gives a forecast for each way to run one. `rules`
//! has a function for each rule, and an [`Analysis`] is what they find in all providers.

mod address;
mod configuration;
mod conversions;
mod evaluator;
mod expressions;
mod functions;
mod login;
mod other_clusters;
mod pipeline;
mod plugin;
mod resources;
mod rules;
mod run;
#[cfg(test)]
mod tests;
mod value;
mod verdict;
mod whole;

pub(crate) use self::address::Address;
pub(crate) use self::configuration::{Configuration, provider_address};
pub(crate) use self::evaluator::{Evaluator, PlannedValues};
pub(crate) use self::login::Provider;
pub use self::pipeline::Pipeline;
pub(crate) use self::plugin::Plugin;
pub use self::run::{Signer, Signing};
pub(crate) use self::value::{Collection, Data, MAX_TEXT, Source, Value};
pub(crate) use self::verdict::Verdict;
pub use self::verdict::{Guarding, Method, ProviderRecord};
pub(crate) use self::whole::Analysis;
