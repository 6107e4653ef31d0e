//! Getting a role's credentials from the stored sign-in, which is refreshed when it is due.

use std::path::PathBuf;

use chrono::TimeDelta;

use super::device::{self, DeviceCode};
use super::profile::SsoProfile;
use super::token_file::{self, SignIn};
use crate::aws::AwsClient;
use crate::aws::sso::{Grant, Sso};
use crate::base::error::{Error, Kind, Result};
use crate::broker::cache::{Cache, CacheKey, Cached, Entry, Exchange, Presented, Route};
use crate::broker::sources::sign_in_file::{self, StoredSignIn};

/// A sign-in with less time left than this is refreshed, as in the AWS CLI.
const REFRESH_WITHIN: TimeDelta = TimeDelta::minutes(15);

/// The credential source of one SSO profile.
pub struct SsoSource<'a> {
    profile: &'a SsoProfile,
    aws: &'a AwsClient<'a>,
    sso: Sso<'a>,
    cache: &'a Cache,
    sign_in_path: PathBuf,
}

impl<'a> SsoSource<'a> {
    pub fn new(profile: &'a SsoProfile, aws: &'a AwsClient<'a>, cache: &'a Cache) -> Self {
        Self {
            profile,
            aws,
            sso: Sso::new(aws, &profile.region),
            cache,
            sign_in_path: token_file::path(profile, aws.settings().env),
        }
    }

    /// Signs in and saves the sign-in. `show` is called once, before the wait for approval.
    pub fn sign_in(&self, show: impl FnOnce(DeviceCode)) -> Result<()> {
        let registration = self.sso.register_client(&self.profile.scopes)?;
        let mut sign_in = SignIn::new(self.profile, &registration);
        let client = sign_in.client();
        let start_url = &self.profile.start_url;
        let authorization = self.sso.start_device_authorization(client, start_url)?;
        show(DeviceCode::new(&authorization, start_url));
        let tokens =
            device::wait_for_approval(&self.sso, client, &authorization, self.aws.settings())?;
        sign_in.set_tokens(&tokens, self.aws.now());
        sign_in.save(&self.sign_in_path)
    }

    /// Whether the stored sign-in works. This asks AWS, as cached credentials can outlive it.
    pub fn is_signed_in(&self) -> Result<bool> {
        let Some(stored) = SignIn::read(&self.sign_in_path) else {
            return Ok(false);
        };
        // An invalid endpoint override is reported before anyone is asked to sign in.
        self.sso.portal_endpoint()?;
        let current = self.refresh_if_due(&stored);
        match current.and_then(|current| self.fetch(&current)) {
            Ok(_) => Ok(true),
            Err(error) if error.kind == Kind::SignIn => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// The role's credentials, from the cache if they are there.
    pub(in crate::broker) fn credentials(&self) -> Result<Cached> {
        let Some(stored) = SignIn::read(&self.sign_in_path) else {
            return Err(self.sign_in_needed("there is no sign-in"));
        };
        let key = self.cache_key(&stored)?;
        self.cache.obtain(&key, Route::of(self.aws), || {
            self.refresh_and_fetch(&stored)
        })
    }

    fn refresh_and_fetch(&self, stored: &SignIn) -> Result<Entry> {
        let current = self.refresh_if_due(stored)?;
        if current.access_token() == stored.access_token() {
            return self.fetch(&current);
        }
        // The next run will present the refreshed token, so the entry is stored under that too.
        let key = self.cache_key(&current)?;
        let cached = self
            .cache
            .obtain(&key, Route::of(self.aws), || self.fetch(&current))?;
        Ok(cached.entry)
    }

    fn cache_key<'k>(&self, sign_in: &'k SignIn) -> Result<CacheKey<'k>> {
        let portal = self.sso.portal_endpoint()?;
        Ok(CacheKey {
            exchange: Exchange::Sso,
            subject: self.profile.role.to_string(),
            presented: Presented::SsoAccessToken(sign_in.access_token()),
            inputs: vec![self.profile.start_url.clone(), portal.as_str().to_owned()],
        })
    }

    fn fetch(&self, sign_in: &SignIn) -> Result<Entry> {
        match self
            .sso
            .role_credentials(&self.profile.role, sign_in.access_token())
        {
            Ok(issued) => Ok(Entry::Issued(issued)),
            Err(error) if error.is_unauthorized() => {
                Err(self.sign_in_needed("the sign-in has been ended"))
            }
            Err(error) => Err(error),
        }
    }

    fn refresh_if_due(&self, stored: &SignIn) -> Result<SignIn> {
        if stored.is_valid_at(self.aws.now() + REFRESH_WITHIN) {
            return Ok(stored.clone());
        }
        let refresh = |latest: &SignIn| self.refresh(latest);
        match sign_in_file::refresh_in_turn(&self.sign_in_path, stored, self.aws, refresh) {
            Err(error) if !matches!(error.kind, Kind::Unreachable | Kind::Input) => {
                Err(self.expired())
            }
            result => result,
        }
    }

    /// Refreshes the sign-in and saves it.
    fn refresh(&self, sign_in: &SignIn) -> Result<SignIn> {
        if self.profile.session_name.is_none() {
            return Err(self.expired());
        }
        let Some(token) = sign_in.refresh_token(self.aws.now()) else {
            return Err(self.expired());
        };
        let tokens = self
            .sso
            .create_token(sign_in.client(), Grant::RefreshToken(token))?;
        let mut refreshed = sign_in.clone();
        refreshed.set_tokens(&tokens, self.aws.now());
        // If the file cannot be written, this run can still use the new token.
        let _ = refreshed.save(&self.sign_in_path);
        Ok(refreshed)
    }

    fn expired(&self) -> Error {
        self.sign_in_needed("the sign-in has expired")
    }

    fn sign_in_needed(&self, problem: &str) -> Error {
        Kind::SignIn.error(
            format!("SSO at {}: {problem}", self.profile.start_url),
            format!("Run `{}`", self.aws.settings().login_command()),
        )
    }
}
