//! Rewriting providers so that they run ekstoken, as the same signer.
//!
//! [`Conversion::plan`] works out every change and writes nothing. Each provider block is rewritten
//! by splicing its text, and whatever is in doubt is left alone with its reason.

mod additions;
mod align;
mod draft;
mod exec;
mod helm;
mod layout;
mod outcome;
mod plan;
mod preview;
mod provider;
mod revision;
mod roots;
mod signer;
mod token;
mod token_source;

pub use self::draft::ConvertOptions;
pub use self::outcome::{ConversionStatus, Outcome};
pub use self::plan::Conversion;
