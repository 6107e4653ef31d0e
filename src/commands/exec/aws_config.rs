//! The temporary AWS config file: the user's own, without its secrets, and one more profile.

use std::borrow::Cow;
use std::path::Path;

use ekstoken_base::error::Result;
use ekstoken_base::os::env::Environment;
use ekstoken_base::os::files;
use ekstoken_base::redact::holds_secret;
use ekstoken_base::text::shell_word;
use ekstoken_broker::{Ini, IniLines, LineKind, SharedFiles, name_in_header};

use super::identity::Description;
use crate::commands::target::own_path;

/// How the key of a secret ends, whether that is AWS's setting or another tool's.
const SECRET_ENDINGS: [&str; 6] = [
    "password",
    "secret",
    "secret_access_key",
    "secret_key",
    "security_token",
    "session_token",
];
/// How the keys start that say where a profile's credentials come from.
const CREDENTIAL_KEYS: [&str; 10] = [
    "aws_",
    "credential_",
    "duration_seconds",
    "external_id",
    "login_session",
    "mfa_",
    "role_",
    "source_profile",
    "sso_",
    "web_identity_",
];

pub struct AwsConfig {
    pub text: String,
    /// The profiles that it leaves to ekstoken, which reads them from the user's file.
    pub forwarded: Vec<String>,
    /// Each `credential_source` that a tool can meet, here or in the credentials file.
    sources: Vec<String>,
}

/// A header and its settings. Comments may hold old keys, and are left out.
struct Section {
    /// What stands between the brackets.
    header: String,
    settings: Vec<Setting>,
}

#[derive(Clone)]
struct Setting {
    /// In lower case.
    key: String,
    /// With any nested lines.
    value: String,
}

/// It is new for each run, so that no section of the credentials file can have it too.
pub fn profile_name(id: &str) -> String {
    format!("ekstoken-{id}")
}

impl AwsConfig {
    pub fn new(id: &str, description: &Description, env: &Environment) -> Result<Self> {
        let [original, credentials] = SharedFiles::paths(env).map(|path| read(&path));
        let renew = format!(
            "{} internal renew {id}",
            quoted(&own_path()?.to_string_lossy())
        );
        let mut config = Self::from_text(&original?, &profile_name(id), &renew, description);
        for section in sections(&credentials?) {
            config.sources.extend(section.source());
        }
        Ok(config)
    }

    /// Whether any profile has this `credential_source`.
    pub fn uses_source(&self, source: &str) -> bool {
        self.sources
            .iter()
            .any(|it| it.eq_ignore_ascii_case(source))
    }

    fn from_text(original: &str, name: &str, renew: &str, description: &Description) -> Self {
        let mut config = Self {
            text: String::new(),
            forwarded: Vec::new(),
            sources: Vec::new(),
        };
        let mut own = Section {
            header: format!("profile {name}"),
            settings: Vec::new(),
        };
        for mut section in sections(original) {
            let profile = section.profile();
            if section.settings.iter().any(Setting::cannot_be_copied) {
                section
                    .settings
                    .retain(|it| !it.is_about_credentials() && !it.cannot_be_copied());
                if let Some(profile) = &profile {
                    let number = config.forwarded.len();
                    section.add("credential_process", &format!("{renew} {number}"));
                    config.forwarded.push(profile.clone());
                }
            }
            if profile.as_ref() == Some(&description.profile) {
                own.settings = section.settings.clone();
            }
            config.sources.extend(section.source());
            config.text += &section.to_text();
        }
        own.settings
            .retain(|it| !it.is_about_credentials() && it.key != "region");
        if let Some(region) = &description.region {
            own.add("region", region);
        }
        own.add("credential_process", renew);
        config.text += &own.to_text();
        config
    }
}

impl Section {
    fn profile(&self) -> Option<String> {
        if self.header == "default" {
            return Some(self.header.clone());
        }
        name_in_header(&self.header, "profile")
    }

    fn source(&self) -> Option<String> {
        let setting = self
            .settings
            .iter()
            .find(|it| it.key == "credential_source")?;
        Some(setting.value.clone())
    }

    fn add(&mut self, key: &str, value: &str) {
        self.settings.push(Setting {
            key: key.to_lowercase(),
            value: value.to_owned(),
        });
    }

    fn to_text(&self) -> String {
        let mut text = format!("[{}]\n", self.header);
        for Setting { key, value } in &self.settings {
            let space = if value.starts_with('\n') { "" } else { " " };
            text += &format!("{key} ={space}{value}\n");
        }
        text
    }
}

impl Setting {
    fn is_about_credentials(&self) -> bool {
        CREDENTIAL_KEYS.iter().any(|it| self.key.starts_with(it))
    }

    /// Whether it holds a secret, or needs the exported keys that are set aside.
    fn cannot_be_copied(&self) -> bool {
        match self.key.as_str() {
            "credential_source" => self.value.eq_ignore_ascii_case("Environment"),
            "credential_process" | "mfa_process" => holds_secret(&self.value),
            key => SECRET_ENDINGS.iter().any(|ending| key.ends_with(ending)),
        }
    }
}

/// A missing file, or a folder, reads as an empty one, as it does for the AWS CLI.
fn read(path: &Path) -> Result<String> {
    if path.is_dir() {
        return Ok(String::new());
    }
    Ok(files::read_text(path, Ini::MAX_BYTES)?.unwrap_or_default())
}

/// The sections as the broker reads them. It has already refused a file with a line that it cannot.
fn sections(text: &str) -> Vec<Section> {
    let text = text.replace('\r', "\n");
    let mut sections: Vec<Section> = Vec::new();
    for line in IniLines::new(&text) {
        match (line.kind, sections.last_mut()) {
            (LineKind::Header(header), _) => sections.push(Section {
                header: header.to_owned(),
                settings: Vec::new(),
            }),
            (LineKind::Pair(key, value), Some(section)) => section.add(key, value),
            (LineKind::Continuation(nested), Some(section)) => {
                if let Some(setting) = section.settings.last_mut() {
                    setting.value += &format!("\n  {nested}");
                }
            }
            _ => {}
        }
    }
    sections
}

/// The AWS CLI splits the command itself, and the Go SDK gives it to the system's shell.
fn quoted(program: &str) -> Cow<'_, str> {
    if !cfg!(windows) {
        return shell_word(program);
    }
    if program.contains([' ', '&', '(', ')', '^']) {
        return format!("\"{program}\"").into();
    }
    program.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_copy_keeps_every_profile_and_no_secret() {
        let original = "  [default]\r\n  AWS_Secret_Access_Key: hush\r\n  output = text\r\n\
            # aws_secret_access_key = hush\r\n[profile 'my team']\r\nrole_arn = r\r\n\
            credential_source = Environment\r\ns3 =\r\n\taddressing_style = path\r\nregion = a\r\n\
            [profile other]\r\nrole_arn = r\r\nsource_profile = default\r\n";
        let description = Description {
            region: Some("b".into()),
            cluster: None,
            profile: "my team".into(),
        };
        let config = AwsConfig::from_text(original, "x", "renew", &description);
        assert_eq!(config.forwarded, ["default", "my team"]);
        assert_eq!(
            config.text,
            "[default]\noutput = text\ncredential_process = renew 0\n\
             [profile 'my team']\ns3 =\n  addressing_style = path\nregion = a\ncredential_process = renew 1\n\
             [profile other]\nrole_arn = r\nsource_profile = default\n\
             [profile x]\ns3 =\n  addressing_style = path\nregion = b\ncredential_process = renew\n"
        );
    }
}
