//! The Go SDK's profiles: both shared files merged, and followed through `source_profile`.

use std::collections::HashMap;

use super::ini::{self, Values};
use crate::os::env::Environment;
use crate::os::files::{self, MIB};

const MAX_FILE: u64 = 32 * MIB;
pub const KEY_ID: &str = "aws_access_key_id";
pub const SECRET_KEY: &str = "aws_secret_access_key";
/// A profile may have only one of these.
const EXCLUSIVE_KEYS: [&str; 4] = [
    "source_profile",
    "credential_source",
    "credential_process",
    "web_identity_token_file",
];
/// Any of these makes a profile an SSO profile.
const SSO_KEYS: [&str; 5] = [
    "sso_session",
    "sso_start_url",
    "sso_region",
    "sso_account_id",
    "sso_role_name",
];

/// One profile. It has no `Debug`, since it may hold keys.
pub struct GoProfile {
    pub name: String,
    values: Values,
}

impl GoProfile {
    /// A setting's value, which is empty if it is not set.
    pub fn text(&self, key: &str) -> &str {
        self.values.get(key).map_or("", String::as_str)
    }

    pub fn has(&self, key: &str) -> bool {
        !self.text(key).is_empty()
    }

    pub fn has_keys(&self) -> bool {
        self.has(KEY_ID) && self.has(SECRET_KEY)
    }

    pub fn has_sso(&self) -> bool {
        SSO_KEYS.iter().any(|key| self.has(key))
    }

    fn count_exclusive_keys(&self) -> usize {
        EXCLUSIVE_KEYS.iter().filter(|key| self.has(key)).count()
    }

    fn check_has_needed_role(&self) -> Result<(), String> {
        for key in [
            "source_profile",
            "credential_source",
            "web_identity_token_file",
        ] {
            if self.has(key) && !self.has("role_arn") {
                return Err(format!("profile {} has {key} but no role_arn", self.name));
            }
        }
        Ok(())
    }
}

/// The sections of the two shared files.
pub struct GoFiles {
    config: HashMap<String, Values>,
    credentials: HashMap<String, Values>,
}

impl GoFiles {
    pub fn load(env: &Environment) -> Self {
        Self {
            config: load_file(env, "AWS_CONFIG_FILE", "~/.aws/config"),
            credentials: load_file(env, "AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials"),
        }
    }

    /// The profile called `name`, and then each one's source. Empty if there is no such profile.
    ///
    /// The error is why the SDK would refuse them, even if variables supply the credentials.
    pub fn chain(&self, name: &str) -> Result<Vec<GoProfile>, String> {
        let mut chain: Vec<GoProfile> = Vec::new();
        let mut next = self.profile(name)?;
        while let Some(mut profile) = next.take() {
            let name = profile.name.clone();
            if chain.iter().any(|earlier| earlier.name == name) {
                // A profile that comes again supplies credentials, and assumes no role.
                profile.values.remove("role_arn");
                profile.values.remove("source_profile");
            } else {
                profile.check_has_needed_role()?;
            }

            // A source with keys ends the chain, but its own role is still assumed.
            let is_source = !chain.is_empty();
            if is_source && profile.has_keys() {
                chain.push(profile);
                break;
            }
            match profile.count_exclusive_keys() {
                0 if is_source && !profile.has_sso() => {
                    return Err(format!("profile {name} is not a source that it can use"));
                }
                0 | 1 => {}
                _ => return Err(format!("profile {name} has two kinds of credentials")),
            }
            if profile.has("source_profile") {
                next = self.profile(profile.text("source_profile"))?;
                if next.is_none() {
                    return Err(format!("it does not find the source of profile {name}"));
                }
            }
            chain.push(profile);
        }
        Ok(chain)
    }

    fn profile(&self, name: &str) -> Result<Option<GoProfile>, String> {
        let mut in_config = self.config.get(&format!("profile {name}"));
        if in_config.is_none() && name.eq_ignore_ascii_case("default") {
            in_config = self.config.get(name);
        }
        let in_credentials = self.credentials.get(name);
        let Some(last) = in_credentials.or(in_config) else {
            return Ok(None);
        };
        if last.contains_key(KEY_ID) != last.contains_key(SECRET_KEY) {
            return Err(format!("profile {name} has half of a key pair"));
        }
        let mut values = in_config.cloned().unwrap_or_default();
        values.extend(in_credentials.cloned().unwrap_or_default());
        Ok(Some(GoProfile {
            name: name.to_owned(),
            values,
        }))
    }
}

/// A file's sections. A path in a variable is not expanded, an empty variable is unset, and a file
/// that cannot be read is empty.
fn load_file(env: &Environment, variable: &str, default_path: &str) -> HashMap<String, Values> {
    let path = match env.path(variable) {
        Some(path) => path,
        None => env.expand(default_path),
    };
    let bytes = files::read(&path, MAX_FILE).unwrap_or_default();
    // The SDK knows no byte order mark, so one must stay in the text.
    ini::parse(&String::from_utf8_lossy(&bytes))
}
