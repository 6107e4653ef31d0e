//! The Go SDK's order of sources.

use super::profiles::{GoFiles, GoProfile, KEY_ID, SECRET_KEY};
use super::shell::needs_shell;
use crate::aws::config::signer::{AssumedRole, Signer, SignerSource};
use crate::os::env::Environment;

/// Who a program with the SDK's default configuration would sign as. The error is why it would
/// fail.
pub fn choose(env: &Environment) -> Result<Signer, String> {
    let chosen = env.first(&["AWS_PROFILE", "AWS_DEFAULT_PROFILE"]);
    let name = chosen.map_or("default", |(_, name)| name);
    let chain = GoFiles::load(env).chain(name)?;
    if chain.is_empty() && env.get("AWS_PROFILE").is_some() {
        return Err(format!("it does not find profile {name}"));
    }

    if let Some(signer) = exported_keys(env) {
        return Ok(signer);
    }
    if let Some(signer) = exported_web_identity(env)? {
        return Ok(signer);
    }
    let Some(last) = chain.last() else {
        return Ok(platform_role(env));
    };
    let mut signer = own_source(last, env)?;
    let mut assuming = chain.as_slice();
    if matches!(signer.source, SignerSource::WebIdentity { .. }) {
        assuming = &chain[..chain.len() - 1];
    }
    for profile in assuming.iter().rev() {
        if profile.has("role_arn") {
            signer.roles.push(AssumedRole {
                external_id: profile.text("external_id").to_owned(),
                mfa_serial: profile.text("mfa_serial").to_owned(),
                ..role_of(profile)
            });
        }
    }
    Ok(signer)
}

/// The exported keys. Half of a pair counts as none.
fn exported_keys(env: &Environment) -> Option<Signer> {
    let (variable, key_id) = env.first(&["AWS_ACCESS_KEY_ID", "AWS_ACCESS_KEY"])?;
    let (_, secret_key) = env.first(&["AWS_SECRET_ACCESS_KEY", "AWS_SECRET_KEY"])?;
    let source = SignerSource::Keys {
        key_id: key_id.trim().to_owned(),
        secret_key: secret_key.trim().to_owned(),
        session_token: text(env, "AWS_SESSION_TOKEN"),
    };
    Some(Signer::new(source, variable))
}

fn exported_web_identity(env: &Environment) -> Result<Option<Signer>, String> {
    const TOKEN_FILE: &str = "AWS_WEB_IDENTITY_TOKEN_FILE";
    let Some(token_file) = env.path(TOKEN_FILE) else {
        return Ok(None);
    };
    let role = AssumedRole {
        arn: text(env, "AWS_ROLE_ARN"),
        session_name: text(env, "AWS_ROLE_SESSION_NAME"),
        ..AssumedRole::default()
    };
    if role.arn.is_empty() {
        return Err(format!("{TOKEN_FILE} is set but AWS_ROLE_ARN is not"));
    }
    let source = SignerSource::WebIdentity { token_file, role };
    Ok(Some(Signer::new(source, TOKEN_FILE)))
}

fn own_source(profile: &GoProfile, env: &Environment) -> Result<Signer, String> {
    let place = format!("profile {}", profile.name);
    let source = if profile.has_keys() {
        SignerSource::Keys {
            key_id: profile.text(KEY_ID).to_owned(),
            secret_key: profile.text(SECRET_KEY).to_owned(),
            session_token: profile.text("aws_session_token").to_owned(),
        }
    } else if profile.has("credential_source") {
        let signer = match profile.text("credential_source") {
            "Environment" => exported_keys(env),
            "EcsContainer" => container(env),
            "Ec2InstanceMetadata" => Some(instance()),
            _ => None,
        };
        return signer.ok_or(format!("it cannot use the credential_source in {place}"));
    } else if profile.has("web_identity_token_file") {
        SignerSource::WebIdentity {
            token_file: profile.text("web_identity_token_file").into(),
            role: role_of(profile),
        }
    } else if profile.has_sso() {
        if !profile.has("sso_account_id") || !profile.has("sso_role_name") {
            return Err(format!("{place} has only some of the SSO settings"));
        }
        SignerSource::Sso {
            account_id: profile.text("sso_account_id").to_owned(),
            role_name: profile.text("sso_role_name").to_owned(),
        }
    } else if profile.has("credential_process") {
        // Older versions of the SDK know no `login_session`, so the process comes first.
        let line = profile.text("credential_process");
        if needs_shell(line) {
            SignerSource::ShellProcess
        } else {
            SignerSource::process(line)
        }
    } else if profile.has("login_session") {
        let session = profile.text("login_session").to_owned();
        SignerSource::AwsLogin { session }
    } else {
        return Ok(platform_role(env));
    };
    Ok(Signer::new(source, place))
}

fn role_of(profile: &GoProfile) -> AssumedRole {
    AssumedRole {
        arn: profile.text("role_arn").to_owned(),
        session_name: profile.text("role_session_name").to_owned(),
        ..AssumedRole::default()
    }
}

fn platform_role(env: &Environment) -> Signer {
    container(env).unwrap_or_else(instance)
}

fn container(env: &Environment) -> Option<Signer> {
    let (variable, _) = env.first(&[
        "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
        "AWS_CONTAINER_CREDENTIALS_FULL_URI",
    ])?;
    Some(Signer::new(SignerSource::Container, variable))
}

fn instance() -> Signer {
    Signer::new(SignerSource::Instance, "instance metadata")
}

fn text(env: &Environment, variable: &str) -> String {
    env.get(variable).unwrap_or_default().trim().to_owned()
}
