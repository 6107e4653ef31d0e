//! AWS's shared configuration, read as the AWS CLI reads it.

mod endpoints;
mod ini;
pub mod partition;
mod profile;
mod settings;

pub use endpoints::{Endpoints, Service};
pub use ini::{Ini, Section, Setting};
pub use profile::Profile;
pub use settings::{Origin, Settings};
