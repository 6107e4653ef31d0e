//! Choosing where credentials come from, in the AWS CLI's order. Nothing here runs a program or
//! makes a call.
//!
//! A source that is only partly configured is an error, because moving on to the next one would
//! sign as someone else.

use std::path::PathBuf;
use std::str::FromStr;

use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::names::{ProfileName, SessionDuration, SessionName};
use ekstoken_base::os::env::Environment;

use crate::aws::credentials::Credentials;
use crate::aws::sts::AssumeRoleRequest;
use crate::aws::{IniSetting, Origin, Profile, Settings};
use crate::sources::aws_login::LoginSession;
use crate::sources::container::{FULL_URI, RELATIVE_URI};
use crate::sources::keys;
use crate::sources::process::HelperCommand;
use crate::sources::sso::SsoProfile;

const MAX_HOPS: usize = 32;

/// A profile with any of these settings has credentials of its own.
const CREDENTIAL_SETTINGS: [&str; 5] = [
    "role_arn",
    "sso_account_id",
    "aws_access_key_id",
    "login_session",
    "credential_process",
];

/// Where the first credentials of a chain come from.
pub enum Source {
    Keys(Credentials),
    WebIdentity {
        token_file: PathBuf,
        request: AssumeRoleRequest,
    },
    Sso(SsoProfile),
    AwsLogin(LoginSession),
    Process(HelperCommand),
    Container,
    /// The EC2 instance's role, which a profile's `credential_source` asked for.
    Instance,
    /// The EC2 instance's role, because nothing else is configured.
    InstanceAsLastResort,
}

impl Source {
    /// Whether someone else decides when its credentials change. Ours are not cached in between.
    pub fn may_rotate(&self) -> bool {
        !matches!(
            self,
            Self::Keys(_) | Self::WebIdentity { .. } | Self::Sso(_)
        )
    }
}

/// A role that a profile assumes.
pub struct Hop {
    pub request: AssumeRoleRequest,
    pub mfa_process: Option<HelperCommand>,
    pub origin: Origin,
}

/// A source of credentials, and the roles that profiles assume from it, in order.
pub struct Chain {
    pub source: Source,
    pub origin: Origin,
    pub hops: Vec<Hop>,
}

/// Whether environment variables may supply credentials.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Variables {
    Used,
    Ignored,
}

impl Chain {
    /// Gives this name to each role session that the profile or a variable has not named.
    pub fn name_sessions(&mut self, name: &SessionName) {
        if let Source::WebIdentity { request, .. } = &mut self.source {
            request.session_name.get_or_insert_with(|| name.clone());
        }
        for hop in &mut self.hops {
            hop.request.session_name.get_or_insert_with(|| name.clone());
        }
    }

    pub fn choose(settings: &Settings) -> Result<Self> {
        if let Some(flags) = &settings.sso {
            let source = Source::Sso(SsoProfile::from_flags(flags, settings)?);
            return Ok(Self::new(source, Origin::Flag("--sso-session")));
        }
        // `--profile` turns off the variables that hold credentials. `AWS_PROFILE` does not.
        let variables = if settings.is_profile_from_flag() {
            Variables::Ignored
        } else {
            Variables::Used
        };
        if variables == Variables::Used
            && let Some(chain) = exported_keys(settings.env)?
        {
            return Ok(chain);
        }
        if let Some(role) = role_to_assume(&settings.profile) {
            return role_chain(settings, &settings.profile, role, &mut Vec::new());
        }
        if let Some(chain) = own_source(settings, &settings.profile, variables)? {
            return Ok(chain);
        }
        if let Some((credentials, path)) = keys::from_legacy_files(settings.env)? {
            return Ok(Self::new(Source::Keys(credentials), Origin::File(path)));
        }
        if let Some(chain) = container(settings.env) {
            return Ok(chain);
        }
        Ok(Self::new(
            Source::InstanceAsLastResort,
            Origin::InstanceMetadata,
        ))
    }

    fn new(source: Source, origin: Origin) -> Self {
        Self {
            source,
            origin,
            hops: Vec::new(),
        }
    }

    /// Whether variables alone supply the credentials, so that the profile has no part in them.
    pub fn is_from_variables(&self) -> bool {
        self.hops.is_empty() && matches!(self.origin, Origin::Variable(_))
    }

    /// Whether exported credentials are used although the profile has credentials of its own.
    pub fn shadows_profile(&self, settings: &Settings) -> bool {
        let is_exported = self.is_from_variables()
            && matches!(self.source, Source::Keys(_) | Source::WebIdentity { .. });
        is_exported
            && CREDENTIAL_SETTINGS
                .iter()
                .any(|key| settings.profile.get(key).is_some())
    }

    pub fn needs_mfa(&self) -> bool {
        self.hops.iter().any(|hop| hop.request.mfa_serial.is_some())
    }

    /// Whether some role needs an MFA code that only a person can give.
    pub fn needs_typed_code(&self) -> bool {
        let mut hops = self.hops.iter();
        hops.any(|hop| hop.request.mfa_serial.is_some() && hop.mfa_process.is_none())
    }
}

/// The profile's `role_arn`, unless that role is for a web identity.
fn role_to_assume(profile: &Profile) -> Option<&IniSetting> {
    if profile.get("web_identity_token_file").is_some() {
        return None;
    }
    profile.get("role_arn")
}

fn has_keys(profile: &Profile) -> bool {
    profile.get("aws_access_key_id").is_some() || profile.get("aws_secret_access_key").is_some()
}

fn exported_keys(env: &Environment) -> Result<Option<Chain>> {
    let Some(keys) = keys::from_variables(env)? else {
        return Ok(None);
    };
    let origin = Origin::Variable("AWS_ACCESS_KEY_ID");
    Ok(Some(Chain::new(Source::Keys(keys), origin)))
}

fn container(env: &Environment) -> Option<Chain> {
    let (name, _) = env.first(&[RELATIVE_URI, FULL_URI])?;
    Some(Chain::new(Source::Container, Origin::Variable(name)))
}

/// The source that a profile configures itself, without referring to another profile.
fn own_source(
    settings: &Settings,
    profile: &Profile,
    variables: Variables,
) -> Result<Option<Chain>> {
    let no_variables = Environment::default();
    let env = match variables {
        Variables::Used => settings.env,
        Variables::Ignored => &no_variables,
    };
    if let Some(chain) = web_identity(env, profile)? {
        return Ok(Some(chain));
    }
    let sso_setting = profile
        .get("sso_account_id")
        .or(profile.get("sso_role_name"));
    let (source, setting) = if let Some(setting) = sso_setting {
        (
            Source::Sso(SsoProfile::read(profile, setting, settings)?),
            setting,
        )
    } else if let Some((keys, setting)) = keys::from_section(&profile.in_credentials)? {
        (Source::Keys(keys), setting)
    } else if let Some(setting) = profile.get("login_session") {
        let session = LoginSession {
            arn: setting.text()?.to_owned(),
            // `--region` may have been given because this one is invalid.
            region: optional(profile, "region").unwrap_or_default(),
        };
        (Source::AwsLogin(session), setting)
    } else if let Some(setting) = profile.get("credential_process") {
        (Source::Process(HelperCommand::parse(setting)?), setting)
    } else if let Some((keys, setting)) = keys::from_section(&profile.in_config)? {
        (Source::Keys(keys), setting)
    } else {
        // As in the AWS CLI, a session alone gives no credentials, but it must exist.
        if let Some(reference) = profile.get("sso_session") {
            settings.files.referred("sso-session", reference)?;
        }
        return Ok(None);
    };
    Ok(Some(Chain::new(source, profile.origin(setting))))
}

fn web_identity(env: &Environment, profile: &Profile) -> Result<Option<Chain>> {
    const TOKEN_FILE: &str = "AWS_WEB_IDENTITY_TOKEN_FILE";
    let (token_file, origin) = if let Some(path) = env.get(TOKEN_FILE) {
        (PathBuf::from(path), Origin::Variable(TOKEN_FILE))
    } else if let Some(setting) = profile.filled("web_identity_token_file") {
        (PathBuf::from(setting.text()?), profile.origin(setting))
    } else {
        return Ok(None);
    };
    let role = match env.get("AWS_ROLE_ARN") {
        Some(_) => env.parsed("AWS_ROLE_ARN")?,
        None => optional(profile, "role_arn")?,
    };
    let session_name = match env.get("AWS_ROLE_SESSION_NAME") {
        Some(_) => env.parsed("AWS_ROLE_SESSION_NAME")?,
        None => optional(profile, "role_session_name")?,
    };
    let Some(role) = role else {
        return Err(Kind::Input.error(
            format!("{origin} gives a web identity token but no role"),
            "Set AWS_ROLE_ARN or role_arn, or let the phase choose the role with --oidc file:PATH",
        ));
    };
    let request = AssumeRoleRequest::new(role, session_name);
    let source = Source::WebIdentity {
        token_file,
        request,
    };
    Ok(Some(Chain::new(source, origin)))
}

/// The chain of a profile that assumes `role`. `visited` lists the profiles that led to this one.
fn role_chain(
    settings: &Settings,
    profile: &Profile,
    role: &IniSetting,
    visited: &mut Vec<ProfileName>,
) -> Result<Chain> {
    visited.push(profile.name.clone());
    let mut chain = match (
        profile.get("source_profile"),
        profile.get("credential_source"),
    ) {
        (Some(name), None) => from_source_profile(settings, name, visited)?,
        (None, Some(kind)) => from_credential_source(settings.env, kind)?,
        (Some(_), Some(kind)) => {
            return Err(kind.error("a profile takes this or source_profile, not both"));
        }
        (None, None) => {
            return Err(role.error(
                "the profile also needs source_profile, credential_source or \
                 web_identity_token_file",
            ));
        }
    };
    chain.hops.push(read_hop(profile, role)?);
    Ok(chain)
}

fn read_hop(profile: &Profile, role: &IniSetting) -> Result<Hop> {
    let mut request = AssumeRoleRequest {
        role: role.parsed()?,
        external_id: optional(profile, "external_id")?,
        session_name: optional(profile, "role_session_name")?,
        duration: session_duration(profile)?,
        mfa_serial: None,
    };
    let mut mfa_process = None;
    if let Some(serial) = profile.filled("mfa_serial") {
        if let Some(setting) = profile.filled("mfa_process") {
            mfa_process = Some(HelperCommand::parse(setting)?);
        }
        request.mfa_serial = Some(serial.text()?.to_owned());
    }
    Ok(Hop {
        request,
        mfa_process,
        origin: profile.origin(role),
    })
}

/// The profile's `duration_seconds`. Like the AWS CLI, this ignores one that is not an integer.
fn session_duration(profile: &Profile) -> Result<Option<SessionDuration>> {
    match profile.get("duration_seconds") {
        Some(setting) if setting.whole().parse::<i64>().is_ok() => Ok(Some(setting.parsed()?)),
        _ => Ok(None),
    }
}

/// The value of a setting that may be absent or empty.
fn optional<T: FromStr<Err = String>>(profile: &Profile, key: &str) -> Result<Option<T>> {
    profile.filled(key).map(IniSetting::parsed).transpose()
}

fn from_source_profile(
    settings: &Settings,
    setting: &IniSetting,
    visited: &mut Vec<ProfileName>,
) -> Result<Chain> {
    let name: ProfileName = setting.parsed()?;
    let Some(source) = settings.files.profile(&name)? else {
        let paths = settings.files.both_paths();
        return Err(setting.error(&format!("the profile {name} is not in {paths}")));
    };
    // A profile may name itself as its source when it has keys.
    let uses_own_keys = visited.last() == Some(&name) && has_keys(&source);
    if visited.contains(&name) && !uses_own_keys {
        return Err(setting.error(&format!("the profiles form a loop through {name}")));
    }
    if visited.len() > MAX_HOPS {
        return Err(setting.error(&format!("the chain is over the limit of {MAX_HOPS} roles")));
    }
    if let Some(role) = role_to_assume(&source)
        && !has_keys(&source)
    {
        return role_chain(settings, &source, role, visited);
    }
    own_source(settings, &source, Variables::Ignored)?.ok_or_else(|| Error {
        kind: Kind::NoCredentials,
        ..setting.error(&format!("the profile {name} has no credentials"))
    })
}

fn from_credential_source(env: &Environment, setting: &IniSetting) -> Result<Chain> {
    let (chain, variables) = match setting.text()?.to_ascii_lowercase().as_str() {
        "environment" => (
            exported_keys(env)?,
            "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
        ),
        "ecscontainer" => (container(env), FULL_URI),
        "ec2instancemetadata" => return Ok(Chain::new(Source::Instance, Origin::InstanceMetadata)),
        _ => return Err(setting.error("it is Environment, EcsContainer or Ec2InstanceMetadata")),
    };
    chain.ok_or_else(|| Error {
        kind: Kind::NoCredentials,
        remedy: format!("Set {variables}"),
        ..setting.error("that source has no credentials here")
    })
}
