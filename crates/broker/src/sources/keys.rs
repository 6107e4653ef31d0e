//! Keys that are written down: in variables, in a profile, or in the files of older AWS tools.

use std::path::{Path, PathBuf};

use chrono::{DateTime, Utc};
use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::os::env::Environment;
use ekstoken_base::os::files::{self, MIB};
use ekstoken_base::time::parse_time;

use crate::aws::credentials::Credentials;
use crate::aws::{Ini, IniSection, IniSetting};

/// The exported keys. Half a pair is an error even when the missing half is the key ID, a case in
/// which the AWS CLI moves on and signs as someone else.
pub fn from_variables(env: &Environment) -> Result<Option<Credentials>> {
    const KEY_ID: &str = "AWS_ACCESS_KEY_ID";
    const SECRET_KEY: &str = "AWS_SECRET_ACCESS_KEY";
    let (key_id, secret_key) = match (env.get(KEY_ID), env.get(SECRET_KEY)) {
        (Some(key_id), Some(secret_key)) => (key_id, secret_key),
        (Some(_), None) => return Err(incomplete_pair(KEY_ID, SECRET_KEY)),
        (None, Some(_)) => return Err(incomplete_pair(SECRET_KEY, KEY_ID)),
        (None, None) => return Ok(None),
    };
    for (name, value) in [(KEY_ID, key_id), (SECRET_KEY, secret_key)] {
        if value.trim().is_empty() {
            let cause = format!("{name} is blank");
            return Err(Kind::Input.error(cause, "Set both keys, or unset both"));
        }
    }
    let token = env
        .get("AWS_SECURITY_TOKEN")
        .or(env.get("AWS_SESSION_TOKEN"));
    let expires = exported_expiry(env)?;
    Ok(Some(Credentials::new(key_id, secret_key, token, expires)))
}

fn incomplete_pair(set: &str, unset: &str) -> Error {
    Kind::Input.error(
        format!("{set} is set but {unset} is not"),
        "Set both, or unset both",
    )
}

fn exported_expiry(env: &Environment) -> Result<Option<DateTime<Utc>>> {
    let Some(text) = env.get("AWS_CREDENTIAL_EXPIRATION") else {
        return Ok(None);
    };
    match parse_time(text) {
        Some(time) => Ok(Some(time)),
        None => Err(Kind::Input.error(
            "AWS_CREDENTIAL_EXPIRATION is not a time",
            "Write it as 2030-01-02T03:04:05Z, or unset it",
        )),
    }
}

/// The keys in one section of a file, with the setting that holds their ID.
pub fn from_section(section: &IniSection) -> Result<Option<(Credentials, &IniSetting)>> {
    let (key_id, secret_key) = match (
        section.get("aws_access_key_id"),
        section.get("aws_secret_access_key"),
    ) {
        (Some(key_id), Some(secret_key)) => (key_id, secret_key),
        (Some(key_id), None) => {
            return Err(key_id.error("the section has no aws_secret_access_key to go with it"));
        }
        (None, Some(secret_key)) => {
            return Err(secret_key.error("the section has no aws_access_key_id to go with it"));
        }
        (None, None) => return Ok(None),
    };
    let token = section
        .get("aws_security_token")
        .or(section.get("aws_session_token"));
    let token = token.map(IniSetting::text).transpose()?;
    let keys = Credentials::new(key_text(key_id)?, key_text(secret_key)?, token, None);
    Ok(Some((keys, key_id)))
}

/// The text of a key, checked for common slips. Signing makes no call, so a mistyped key would
/// otherwise show only as the cluster's "Unauthorized".
fn key_text(setting: &IniSetting) -> Result<&str> {
    let text = setting.text()?;
    if text.is_empty() {
        return Err(setting.error("it is empty"));
    }
    if text.contains([' ', '\t', '"', '\'']) {
        return Err(setting.error("a key takes no quotes, and a comment needs a line of its own"));
    }
    Ok(text)
}

/// The keys in the original EC2 tools' file or in boto 2's files, with the path that had them.
/// The AWS CLI still reads these, and prefers them to a container's or an instance's role.
pub fn from_legacy_files(env: &Environment) -> Result<Option<(Credentials, PathBuf)>> {
    if let Some(path) = env.get("AWS_CREDENTIAL_FILE") {
        let path = env.expand(path);
        if let Some(keys) = from_ec2_tools_file(&path)? {
            return Ok(Some((keys, path)));
        }
    }
    let boto_paths = match env.get("BOTO_CONFIG") {
        Some(path) => vec![path],
        None => vec!["/etc/boto.cfg", "~/.boto"],
    };
    for path in boto_paths {
        let file = Ini::load(env.expand(path))?;
        if let Some(section) = file.section("Credentials", |name| name == "Credentials")
            && let Some((keys, _)) = from_section(&section)?
        {
            return Ok(Some((keys, file.path().to_owned())));
        }
    }
    Ok(None)
}

fn from_ec2_tools_file(path: &Path) -> Result<Option<Credentials>> {
    let text = files::read_named(path, MIB, "AWS_CREDENTIAL_FILE")?;
    let mut key_id = None;
    let mut secret_key = None;
    for (name, value) in text.lines().filter_map(|line| line.split_once('=')) {
        match name.trim() {
            "AWSAccessKeyId" => key_id = Some(value),
            "AWSSecretKey" => secret_key = Some(value),
            _ => {}
        }
    }
    let Some(key_id) = key_id else {
        return Ok(None);
    };
    let Some(secret_key) = secret_key else {
        let cause = format!("{} has no AWSSecretKey", path.display());
        return Err(Kind::Input.error(cause, "Add it"));
    };
    Ok(Some(Credentials::new(key_id, secret_key, None, None)))
}
