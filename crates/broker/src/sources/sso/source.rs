//! Exchanging the stored sign-in for a role's credentials.

use ekstoken_base::error::{Kind, Result};

use super::profile::SsoProfile;
use super::session::SsoSession;
use super::token_file::SignIn;
use crate::aws::AwsClient;
use crate::cache::{Cache, CacheKey, Cached, Entry, Exchange, Presented, Route};

/// The credential source of one SSO role.
pub struct SsoSource<'a> {
    profile: &'a SsoProfile,
    aws: &'a AwsClient<'a>,
    session: SsoSession<'a>,
    cache: &'a Cache,
}

impl<'a> SsoSource<'a> {
    pub fn new(profile: &'a SsoProfile, aws: &'a AwsClient<'a>, cache: &'a Cache) -> Self {
        Self {
            profile,
            aws,
            session: SsoSession::new(&profile.portal, aws),
            cache,
        }
    }

    pub fn session(&self) -> &SsoSession<'a> {
        &self.session
    }

    /// Whether the stored sign-in works. This asks AWS, as cached credentials can outlive it.
    pub fn is_signed_in(&self) -> Result<bool> {
        let Ok(stored) = self.session.stored() else {
            return Ok(false);
        };
        // An invalid endpoint override is reported before anyone is asked to sign in.
        self.session.client().portal_endpoint()?;
        let current = self.session.refresh_if_due(&stored);
        match current.and_then(|current| self.fetch(&current)) {
            Ok(_) => Ok(true),
            Err(error) if error.kind == Kind::SignIn => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// The role's credentials, from the cache if they are there.
    pub(crate) fn credentials(&self) -> Result<Cached> {
        let stored = self.session.stored()?;
        let key = self.cache_key(&stored)?;
        self.cache.obtain(&key, Route::of(self.aws), || {
            self.refresh_and_fetch(&stored)
        })
    }

    fn refresh_and_fetch(&self, stored: &SignIn) -> Result<Entry> {
        let current = self.session.refresh_if_due(stored)?;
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
        let endpoint = self.session.client().portal_endpoint()?;
        let start_url = self.profile.portal.start_url.clone();
        Ok(CacheKey {
            exchange: Exchange::Sso,
            subject: self.profile.role.to_string(),
            presented: Presented::SsoAccessToken(sign_in.access_token()),
            inputs: vec![start_url, endpoint.as_str().to_owned()],
        })
    }

    fn fetch(&self, sign_in: &SignIn) -> Result<Entry> {
        let sso = self.session.client();
        match sso.role_credentials(&self.profile.role, sign_in.access_token()) {
            Ok(issued) => Ok(Entry::Issued(issued)),
            Err(error) => Err(self.session.explain_rejection(error)),
        }
    }
}
