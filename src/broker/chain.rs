//! Choosing where credentials come from, in the AWS CLI's order. Nothing here runs a program or makes a call.
//!
//! A source that is set up by half is an error. Moving on to the next would sign as someone else.

use std::path::PathBuf;

use super::sources::keys;
use super::sources::mfa::Mfa;
use super::sources::process::CommandLine;
use super::sources::sso::SsoRole;
use crate::aws::credentials::Credentials;
use crate::aws::iam::RoleArn;
use crate::aws::sts::AssumeRoleRequest;
use crate::aws::{Origin, Profile, Setting, Settings};
use crate::base::error::{Error, Kind, Result};
use crate::base::names::{ProfileName, SessionName};

const MAX_HOPS: usize = 32;

pub enum Source {
    Keys(Credentials),
    WebIdentity {
        token_file: PathBuf,
        role: RoleArn,
        session: Option<SessionName>,
    },
    Sso(SsoRole),
    /// The session of `aws login`, by its ARN.
    Login(String),
    Process(CommandLine),
    Container,
    /// `required` when a profile asked for it. Otherwise it is the last resort.
    Instance {
        required: bool,
    },
}

pub struct Chain {
    pub source: Source,
    pub origin: Origin,
    /// The roles that profiles assume from the source, in order.
    pub hops: Vec<(AssumeRoleRequest, Origin)>,
}

type Found = Option<(Source, Origin)>;

impl Chain {
    pub fn choose(settings: &Settings) -> Result<Self> {
        // `--profile` turns off the variables that hold credentials. `AWS_PROFILE` does not.
        let use_variables = !matches!(settings.chosen_by, Origin::Flag(_));
        let profile = &settings.profile;
        if use_variables && let Some(found) = exported_keys(settings)? {
            return Ok(found.into());
        }
        if assumes_role(profile) {
            return assume(settings, profile, &mut Vec::new());
        }
        if let Some(found) = in_profile(settings, profile, use_variables)? {
            return Ok(found.into());
        }
        if let Some((credentials, path)) = keys::from_older_files(settings.env)? {
            return Ok((Source::Keys(credentials), Origin::File(path)).into());
        }
        Ok(container(settings)
            .unwrap_or((
                Source::Instance { required: false },
                Origin::InstanceMetadata,
            ))
            .into())
    }

    /// Whether a profile that has credentials of its own is hidden by variables.
    pub fn shadows_profile(&self, settings: &Settings) -> bool {
        let signs = |key: &&str| settings.profile.get(key).is_some();
        let keys = [
            "role_arn",
            "sso_account_id",
            "aws_access_key_id",
            "login_session",
            "credential_process",
        ];
        matches!(
            self.origin,
            Origin::Variable("AWS_ACCESS_KEY_ID" | "AWS_WEB_IDENTITY_TOKEN_FILE")
        ) && self.hops.is_empty()
            && keys.iter().any(signs)
    }
}

impl From<(Source, Origin)> for Chain {
    fn from((source, origin): (Source, Origin)) -> Self {
        Self {
            source,
            origin,
            hops: Vec::new(),
        }
    }
}

fn assumes_role(profile: &Profile) -> bool {
    profile.get("role_arn").is_some() && profile.get("web_identity_token_file").is_none()
}

fn has_keys(profile: &Profile) -> bool {
    profile
        .get("aws_access_key_id")
        .or(profile.get("aws_secret_access_key"))
        .is_some()
}

fn exported_keys(settings: &Settings) -> Result<Found> {
    Ok(keys::from_variables(settings.env)?
        .map(|keys| (Source::Keys(keys), Origin::Variable("AWS_ACCESS_KEY_ID"))))
}

fn container(settings: &Settings) -> Found {
    let (name, _) = settings.env.first(&[
        "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
        "AWS_CONTAINER_CREDENTIALS_FULL_URI",
    ])?;
    Some((Source::Container, Origin::Variable(name)))
}

/// The sources that a profile holds itself.
fn in_profile(settings: &Settings, profile: &Profile, use_variables: bool) -> Result<Found> {
    let at = |source: Source, setting: &Setting| Ok(Some((source, profile.origin(setting))));
    if let Some(found) = web_identity(settings, profile, use_variables)? {
        return Ok(Some(found));
    }
    if let Some(setting) = profile
        .get("sso_account_id")
        .or(profile.get("sso_role_name"))
    {
        return at(
            Source::Sso(SsoRole::of(profile, setting, settings)?),
            setting,
        );
    }
    if let Some((keys, setting)) = keys::from_section(&profile.in_credentials)? {
        return at(Source::Keys(keys), setting);
    }
    if let Some(setting) = profile.get("login_session") {
        return at(Source::Login(setting.text()?.to_owned()), setting);
    }
    if let Some(setting) = profile.get("credential_process") {
        return at(Source::Process(CommandLine::of(setting)?), setting);
    }
    keys::from_section(&profile.in_config)?
        .map_or(Ok(None), |(keys, setting)| at(Source::Keys(keys), setting))
}

fn web_identity(settings: &Settings, profile: &Profile, use_variables: bool) -> Result<Found> {
    let variable = |name: &str| settings.env.get(name).filter(|_| use_variables);
    let (token_file, origin) = match (
        variable("AWS_WEB_IDENTITY_TOKEN_FILE"),
        profile.filled("web_identity_token_file"),
    ) {
        (Some(path), _) => (path.into(), Origin::Variable("AWS_WEB_IDENTITY_TOKEN_FILE")),
        (None, Some(setting)) => (setting.text()?.into(), profile.origin(setting)),
        (None, None) => return Ok(None),
    };
    let role = match variable("AWS_ROLE_ARN") {
        Some(_) => settings.env.parsed("AWS_ROLE_ARN")?,
        None => profile
            .filled("role_arn")
            .map(Setting::parsed)
            .transpose()?,
    };
    let session = match variable("AWS_ROLE_SESSION_NAME") {
        Some(_) => settings.env.parsed("AWS_ROLE_SESSION_NAME")?,
        None => profile
            .filled("role_session_name")
            .map(Setting::parsed)
            .transpose()?,
    };
    let role = role.ok_or_else(|| {
        Kind::Input.error(
            format!("{origin} gives a web identity token but no role"),
            "Set AWS_ROLE_ARN or role_arn, or let the phase choose the role with --oidc file:PATH",
        )
    })?;
    Ok(Some((
        Source::WebIdentity {
            token_file,
            role,
            session,
        },
        origin,
    )))
}

fn assume(settings: &Settings, profile: &Profile, visited: &mut Vec<ProfileName>) -> Result<Chain> {
    let role = profile
        .get("role_arn")
        .ok_or_else(|| Error::internal("a role profile has no role"))?;
    visited.push(profile.name.clone());
    let mut chain = match (
        profile.get("source_profile"),
        profile.get("credential_source"),
    ) {
        (Some(name), None) => from_source_profile(settings, name, visited)?,
        (None, Some(kind)) => from_credential_source(settings, kind)?.into(),
        (Some(_), Some(kind)) => {
            return Err(kind.error("a profile takes this or source_profile, not both"));
        }
        (None, None) => {
            return Err(
                role.error("the profile also needs source_profile, credential_source or web_identity_token_file")
            );
        }
    };
    let assumption = AssumeRoleRequest {
        role: role.parsed()?,
        external_id: profile
            .filled("external_id")
            .map(Setting::parsed)
            .transpose()?,
        session: profile
            .filled("role_session_name")
            .map(Setting::parsed)
            .transpose()?,
        // The CLI drops a duration that is not a whole number.
        duration: profile
            .get("duration_seconds")
            .filter(|setting| setting.whole().parse::<i64>().is_ok())
            .map(Setting::parsed)
            .transpose()?,
        mfa: Mfa::of(profile)?,
    };
    chain.hops.push((assumption, profile.origin(role)));
    Ok(chain)
}

fn from_source_profile(
    settings: &Settings,
    setting: &Setting,
    visited: &mut Vec<ProfileName>,
) -> Result<Chain> {
    let name: ProfileName = setting.parsed()?;
    let source = (settings.files.profile(&name)).ok_or_else(|| {
        setting.error(&format!(
            "the profile {name} is not in {}",
            settings.files.both_paths()
        ))
    })?;
    // A profile may be its own source when it has keys.
    if visited.contains(&name) && !(visited.last() == Some(&name) && has_keys(&source)) {
        return Err(setting.error(&format!("the profiles form a loop through {name}")));
    }
    if visited.len() > MAX_HOPS {
        return Err(setting.error("the chain is over the limit of 32 roles"));
    }
    if assumes_role(&source) && !has_keys(&source) {
        return assume(settings, &source, visited);
    }
    let found = in_profile(settings, &source, false)?;
    found.map(Chain::from).ok_or_else(|| Error {
        kind: Kind::NoCredentials,
        ..setting.error(&format!("the profile {name} has no credentials"))
    })
}

fn from_credential_source(settings: &Settings, setting: &Setting) -> Result<(Source, Origin)> {
    let absent = |what: &str| Error {
        kind: Kind::NoCredentials,
        remedy: format!("Set {what}"),
        ..setting.error("that source has no credentials here")
    };
    match &*setting.text()?.to_ascii_lowercase() {
        "environment" => exported_keys(settings)?
            .ok_or_else(|| absent("AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")),
        "ecscontainer" => {
            container(settings).ok_or_else(|| absent("AWS_CONTAINER_CREDENTIALS_FULL_URI"))
        }
        "ec2instancemetadata" => Ok((
            Source::Instance { required: true },
            Origin::InstanceMetadata,
        )),
        _ => Err(setting.error("it is Environment, EcsContainer or Ec2InstanceMetadata")),
    }
}
