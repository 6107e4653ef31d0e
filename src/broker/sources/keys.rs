//! Keys that are simply written down: in variables, in a profile, or in the files of older AWS tools.

use std::path::PathBuf;

use crate::aws::credentials::Credentials;
use crate::aws::{Ini, Section, Setting};
use crate::base::error::{Kind, Result};
use crate::base::text::parse_time;
use crate::os::env::Environment;
use crate::os::files::{self, MIB};

/// A secret key with no key ID is half a pair too. The AWS CLI passes over it and signs as someone else.
pub fn from_variables(env: &Environment) -> Result<Option<Credentials>> {
    const NAMES: [&str; 2] = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"];
    let half = |set: &str, unset: &str| {
        Kind::Input.error(
            format!("{set} is set but {unset} is not"),
            "Set both, or unset both",
        )
    };
    let (id, secret) = match NAMES.map(|name| env.get(name)) {
        [Some(id), Some(secret)] => (id, secret),
        [Some(_), None] => return Err(half(NAMES[0], NAMES[1])),
        [None, Some(_)] => return Err(half(NAMES[1], NAMES[0])),
        [None, None] => return Ok(None),
    };
    let unreadable = || {
        Kind::Input.error(
            "AWS_CREDENTIAL_EXPIRATION is not a time",
            "Write it as 2030-01-02T03:04:05Z, or unset it",
        )
    };
    let expires = env
        .get("AWS_CREDENTIAL_EXPIRATION")
        .map(|time| parse_time(time).ok_or_else(unreadable))
        .transpose()?;
    let token = env
        .first(&["AWS_SECURITY_TOKEN", "AWS_SESSION_TOKEN"])
        .map(|(_, token)| token);
    Ok(Some(Credentials::new(id, secret, token, expires)))
}

/// The keys of one file's part of a profile, with the setting that holds their ID.
pub fn from_section(section: &Section) -> Result<Option<(Credentials, &Setting)>> {
    let (id, secret) = match (
        section.get("aws_access_key_id"),
        section.get("aws_secret_access_key"),
    ) {
        (Some(id), Some(secret)) => (id, secret),
        (Some(id), None) => {
            return Err(id.error("the section has no aws_secret_access_key to go with it"));
        }
        (None, Some(secret)) => {
            return Err(secret.error("the section has no aws_access_key_id to go with it"));
        }
        (None, None) => return Ok(None),
    };
    let token = section
        .get("aws_security_token")
        .or(section.get("aws_session_token"))
        .map(Setting::text)
        .transpose()?;
    Ok(Some((
        Credentials::new(key_text(id)?, key_text(secret)?, token, None),
        id,
    )))
}

/// Signing is offline, so a spoiled key would show only as the cluster's "Unauthorized".
fn key_text(setting: &Setting) -> Result<&str> {
    match setting.text()? {
        "" => Err(setting.error("it is empty")),
        text if text.contains([' ', '\t', '"', '\'']) => {
            Err(setting.error("a key takes no quotes, and a comment needs a line of its own"))
        }
        text => Ok(text),
    }
}

/// `AWS_CREDENTIAL_FILE` of the first EC2 tools, then boto 2's files. The AWS CLI still reads both, and takes them
/// before a container's or an instance's role.
pub fn from_legacy_files(env: &Environment) -> Result<Option<(Credentials, PathBuf)>> {
    if let Some(path) = env.get("AWS_CREDENTIAL_FILE").map(|path| env.expand(path)) {
        let text = files::read_named(&path, MIB, "AWS_CREDENTIAL_FILE")?;
        let value = |name: &str| {
            text.lines()
                .filter_map(|line| line.split_once('='))
                .rfind(|(key, _)| key.trim() == name)
                .map(|(_, value)| value)
        };
        if let Some(id) = value("AWSAccessKeyId") {
            let secret = value("AWSSecretKey").ok_or_else(|| {
                Kind::Input.error(format!("{} has no AWSSecretKey", path.display()), "Add it")
            })?;
            return Ok(Some((Credentials::new(id, secret, None, None), path)));
        }
    }
    for path in env
        .get("BOTO_CONFIG")
        .map_or(vec!["/etc/boto.cfg", "~/.boto"], |path| vec![path])
    {
        let file = Ini::load(env.expand(path))?;
        if let Some((keys, _)) = from_section(
            &file
                .section(|name| name == "Credentials")
                .unwrap_or_default(),
        )? {
            return Ok(Some((keys, file.path().to_owned())));
        }
    }
    Ok(None)
}
