//! AWS's shared configuration, read as the AWS CLI reads it.

mod ini;
mod profile;
mod settings;

pub use ini::{Ini, Section, Setting};
pub use profile::Profile;
pub use settings::{Origin, Settings};
