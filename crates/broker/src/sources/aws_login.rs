//! Sessions that `aws login` made. They are kept in the AWS CLI's files, and refreshed when due.

use std::path::{Path, PathBuf};

use chrono::{DateTime, TimeDelta, Utc};
use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::names::Region;
use ekstoken_base::os::env::Environment;
use ekstoken_base::time::{parse_time, timestamp};
use ring::digest::{SHA256, digest};
use serde_json::{Map, Value};

use super::sign_in_file::{self, StoredSignIn, with_reason};
use crate::aws::AwsClient;
use crate::aws::credentials::Credentials;
use crate::aws::signin::{self, DpopKey, RefreshGrant, SessionTokens};
use crate::cache::RENEW_WITHIN;

/// A profile's `login_session`.
pub struct LoginSession {
    pub arn: String,
    /// The region of that profile, for a session that does not say where it was made.
    pub region: Option<Region>,
}

impl LoginSession {
    pub fn credentials(&self, aws: &AwsClient) -> Result<Credentials> {
        let path = self.path(aws.settings().env);
        let mut file = SessionFile::read(&path).ok_or_else(|| self.ended(aws))?;
        if !file.is_valid_at(aws.now() + RENEW_WITHIN) {
            let refresh = |latest: &SessionFile| self.refresh(latest, aws);
            file = match sign_in_file::refresh_in_turn(&path, &file, aws, refresh) {
                Err(error) if error.kind == Kind::SignIn => {
                    return Err(with_reason(self.ended(aws), &error));
                }
                result => result?,
            };
        }
        file.credentials().ok_or_else(|| self.ended(aws))
    }

    fn refresh(&self, file: &SessionFile, aws: &AwsClient) -> Result<SessionFile> {
        let grant = file.grant().ok_or_else(|| self.ended(aws))?;
        let own_region = file.region();
        let region = own_region
            .as_ref()
            .or(self.region.as_ref())
            .unwrap_or(aws.signing_region());
        let tokens = signin::refresh(&aws.for_region(region), &grant)?;
        let mut refreshed = file.clone();
        refreshed.set_tokens(tokens, aws.now());
        Ok(refreshed)
    }

    fn path(&self, env: &Environment) -> PathBuf {
        let folder = env
            .get("AWS_LOGIN_CACHE_DIRECTORY")
            .unwrap_or("~/.aws/login/cache");
        let name = hex::encode(digest(&SHA256, self.arn.trim().as_bytes()));
        env.expand(folder).join(format!("{name}.json"))
    }

    fn ended(&self, aws: &AwsClient) -> Error {
        let arn = &self.arn;
        Kind::SignIn.error(
            format!("the `aws login` session for {arn} is missing, damaged or expired"),
            format!("Run `aws login{}`", aws.settings().profile_argument()),
        )
    }
}

/// The whole JSON object of a session's file, so that fields we do not know survive a refresh. It
/// has no `Debug`, because it holds secrets.
#[derive(Clone, PartialEq)]
struct SessionFile(Map<String, Value>);

impl SessionFile {
    fn credentials(&self) -> Option<Credentials> {
        let token = self.0.get("accessToken")?;
        let expires = parse_time(token["expiresAt"].as_str()?)?;
        Some(Credentials::new(
            token["accessKeyId"].as_str()?,
            token["secretAccessKey"].as_str()?,
            token["sessionToken"].as_str(),
            Some(expires),
        ))
    }

    fn region(&self) -> Option<Region> {
        self.0.get("signInRegion")?.as_str()?.parse().ok()
    }

    fn grant(&self) -> Option<RefreshGrant<'_>> {
        Some(RefreshGrant {
            client_id: self.0.get("clientId")?.as_str()?,
            refresh_token: self.0.get("refreshToken")?.as_str()?,
            key: DpopKey::from_pem(self.0.get("dpopKey")?.as_str()?)?,
        })
    }

    /// Takes tokens that were issued at `now`.
    fn set_tokens(&mut self, tokens: SessionTokens, now: DateTime<Utc>) {
        let expires = now + TimeDelta::seconds(tokens.expires_in.into());
        let stored = &mut self.0["accessToken"];
        stored["accessKeyId"] = tokens.access_token.access_key_id.into();
        stored["secretAccessKey"] = tokens.access_token.secret_access_key.into();
        stored["sessionToken"] = tokens.access_token.session_token.into();
        stored["expiresAt"] = timestamp(expires).into();
        self.0["refreshToken"] = tokens.refresh_token.into();
    }
}

impl StoredSignIn for SessionFile {
    fn json(&self) -> &Map<String, Value> {
        &self.0
    }
    fn read(path: &Path) -> Option<Self> {
        let file = Self(sign_in_file::read_json(path));
        file.credentials().is_some().then_some(file)
    }

    fn is_valid_at(&self, time: DateTime<Utc>) -> bool {
        self.credentials()
            .is_some_and(|credentials| credentials.expires > Some(time))
    }
}
