//! The chosen profile, and the settings that may come from a variable or from that profile.

use std::str::FromStr;

use super::origin::Origin;
use super::profile::{Profile, SharedFiles};
use crate::base::error::{Kind, Result};
use crate::base::names::ProfileName;
use crate::base::text::shell_word;
use crate::os::env::Environment;

pub struct Settings<'a> {
    pub env: &'a Environment,
    pub files: SharedFiles,
    /// Empty when none was chosen and the files have no `default`.
    pub profile: Profile,
    pub chosen_by: Origin,
}

impl<'a> Settings<'a> {
    pub fn load(env: &'a Environment, flag: Option<&ProfileName>) -> Result<Self> {
        let files = SharedFiles::load(env)?;
        let variable = ["AWS_PROFILE", "AWS_DEFAULT_PROFILE"]
            .into_iter()
            .find(|name| env.raw(name).is_some());
        let (name, chosen_by) = match (flag, variable) {
            (Some(name), _) => (name.as_str(), Origin::Flag("--profile")),
            (None, Some(variable)) => (
                env.get(variable).unwrap_or_default(),
                Origin::Variable(variable),
            ),
            (None, None) => ("default", Origin::Default),
        };
        let name: ProfileName = name.parse().map_err(|_| {
            Kind::Input.error(
                format!("{chosen_by} is set but empty, so it names no profile"),
                "Unset it, or set it to a profile",
            )
        })?;
        let profile = match files.profile(&name)? {
            Some(profile) => profile,
            None if chosen_by == Origin::Default => Profile {
                name,
                in_config: Default::default(),
                in_credentials: Default::default(),
            },
            None => {
                return Err(Kind::Input.error(
                    format!(
                        "{chosen_by} names the profile {name}, which is not in {}",
                        files.both_paths()
                    ),
                    format!(
                        "Correct the name, or add [profile {}] to the config file",
                        shell_word(name.as_str())
                    ),
                ));
            }
        };
        Ok(Self {
            env,
            files,
            profile,
            chosen_by,
        })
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

    /// The command that signs in to this profile.
    pub fn login_command(&self) -> String {
        format!("ekstoken login{}", self.profile_argument())
    }

    /// The first of `variables` that is set, else the profile's `key`.
    pub fn find<T: FromStr<Err = String>>(
        &self,
        variables: &[&'static str],
        key: &str,
    ) -> Result<Option<(T, Origin)>> {
        for &variable in variables {
            if let Some(value) = self.env.parsed(variable)? {
                return Ok(Some((value, Origin::Variable(variable))));
            }
        }
        self.profile
            .filled(key)
            .map(|setting| Ok((setting.parsed()?, self.profile.origin(setting))))
            .transpose()
    }

    pub fn text(&self, variable: &str, key: &str) -> Option<&str> {
        self.env
            .get(variable)
            .or_else(|| Some(self.profile.filled(key)?.whole()))
    }

    pub fn is_on(&self, variable: &str, key: &str) -> bool {
        self.text(variable, key)
            .is_some_and(|value| value.trim().eq_ignore_ascii_case("true"))
    }
}
