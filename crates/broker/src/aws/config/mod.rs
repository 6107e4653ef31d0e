//! AWS's shared configuration, read as the AWS CLI reads it.

mod ini;
mod ini_lines;
mod plain;
mod profile;
mod section;
mod settings;
mod sso_section;

pub use self::ini::Ini;
pub use self::ini_lines::{IniLines, LineKind};
pub use self::profile::{Profile, SharedFiles, name_in_header};
pub use self::section::{IniSection, IniSetting};
pub use self::settings::Origin;
pub use self::settings::{Settings, SsoFlags};
pub use self::sso_section::{
    DEFAULT_SSO_SCOPE, PortalHost, SsoSection, StartUrl, is_same_start_url,
};
