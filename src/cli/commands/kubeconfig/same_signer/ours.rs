//! ekstoken's own choice of credentials, in the form in which it is compared.

use crate::aws::config::signer::{AssumedRole, Signer, SignerSource};
use crate::aws::sts::AssumeRoleRequest;
use crate::aws::{Origin, Settings};
use crate::base::error::{Error, Result};
use crate::base::text::text_or_empty;
use crate::broker::{Chain, Source};
use crate::os::env::Environment;

/// Who `token` would sign as, before any role on its command line.
pub fn choose(env: &Environment) -> Result<Signer> {
    let settings = Settings::load(env, None)?;
    let chain = Chain::choose(&settings)?;
    let place = match &chain.origin {
        Origin::Profile { name, .. } => format!("profile {name}"),
        other => other.to_string(),
    };
    let mut signer = Signer::new(source(&chain, &settings)?, place);
    for hop in &chain.hops {
        signer.roles.push(role(&hop.request));
    }
    Ok(signer)
}

fn source(chain: &Chain, settings: &Settings) -> Result<SignerSource> {
    Ok(match &chain.source {
        Source::Keys(keys) => SignerSource::Keys {
            key_id: keys.key_id.clone(),
            secret_key: keys.expose_secret_key().to_owned(),
            session_token: keys.expose_session_token().to_owned(),
        },
        Source::WebIdentity {
            token_file,
            request,
            ..
        } => SignerSource::WebIdentity {
            token_file: token_file.clone(),
            role: role(request),
        },
        Source::Sso(profile) => SignerSource::Sso {
            account_id: profile.role.account_id.clone(),
            role_name: profile.role.role_name.clone(),
        },
        Source::AwsLogin(session) => SignerSource::AwsLogin {
            session: session.arn.clone(),
        },
        Source::Process(_) => process(&chain.origin, settings)?,
        Source::Container => SignerSource::Container,
        Source::Instance | Source::InstanceAsLastResort => SignerSource::Instance,
    })
}

/// The `credential_process` of the profile at `origin`.
fn process(origin: &Origin, settings: &Settings) -> Result<SignerSource> {
    if let Origin::Profile { name, .. } = origin
        && let Some(profile) = settings.files.profile(name)?
        && let Some(setting) = profile.get("credential_process")
    {
        return Ok(SignerSource::process(setting.whole()));
    }
    Err(Error::internal("a credential_process is in no profile"))
}

fn role(request: &AssumeRoleRequest) -> AssumedRole {
    AssumedRole {
        arn: request.role.to_string(),
        session_name: text_or_empty(request.session_name.as_ref()),
        external_id: text_or_empty(request.external_id.as_ref()),
        mfa_serial: text_or_empty(request.mfa_serial.as_ref()),
    }
}
