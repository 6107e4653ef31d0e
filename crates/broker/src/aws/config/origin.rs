//! The origin of a setting, for reports and messages.

use std::fmt;
use std::path::PathBuf;

use ekstoken_base::names::ProfileName;

/// Where a setting came from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    Flag(&'static str),
    Variable(&'static str),
    Profile {
        name: ProfileName,
        file: PathBuf,
    },
    File(PathBuf),
    InstanceMetadata,
    /// The phase chose the plan role.
    PlanRole,
    /// The phase chose the apply role.
    ApplyRole,
    Default,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Flag(name) | Self::Variable(name) => f.write_str(name),
            Self::Profile { name, file } => write!(f, "profile {name} in {}", file.display()),
            Self::File(path) => path.display().fmt(f),
            Self::InstanceMetadata => f.write_str("instance metadata"),
            Self::PlanRole => f.write_str("the plan role"),
            Self::ApplyRole => f.write_str("the apply role"),
            Self::Default => f.write_str("the default"),
        }
    }
}
