//! Profiles, which span the config file and the credentials file.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use ekstoken_base::error::Result;
use ekstoken_base::names::{ProfileName, SsoSessionName};
use ekstoken_base::os::env::Environment;
use ekstoken_base::text::shell_word;

use super::ini::Ini;
use super::section::{IniSection, IniSetting};
use super::settings::Origin;
use crate::batch;

/// AWS's config file and credentials file.
pub struct SharedFiles {
    pub config: Arc<Ini>,
    pub credentials: Arc<Ini>,
}

/// A profile's section in each file. It is empty in a file that lacks the profile.
#[derive(Clone)]
pub struct Profile {
    pub name: ProfileName,
    pub in_config: IniSection,
    pub in_credentials: IniSection,
}

/// Whether a header of the config file is `[kind name]`. The CLI splits it as a shell would.
fn is_header(header: &str, kind: &str, name: &str) -> bool {
    if !header.starts_with(kind) {
        return false;
    }
    if has_quoting(header) {
        let words = shlex::split(header).unwrap_or_default();
        return words.len() == 2 && words[1] == name;
    }
    // This rules out nearly every header of a large file without splitting it.
    if !header.trim_ascii_end().ends_with(name) {
        return false;
    }
    header.split_ascii_whitespace().skip(1).eq([name])
}

fn has_quoting(header: &str) -> bool {
    let mut bytes = header.bytes();
    bytes.any(|byte| matches!(byte, b'"' | b'\'' | b'\\'))
}

/// The name in a header `[kind name]`, as the AWS CLI would match it.
pub fn name_in_header(header: &str, kind: &str) -> Option<String> {
    let name = if has_quoting(header) {
        shlex::split(header)?.pop()?
    } else {
        header.split_ascii_whitespace().next_back()?.to_owned()
    };
    is_header(header, kind, &name).then_some(name)
}

/// The file that `variable` names. An empty variable names no file, and does not fall back to the
/// default one.
fn path_of(env: &Environment, variable: &str, default_path: &str) -> PathBuf {
    match env.raw(variable) {
        Some(path) => env.expand(&path.to_string_lossy()),
        None => env.expand(default_path),
    }
}

/// The section for `name`, whose header passes `is_wanted`. A name beyond ASCII that is not found
/// may be there in another encoding. That is an error, since half a profile can be another
/// identity.
fn find_section(
    file: &Ini,
    name: &str,
    is_wanted: impl Fn(&str) -> bool,
) -> Result<Option<IniSection>> {
    let section = file.section(name, is_wanted);
    if section.is_none() && !name.is_ascii() {
        file.check_names_are_utf8()?;
    }
    Ok(section)
}

impl SharedFiles {
    pub fn load(env: &Environment) -> Result<Self> {
        let [config, credentials] = Self::paths(env);
        Ok(Self {
            config: batch::load_ini(config)?,
            credentials: batch::load_ini(credentials)?,
        })
    }

    /// Where the config file and the credentials file are.
    pub fn paths(env: &Environment) -> [PathBuf; 2] {
        [
            path_of(env, "AWS_CONFIG_FILE", "~/.aws/config"),
            path_of(env, "AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials"),
        ]
    }

    /// The profile, or `None` when neither file has it.
    pub fn profile(&self, name: &ProfileName) -> Result<Option<Profile>> {
        let wanted = name.as_str();
        let in_config = find_section(&self.config, wanted, |header| {
            is_header(header, "profile", wanted) || (header == "default" && wanted == "default")
        })?;
        let in_credentials = find_section(&self.credentials, wanted, |header| header == wanted)?;
        if in_config.is_none() && in_credentials.is_none() {
            return Ok(None);
        }
        Ok(Some(Profile {
            name: name.clone(),
            in_config: in_config.unwrap_or_default(),
            in_credentials: in_credentials.unwrap_or_default(),
        }))
    }

    /// The `[sso-session NAME]` or `[services NAME]` that a profile's setting refers to.
    pub fn referred(&self, kind: &str, reference: &IniSetting) -> Result<IniSection> {
        let name = reference.text()?;
        self.named(kind, name)?.ok_or_else(|| {
            let path = self.config.path().display();
            reference.error(&format!("there is no [{kind} {name}] in {path}"))
        })
    }

    /// The config file's `[KIND NAME]`, if it has one.
    pub fn named(&self, kind: &str, name: &str) -> Result<Option<IniSection>> {
        find_section(&self.config, name, |header| is_header(header, kind, name))
    }

    /// The names of the profiles in either file, sorted.
    pub fn profile_names(&self) -> Vec<String> {
        let mut names = self.names_of("profile");
        if self.config.section_names().any(|name| name == "default") {
            names.insert("default".to_owned());
        }
        names.extend(self.credentials.section_names().map(str::to_owned));
        names.into_iter().collect()
    }

    /// The names of the `[sso-session]` sections, sorted.
    pub fn sso_session_names(&self) -> Vec<String> {
        self.names_of("sso-session").into_iter().collect()
    }

    /// The name of the one `[sso-session]`, unless there are more or none.
    pub fn only_sso_session(&self) -> Option<SsoSessionName> {
        match self.sso_session_names().as_slice() {
            [name] => name.parse().ok(),
            _ => None,
        }
    }

    /// The profiles that have an SSO role.
    pub fn sso_profiles(&self) -> Vec<Profile> {
        let names = self.profile_names().into_iter();
        let profiles = names.filter_map(|name| self.profile(&name.parse().ok()?).ok()?);
        profiles
            .filter(|it| it.get("sso_role_name").is_some())
            .collect()
    }

    /// The remedy for a command that needs `--sso-session`.
    pub fn how_to_name_session(&self) -> String {
        let names = self.sso_session_names();
        if !names.is_empty() {
            return format!("Add --sso-session with one of {}", names.join(", "));
        }
        let profile = self.sso_profiles().into_iter().next();
        let value = |key: &str, stand_in: &'static str| {
            let setting = profile.as_ref().and_then(|profile| profile.get(key));
            setting.map_or(stand_in.into(), |setting| shell_word(setting.whole()))
        };
        format!(
            "Make one with `ekstoken login --sso-session work --sso-start-url {} --sso-region {}`",
            value("sso_start_url", "URL"),
            value("sso_region", "REGION")
        )
    }

    fn names_of(&self, kind: &str) -> BTreeSet<String> {
        let headers = self.config.section_names();
        headers
            .filter_map(|header| name_in_header(header, kind))
            .collect()
    }

    /// "CONFIG or CREDENTIALS", for messages.
    pub fn both_paths(&self) -> String {
        format!(
            "{} or {}",
            self.config.path().display(),
            self.credentials.path().display()
        )
    }
}

impl Profile {
    pub fn empty(name: ProfileName) -> Self {
        Self {
            name,
            in_config: IniSection::default(),
            in_credentials: IniSection::default(),
        }
    }

    /// The setting for `key`. The credentials file wins, key by key.
    pub fn get(&self, key: &str) -> Option<&IniSetting> {
        self.in_credentials
            .get(key)
            .or_else(|| self.in_config.get(key))
    }

    /// The setting, unless its value is empty.
    pub fn filled(&self, key: &str) -> Option<&IniSetting> {
        self.get(key).filter(|setting| !setting.whole().is_empty())
    }

    pub fn origin(&self, setting: &IniSetting) -> Origin {
        Origin::Profile {
            name: self.name.clone(),
            file: setting.path.to_path_buf(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_listed_once_and_only_if_they_can_be_chosen() {
        let config = "[DEFAULT]\n[profile b]\n[default]\n[profile 'my team']\n[profile x y]\n\
                      [bare]\n[profile]\n[sso-session work]\n[services s]";
        let files = SharedFiles {
            config: Ini::parse("config".into(), config.as_bytes())
                .unwrap()
                .into(),
            credentials: Ini::parse("credentials".into(), b"[b]\n[a]")
                .unwrap()
                .into(),
        };
        assert_eq!(files.profile_names(), ["a", "b", "default", "my team"]);
        assert_eq!(files.sso_session_names(), ["work"]);
    }

    #[test]
    fn headers_split_as_in_a_shell() {
        assert!(is_header("profile  a ", "profile", "a"));
        assert!(is_header("profile \"my team\"", "profile", "my team"));
        assert!(is_header("profile #é", "profile", "#é"));
        assert!(!is_header("profile my team", "profile", "my team"));
        assert!(!is_header("profile ba", "profile", "a"));
        assert!(!is_header("a", "profile", "a"));
    }
}
