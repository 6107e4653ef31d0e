//! AWS's shared configuration, read as the AWS CLI reads it.

mod ini;
mod ini_lines;
mod origin;
mod plain;
mod profile;
mod section;
mod settings;
mod sso_section;

pub use ini::Ini;
pub use origin::Origin;
pub use profile::{Profile, SharedFiles};
pub use section::{Section, Setting};
pub use settings::{Settings, SsoFlags};
pub use sso_section::{DEFAULT_SSO_SCOPE, SsoSection, StartUrl, is_same_start_url};
