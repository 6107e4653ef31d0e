//! Telling whether a profile is so plain that every AWS SDK reads it as the AWS CLI does.

use std::collections::BTreeSet;

use super::ini::Ini;
use super::profile::{Profile, SharedFiles};
use super::section::IniSetting;

/// The settings of each kind of plain profile. A profile has those of one kind, or none.
const KINDS: &[&[&str]] = &[
    &["aws_access_key_id", "aws_secret_access_key"],
    &[
        "aws_access_key_id",
        "aws_secret_access_key",
        "aws_session_token",
    ],
    &["credential_process"],
    &["sso_account_id", "sso_role_name", "sso_session"],
    &[
        "sso_account_id",
        "sso_role_name",
        "sso_region",
        "sso_start_url",
    ],
    &[
        "sso_account_id",
        "sso_role_name",
        "sso_region",
        "sso_start_url",
        "sso_session",
    ],
    &["role_arn", "source_profile"],
    &["role_arn", "credential_source"],
    &["role_arn", "web_identity_token_file"],
];

/// The settings that choose credentials, and that no plain profile has.
const OTHER_SETTINGS: [&str; 3] = ["aws_security_token", "login_session", "mfa_process"];

const CREDENTIAL_SOURCES: [&str; 3] = ["Environment", "EcsContainer", "Ec2InstanceMetadata"];

impl SharedFiles {
    /// Checks a profile whose chain resolves, and its sources. The error says what is not plain.
    pub fn check_is_plain(&self, profile: &Profile) -> Result<(), String> {
        let name = profile.name.as_str();
        check_headers(&self.config, name, &[&format!("profile {name}"), "default"])?;
        check_headers(&self.credentials, name, &[name])?;

        let keys = profile.credential_keys();
        let is_one_kind = KINDS
            .iter()
            .any(|kind| keys == BTreeSet::from_iter(kind.iter().copied()));
        let has_other = OTHER_SETTINGS.iter().any(|key| profile.get(key).is_some());
        let has_keys_twice = [&profile.in_config, &profile.in_credentials]
            .iter()
            .all(|section| {
                section
                    .0
                    .iter()
                    .any(|setting| setting.key.starts_with("aws_"))
            });
        if has_other || has_keys_twice || !(keys.is_empty() || is_one_kind) {
            return Err(format!(
                "profile {name} has more than one plain source of credentials"
            ));
        }
        if let Some(setting) = profile.settings().find(|setting| !is_plain(setting)) {
            return Err(format!(
                "the {} of profile {name} is not plain",
                setting.key
            ));
        }

        let Some(source) = profile.get("source_profile") else {
            return Ok(());
        };
        match source.parsed().and_then(|source| self.profile(&source)) {
            Ok(Some(source)) => self.check_is_plain(&source),
            _ => Err(format!("profile {name} has no source")),
        }
    }
}

impl Profile {
    pub fn has_credential_settings(&self) -> bool {
        !self.credential_keys().is_empty()
    }

    fn credential_keys(&self) -> BTreeSet<&str> {
        let keys = self.settings().map(|setting| setting.key.as_str());
        keys.filter(|key| KINDS.iter().any(|kind| kind.contains(key)))
            .collect()
    }

    fn settings(&self) -> impl Iterator<Item = &IniSetting> {
        self.in_config.0.iter().chain(&self.in_credentials.0)
    }
}

/// At most one header may name the profile, in one of the usual spellings.
fn check_headers(file: &Ini, name: &str, usual: &[&str]) -> Result<(), String> {
    let path = file.path().display();
    if file.has_bom() || file.has_default_section() {
        return Err(format!(
            "{path} has a byte order mark or a [DEFAULT] section"
        ));
    }
    let mut headers = file.headers_like(name).filter(|header| {
        let unquoted = header.replace(['"', '\'', '\\'], "");
        let bare = unquoted.trim();
        bare == name || (bare.starts_with("profile") && bare.ends_with(&format!(" {name}")))
    });
    match (headers.next(), headers.next()) {
        (None, _) => Ok(()),
        (Some(header), None) if usual.contains(&header) => Ok(()),
        _ => Err(format!("profile {name} has an unusual header in {path}")),
    }
}

/// Other SDKs drop quotes and comments from a value, take an indented line for a setting of its
/// own, and give a helper's command to a shell.
fn is_plain(setting: &IniSetting) -> bool {
    let value = setting.whole();
    let is_block = value.starts_with('\n');
    let has_comment = [" #", " ;", "\t#", "\t;"]
        .iter()
        .any(|start| value.contains(start));
    if has_comment || value.starts_with(['"', '\'']) || (value.contains('\n') && !is_block) {
        return false;
    }
    match setting.key.as_str() {
        "credential_source" => CREDENTIAL_SOURCES.contains(&value),
        "credential_process" => is_plain_command(value),
        _ => true,
    }
}

/// Whether a shell would only split the command into words, and run its first word as a program.
fn is_plain_command(line: &str) -> bool {
    let program = line.split(' ').next().unwrap_or_default();
    let punctuation = if cfg!(windows) {
        " \"-_./:=,@+\\"
    } else {
        " \"-_./:=,@+'"
    };
    let is_plain_text = line
        .chars()
        .all(|c| c.is_alphanumeric() || punctuation.contains(c));
    is_plain_text
        && !program.contains('=')
        && !["exec", "eval", "command", ".", "source"].contains(&program)
}
