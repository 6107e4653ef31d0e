//! Sessions that `aws login` made. They are kept in the AWS CLI's files, and aws-config refreshes
//! them when they are due.

use aws_config::login::LoginCredentialsProvider;
use aws_credential_types::provider::ProvideCredentials;
use chrono::TimeDelta;
use ring::digest::{SHA256, digest};
use serde_json::Value;

use crate::aws::call::Call;
use crate::aws::credentials::Credentials;
use crate::aws::sdk::Sdk;
use crate::aws::{AwsClient, Service};
use crate::base::error::{Kind, Result};
use crate::base::time::parse_time;
use crate::broker::cache::{Cache, RENEW_WITHIN};
use crate::os::env::Environment;
use crate::os::files::{self, MIB};

/// The credentials of the session with this ARN.
pub fn credentials(session: &str, aws: &AwsClient, cache: &Cache) -> Result<Credentials> {
    // Reading the file ourselves spares a fresh session the SDK's start-up time.
    if let Some(stored) = stored_lasting(session, aws, RENEW_WITHIN) {
        return Ok(stored);
    }

    let remedy = format!("Run `aws login{}`", aws.settings().profile_argument());
    let sdk = Sdk::new(aws.http().clone(), aws.endpoint_override(Service::Signin)?);
    let provider = LoginCredentialsProvider::builder(session)
        .configure(&sdk.provider_config(aws.signing_region()))
        .build();
    let call = Call {
        action: "refreshing the `aws login` session",
        secrets: &[],
        if_denied: &remedy,
    };
    // A refresh token works once, so processes take turns. The later ones find the file refreshed.
    let _lock = cache.lock(session);
    let error = match sdk.run(&call, provider.provide_credentials()) {
        Ok(refreshed) => return Ok(refreshed.into()),
        Err(error) => error,
    };

    if let Some(stored) = stored_lasting(session, aws, TimeDelta::zero()) {
        return Ok(stored);
    }
    if matches!(error.kind, Kind::Unreachable | Kind::Input) {
        return Err(error);
    }
    let cause = format!("the `aws login` session for {session} is missing, damaged or expired");
    Err(Kind::SignIn.error(cause, remedy))
}

/// The stored credentials, if they have more than `min_life` left.
fn stored_lasting(session: &str, aws: &AwsClient, min_life: TimeDelta) -> Option<Credentials> {
    let stored = read_stored(session, aws.settings().env)?;
    let life = stored.expires? - aws.now();
    (life > min_life).then_some(stored)
}

fn read_stored(session: &str, env: &Environment) -> Option<Credentials> {
    let folder = env
        .get("AWS_LOGIN_CACHE_DIRECTORY")
        .unwrap_or("~/.aws/login/cache");
    let name = hex::encode(digest(&SHA256, session.trim().as_bytes()));
    let path = env.expand(folder).join(format!("{name}.json"));
    let Ok(Some(text)) = files::read_text(&path, MIB) else {
        return None;
    };
    let json: Value = serde_json::from_str(&text).unwrap_or_default();
    let token = &json["accessToken"];
    let expires = parse_time(token["expiresAt"].as_str()?)?;
    Some(Credentials::new(
        token["accessKeyId"].as_str()?,
        token["secretAccessKey"].as_str()?,
        token["sessionToken"].as_str(),
        Some(expires),
    ))
}
