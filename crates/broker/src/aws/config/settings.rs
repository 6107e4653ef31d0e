//! The chosen profile, and the settings that may come from a variable or from that profile.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::iam::AccountId;
use ekstoken_base::names::{ProfileName, SsoRoleName, SsoSessionName};
use ekstoken_base::os::env::Environment;
use ekstoken_base::text::shell_word;
use ekstoken_guard::{RoleOrigin, Stage};

use super::profile::{Profile, SharedFiles};

/// An SSO session that the command line names in place of a profile. Signing in needs only the
/// session, and credentials need the account and the role too.
#[derive(Clone, Debug)]
pub struct SsoFlags {
    pub session: SsoSessionName,
    pub account: Option<AccountId>,
    pub role: Option<SsoRoleName>,
}

/// The variables, the shared files and the chosen profile of one run.
pub struct Settings<'a> {
    pub env: &'a Environment,
    pub files: SharedFiles,
    /// Empty when none was chosen and the files have no `default`.
    pub profile: Profile,
    pub chosen_by: Origin,
    /// With these, the profile gives settings such as the region, and no credentials.
    pub sso: Option<SsoFlags>,
}

impl<'a> Settings<'a> {
    pub fn load(env: &'a Environment, flag: Option<&ProfileName>) -> Result<Self> {
        let files = SharedFiles::load(env)?;
        let (name, chosen_by) = chosen_profile(env, flag)?;
        let profile = match files.profile(&name)? {
            Some(profile) => profile,
            None if chosen_by == Origin::Default => Profile::empty(name),
            None => return Err(unknown_profile(&name, &chosen_by, &files)),
        };
        Ok(Self {
            env,
            files,
            profile,
            chosen_by,
            sso: None,
        })
    }

    /// For a run that takes no credentials from a profile. A variable that names a missing profile,
    /// as one left over in a shell may, is then no error.
    pub fn load_without_credentials(env: &'a Environment) -> Result<Self> {
        let files = SharedFiles::load(env)?;
        let (name, chosen_by) = chosen_profile(env, None).or_else(|_| default_profile())?;
        let profile = files.profile(&name)?;
        Ok(Self {
            env,
            files,
            profile: profile.unwrap_or_else(|| Profile::empty(name)),
            chosen_by,
            sso: None,
        })
    }

    /// For the source that the command line names: an SSO session, a profile or neither.
    pub fn for_source(
        env: &'a Environment,
        sso: Option<&SsoFlags>,
        profile: Option<&ProfileName>,
    ) -> Result<Self> {
        let Some(sso) = sso else {
            return Self::load(env, profile);
        };
        let mut settings = Self::load_without_credentials(env)?;
        settings.sso = Some(sso.clone());
        Ok(settings)
    }

    /// Whether `--profile` chose the profile, rather than a variable or the default.
    pub fn is_profile_from_flag(&self) -> bool {
        matches!(self.chosen_by, Origin::Flag(_))
    }

    /// What to append to a suggested command so that it uses this profile: ` --profile NAME`, or
    /// nothing when no profile was chosen.
    pub fn profile_argument(&self) -> String {
        if self.chosen_by == Origin::Default {
            return String::new();
        }
        format!(" --profile {}", shell_word(self.profile.name.as_str()))
    }

    /// The command that signs in to this profile or SSO session.
    pub fn login_command(&self) -> String {
        if let Some(sso) = &self.sso {
            let session = shell_word(sso.session.as_str());
            return format!("ekstoken login --sso-session {session}");
        }
        format!("ekstoken login{}", self.profile_argument())
    }

    /// The first of `variables` that is set, else the profile's `key`.
    pub(crate) fn find<T: FromStr<Err = String>>(
        &self,
        variables: &[&'static str],
        key: &str,
    ) -> Result<Option<(T, Origin)>> {
        for &variable in variables {
            if let Some(value) = self.env.parsed(variable)? {
                return Ok(Some((value, Origin::Variable(variable))));
            }
        }
        let Some(setting) = self.profile.filled(key) else {
            return Ok(None);
        };
        Ok(Some((setting.parsed()?, self.profile.origin(setting))))
    }

    /// The text of the variable if it is set, else of the profile's `key`.
    pub(crate) fn text(&self, variable: &str, key: &str) -> Option<&str> {
        if let Some(value) = self.env.get(variable) {
            return Some(value);
        }
        Some(self.profile.filled(key)?.whole())
    }

    /// The AWS CLI's configured output format.
    pub fn default_output(&self) -> Option<&str> {
        self.text("AWS_DEFAULT_OUTPUT", "output")
    }

    /// Whether [`Self::text`] is `true`, in any letter case.
    pub(crate) fn is_on(&self, variable: &str, key: &str) -> bool {
        self.text(variable, key)
            .is_some_and(|value| value.trim().eq_ignore_ascii_case("true"))
    }
}

/// The name of the profile to use, and what chose it.
fn chosen_profile(env: &Environment, flag: Option<&ProfileName>) -> Result<(ProfileName, Origin)> {
    if let Some(name) = flag {
        return Ok((name.clone(), Origin::Flag("--profile")));
    }
    for variable in ["AWS_PROFILE", "AWS_DEFAULT_PROFILE"] {
        if env.raw(variable).is_none() {
            continue;
        }
        let Ok(name) = env.get(variable).unwrap_or_default().parse() else {
            return Err(Kind::Input.error(
                format!("{variable} is set but empty, so it names no profile"),
                "Unset it, or set it to a profile",
            ));
        };
        return Ok((name, Origin::Variable(variable)));
    }
    default_profile()
}

fn default_profile() -> Result<(ProfileName, Origin)> {
    let name = "default".parse().map_err(Error::internal)?;
    Ok((name, Origin::Default))
}

fn unknown_profile(name: &ProfileName, chosen_by: &Origin, files: &SharedFiles) -> Error {
    let paths = files.both_paths();
    let quoted = shell_word(name.as_str());
    Kind::Input.error(
        format!("{chosen_by} names the profile {name}, which is not in {paths}"),
        format!("Correct the name, or add [profile {quoted}] to the config file"),
    )
}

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

impl Origin {
    /// A sentence to follow the remedy for credentials from here that do not work.
    pub fn how_to_choose_another(&self) -> &'static str {
        match self {
            Self::Variable(_) => {
                ". Exported credentials beat every sign-in, so unset them to use one"
            }
            _ => ". --profile chooses another source",
        }
    }
}

impl From<RoleOrigin> for Origin {
    fn from(origin: RoleOrigin) -> Self {
        match origin {
            RoleOrigin::Flag(name) => Self::Flag(name),
            RoleOrigin::Variable(name) => Self::Variable(name),
            RoleOrigin::File(path) => Self::File(path),
            RoleOrigin::Pair(Stage::Plan) => Self::PlanRole,
            RoleOrigin::Pair(Stage::Apply) => Self::ApplyRole,
        }
    }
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
