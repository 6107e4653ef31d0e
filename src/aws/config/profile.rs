//! Profiles, which span the config file and the credentials file.

use super::{Ini, Origin, Section, Setting};
use crate::base::error::Result;
use crate::base::names::ProfileName;
use crate::os::env::Environment;

pub struct SharedFiles {
    pub config: Ini,
    pub credentials: Ini,
}

#[derive(Clone)]
pub struct Profile {
    pub name: ProfileName,
    pub in_config: Section,
    pub in_credentials: Section,
}

/// Whether a header of the config file is `[kind name]`. The CLI splits it as a shell would.
fn is_header(header: &str, kind: &str, name: &str) -> bool {
    if !header.starts_with(kind) {
        return false;
    }
    if header
        .bytes()
        .any(|byte| matches!(byte, b'"' | b'\'' | b'\\'))
    {
        return shlex::split(header).is_some_and(|words| words.len() == 2 && words[1] == name);
    }
    header.trim_ascii_end().ends_with(name) && header.split_ascii_whitespace().skip(1).eq([name])
}

impl SharedFiles {
    pub fn load(env: &Environment) -> Result<Self> {
        let load = |variable: &str, usual: &str| -> Result<Ini> {
            // An empty variable names no file, and does not fall back to the usual one.
            let path = env
                .raw(variable)
                .map_or(usual.into(), |path| path.to_string_lossy());
            Ini::load(env.expand(&path))
        };
        Ok(Self {
            config: load("AWS_CONFIG_FILE", "~/.aws/config")?,
            credentials: load("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials")?,
        })
    }

    pub fn profile(&self, name: &ProfileName) -> Option<Profile> {
        let wanted = name.as_str();
        let in_config = self.config.section(|header| {
            is_header(header, "profile", wanted) || (header == "default" && wanted == header)
        });
        let in_credentials = self.credentials.section(|header| header == wanted);
        (in_config.is_some() || in_credentials.is_some()).then(|| Profile {
            name: name.clone(),
            in_config: in_config.unwrap_or_default(),
            in_credentials: in_credentials.unwrap_or_default(),
        })
    }

    /// The `[sso-session NAME]` or `[services NAME]` that a profile's setting refers to.
    pub fn referred(&self, kind: &str, reference: &Setting) -> Result<Section> {
        let name = reference.text()?;
        (self.config.section(|header| is_header(header, kind, name))).ok_or_else(|| {
            reference.error(&format!(
                "there is no [{kind} {name}] in {}",
                self.config.path().display()
            ))
        })
    }

    pub fn both_paths(&self) -> String {
        format!(
            "{} or {}",
            self.config.path().display(),
            self.credentials.path().display()
        )
    }
}

impl Profile {
    /// The credentials file wins, key by key.
    pub fn get(&self, key: &str) -> Option<&Setting> {
        self.in_credentials
            .get(key)
            .or_else(|| self.in_config.get(key))
    }

    /// The setting, unless its value is empty.
    pub fn filled(&self, key: &str) -> Option<&Setting> {
        self.get(key).filter(|setting| !setting.whole().is_empty())
    }

    pub fn origin(&self, setting: &Setting) -> Origin {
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
    fn headers_split_as_in_a_shell() {
        assert!(is_header("profile  a ", "profile", "a"));
        assert!(is_header("profile \"my team\"", "profile", "my team"));
        assert!(is_header("profile #é", "profile", "#é"));
        assert!(!is_header("profile my team", "profile", "my team"));
        assert!(!is_header("profile ba", "profile", "a"));
        assert!(!is_header("a", "profile", "a"));
    }
}
