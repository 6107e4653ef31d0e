//! Working out the values that an apply would give to a plan's expressions.

mod evaluator;
mod expressions;
mod functions;
mod names;
#[cfg(test)]
mod tests;

pub(super) use self::evaluator::{Evaluator, Scope};
pub(super) use self::names::auth_lookup;
