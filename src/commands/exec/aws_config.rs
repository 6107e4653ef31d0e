//! The temporary AWS config file: the user's own, without its secrets, and one more profile.

use std::borrow::Cow;

use ekstoken_base::error::Result;
use ekstoken_base::os::env::Environment;
use ekstoken_base::os::files;
use ekstoken_base::redact::holds_secret;
use ekstoken_base::text::shell_word;
use ekstoken_broker::{Ini, SharedFiles};

use super::identity::Description;
use crate::commands::target::own_path;

const SECRET_KEYS: [&str; 3] = [
    "aws_secret_access_key",
    "aws_session_token",
    "aws_security_token",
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
}

/// A header, and each setting under it with its nested lines. Comments may hold old keys, and are
/// left out.
struct Section<'a> {
    header: &'a str,
    settings: Vec<String>,
}

/// It is new for each run, so that no section of the credentials file can have it too.
pub fn profile_name(id: &str) -> String {
    format!("ekstoken-{id}")
}

impl AwsConfig {
    pub fn new(id: &str, description: &Description, env: &Environment) -> Result<Self> {
        let original = files::read_text(&SharedFiles::config_path(env), Ini::MAX_BYTES)?;
        let renew = format!(
            "{} internal renew {id}",
            quoted(&own_path()?.to_string_lossy())
        );
        Ok(Self::from_text(
            &original.unwrap_or_default(),
            &profile_name(id),
            &renew,
            description,
        ))
    }

    /// Whether any profile has this `credential_source`.
    pub fn uses_source(&self, source: &str) -> bool {
        self.text.to_lowercase().contains(&source.to_lowercase())
    }

    fn from_text(original: &str, name: &str, renew: &str, description: &Description) -> Self {
        let mut config = Self {
            text: String::new(),
            forwarded: Vec::new(),
        };
        let mut own_settings: Vec<String> = Vec::new();
        for mut section in sections(original) {
            if section.settings.iter().any(|it| cannot_be_copied(it)) {
                section.settings.retain(|it| !is_about_credentials(it));
                if let Some(profile) = section.profile() {
                    let number = config.forwarded.len();
                    section
                        .settings
                        .push(format!("credential_process = {renew} {number}"));
                    config.forwarded.push(profile);
                }
            }
            if section.is_profile(&description.profile) {
                own_settings = section.settings.clone();
            }
            config.add(section.header, &section.settings);
        }
        own_settings.retain(|it| !is_about_credentials(it) && key_of(it) != "region");
        own_settings.extend(description.region.iter().map(|it| format!("region = {it}")));
        own_settings.push(format!("credential_process = {renew}"));
        config.add(&format!("[profile {name}]"), &own_settings);
        config
    }

    fn add(&mut self, header: &str, settings: &[String]) {
        for line in [header]
            .into_iter()
            .chain(settings.iter().map(String::as_str))
        {
            self.text += line;
            self.text.push('\n');
        }
    }
}

impl Section<'_> {
    fn is_profile(&self, name: &str) -> bool {
        self.header.contains(name) && self.profile().is_some_and(|it| it == name)
    }

    fn profile(&self) -> Option<String> {
        let (inside, _) = self.header.strip_prefix('[')?.rsplit_once(']')?;
        match shlex::split(inside)?.as_slice() {
            [name] if name == "default" => Some(name.clone()),
            [kind, name] if kind == "profile" => Some(name.clone()),
            _ => None,
        }
    }
}

fn sections(text: &str) -> Vec<Section<'_>> {
    let mut sections: Vec<Section> = Vec::new();
    // The indentation of the last setting. A line with more belongs to that setting.
    let mut margin: Option<usize> = None;
    for line in text.lines() {
        let content = line.trim();
        if content.is_empty() || content.starts_with(['#', ';']) {
            continue;
        }
        let indentation = line.len() - line.trim_start().len();
        let last = sections
            .last_mut()
            .and_then(|section| section.settings.last_mut());
        if let (Some(setting), Some(margin)) = (last, margin)
            && indentation > margin
        {
            *setting += &format!("\n  {content}");
        } else if content.starts_with('[') {
            margin = None;
            sections.push(Section {
                header: content,
                settings: Vec::new(),
            });
        } else if let Some(section) = sections.last_mut() {
            margin = Some(indentation);
            section.settings.push(content.to_owned());
        }
    }
    sections
}

fn key_of(setting: &str) -> String {
    let key = setting.split(['=', ':']).next().unwrap_or_default();
    key.trim().to_lowercase()
}

fn is_about_credentials(setting: &str) -> bool {
    let key = key_of(setting);
    CREDENTIAL_KEYS.iter().any(|start| key.starts_with(start))
}

/// Whether a setting holds a secret, or needs the exported keys that are set aside.
fn cannot_be_copied(setting: &str) -> bool {
    match key_of(setting).as_str() {
        "credential_source" => setting.to_lowercase().contains("environment"),
        "credential_process" | "mfa_process" => holds_secret(setting),
        key => SECRET_KEYS.contains(&key),
    }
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
