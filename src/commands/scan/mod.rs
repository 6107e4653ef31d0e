//! `scan`: the gate against credentials frozen into saved plans and state.

mod report;
mod run;
mod text;

pub use self::run::run;
