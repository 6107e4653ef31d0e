//! The set-ups in which aws-iam-authenticator is known to choose the credentials that ekstoken does.
//!
//! The authenticator uses the AWS SDK for Go, which departs from the AWS CLI in many corners.
//! None of those corners is modelled: a set-up is plain, or its entry is left alone.

use std::path::Path;

use ekstoken_base::error::Error;
use ekstoken_base::os::env::Environment;
use ekstoken_broker::{Chain, Origin, Settings, Source};

/// The reason why a set-up is not plain.
type NotPlain = String;

pub fn check_is_plain(env: &Environment) -> Result<(), NotPlain> {
    let settings = Settings::load(env, None).map_err(would_not_sign)?;
    let chain = Chain::choose(&settings).map_err(would_not_sign)?;
    check_variables(env)
        .and_then(|()| check_sources(&chain, &settings))
        .map_err(|corner| format!("the authenticator may sign otherwise, since {corner}"))
}

fn would_not_sign(error: Error) -> NotPlain {
    format!("ekstoken would not sign: {}", error.cause)
}

fn check_variables(env: &Environment) -> Result<(), NotPlain> {
    if let Some((name, _)) = env.first(&["AWS_ACCESS_KEY", "AWS_SECRET_KEY"]) {
        return Err(format!("{name} is set"));
    }
    if let Some(token) = env.get("AWS_SECURITY_TOKEN")
        && env.get("AWS_SESSION_TOKEN") != Some(token)
    {
        return Err("AWS_SECURITY_TOKEN is set".to_owned());
    }
    for name in ["AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"] {
        let path = env.get(name).unwrap_or_default();
        if env.raw(name).is_some() && (path.is_empty() || env.expand(path) != Path::new(path)) {
            return Err(format!("{name} is not a plain path"));
        }
    }
    Ok(())
}

fn check_sources(chain: &Chain, settings: &Settings) -> Result<(), NotPlain> {
    if chain.is_from_variables() && matches!(chain.source, Source::Keys(_)) {
        return Ok(());
    }
    if let Origin::File(path) = &chain.origin {
        return Err(format!("the keys are in {}", path.display()));
    }
    let has_web_identity = settings.env.get("AWS_WEB_IDENTITY_TOKEN_FILE").is_some();
    if has_web_identity && settings.profile.has_credential_settings() {
        return Err("AWS_WEB_IDENTITY_TOKEN_FILE is set beside a profile's credentials".to_owned());
    }
    if !has_web_identity
        && let Some((name, _)) = settings
            .env
            .first(&["AWS_ROLE_ARN", "AWS_ROLE_SESSION_NAME"])
    {
        return Err(format!("{name} is set"));
    }
    settings.files.check_is_plain(&settings.profile)
}
