//! The sign-in at one portal: making it, refreshing it, and exchanging it for a role's credentials.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use chrono::TimeDelta;
use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::text::shortened;
use secrecy::{ExposeSecret, SecretString};

use super::approval::{Flow, Invitation};
use super::profile::{Portal, SsoProfile};
use super::token_file::{self, Lifetime, SignIn};
use super::{device, pkce};
use crate::aws::AwsClient;
use crate::aws::config::is_same_start_url;
use crate::aws::sso::{Account, OAuthGrant, Sso};
use crate::cache::{Cache, CacheKey, Cached, Entry, Exchange, Presented, Route};
use crate::sources::sign_in_file::{self, Reservation, StoredSignIn};

/// A sign-in with less time left than this is refreshed, as in the AWS CLI.
const REFRESH_WITHIN: TimeDelta = TimeDelta::minutes(15);

/// Each account takes a call to list its roles.
const MAX_ACCOUNTS_ASKED: usize = 50;

pub struct SsoSession<'a> {
    portal: &'a Portal,
    aws: &'a AwsClient<'a>,
    sso: Sso<'a>,
    sign_in_path: PathBuf,
}

impl<'a> SsoSession<'a> {
    pub fn new(portal: &'a Portal, aws: &'a AwsClient<'a>) -> Self {
        Self {
            portal,
            aws,
            sso: portal.client(aws),
            sign_in_path: token_file::path(portal, aws.settings().env),
        }
    }

    /// The client for the portal's region.
    pub fn client(&self) -> &Sso<'a> {
        &self.sso
    }

    pub fn portal(&self) -> &Portal {
        self.portal
    }

    /// Signs in and saves the sign-in. `invite` is called once, before the wait for approval, which
    /// lasts as long as the flow allows unless there is a `limit`.
    pub fn sign_in(
        &self,
        flow: Flow,
        limit: Option<Duration>,
        invite: impl FnOnce(&Invitation) -> Result<()>,
    ) -> Result<()> {
        // Nobody is asked to approve a sign-in that cannot be saved.
        Reservation::make(&self.sign_in_path)?;
        let save = |sign_in: SignIn| {
            let _turn = sign_in_file::take_turn(&self.sign_in_path, self.aws);
            Reservation::make(&self.sign_in_path)?.save(&sign_in)
        };
        match flow {
            Flow::Browser => pkce::sign_in(self.portal, self.aws, limit, invite, save),
            Flow::DeviceCode => save(device::sign_in(self.portal, self.aws, limit, invite)?),
        }
    }

    /// Whether a sign-in for this portal is stored, and AWS still accepts it.
    pub fn is_signed_in(&self) -> Result<bool> {
        if self.stored().is_err() {
            return Ok(false);
        }
        match self.call(|sso, token| sso.check_token(token.expose_secret())) {
            Ok(()) => Ok(true),
            Err(error) if error.kind == Kind::SignIn => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// How long the stored sign-in lasts, if there is one.
    pub fn lifetime(&self) -> Option<Lifetime> {
        let stored = SignIn::read(&self.sign_in_path)?;
        let expires = stored.expires()?;
        if self.portal.session_name.is_some() && stored.refresh_token(expires).is_some() {
            return Some(Lifetime::RefreshedAt(expires));
        }
        Some(Lifetime::EndsAt(expires))
    }

    /// The accounts in which the person has some role.
    pub fn accounts(&self) -> Result<Vec<Account>> {
        self.call(|client, token| client.accounts(token.expose_secret()))
    }

    /// Says which permission sets the person has in these accounts.
    pub fn describe_roles(&self, accounts: &[Account]) -> Result<String> {
        let asked = &accounts[..accounts.len().min(MAX_ACCOUNTS_ASKED)];
        let mut roles: BTreeSet<String> = BTreeSet::new();
        for account in asked {
            roles.extend(
                self.call(|client, token| {
                    client.roles(account.id.as_str(), token.expose_secret())
                })?,
            );
        }
        let mut text = you_have(roles);
        if asked.len() < accounts.len() {
            text += &format!(" in the first {MAX_ACCOUNTS_ASKED} accounts");
        }
        Ok(text)
    }

    /// Calls the portal with the sign-in's access token, which is refreshed first if it is due.
    fn call<T>(&self, call: impl FnOnce(&Sso, &SecretString) -> Result<T>) -> Result<T> {
        let current = self.refresh_if_due(&self.stored()?)?;
        let result = call(&self.sso, &current.access_token().into());
        result.map_err(|error| self.explain_rejection(error))
    }

    pub(super) fn stored(&self) -> Result<SignIn> {
        let Some(stored) = SignIn::read(&self.sign_in_path) else {
            return Err(self.sign_in_needed("there is no sign-in"));
        };
        // The session's name may have stood for another portal when the file was saved.
        let saved_for = stored.start_url();
        if !saved_for.is_empty() && !is_same_start_url(saved_for, &self.portal.start_url) {
            return Err(self.sign_in_needed("the saved sign-in is for another portal"));
        }
        Ok(stored)
    }

    /// The portal answers 401 to the token of a sign-in that has been ended.
    pub(super) fn explain_rejection(&self, error: Error) -> Error {
        if error.is_unauthorized() {
            return self.sign_in_needed("the sign-in has been ended");
        }
        error
    }

    pub(super) fn refresh_if_due(&self, stored: &SignIn) -> Result<SignIn> {
        if stored.is_valid_at(self.aws.now() + REFRESH_WITHIN) {
            return Ok(stored.clone());
        }
        if self.portal.session_name.is_none() || stored.refresh_token(self.aws.now()).is_none() {
            return Some(stored.clone())
                .filter(|it| it.is_valid_at(self.aws.now()))
                .ok_or_else(|| self.expired());
        }
        let refresh = |latest: &SignIn| self.refresh(latest);
        match sign_in_file::refresh_in_turn(&self.sign_in_path, stored, self.aws, refresh) {
            Err(error) if !matches!(error.kind, Kind::Unreachable | Kind::Input) => {
                Err(sign_in_file::with_reason(self.expired(), &error))
            }
            result => result,
        }
    }

    fn refresh(&self, sign_in: &SignIn) -> Result<SignIn> {
        let Some(token) = sign_in.refresh_token(self.aws.now()) else {
            return Err(self.expired());
        };
        let tokens = self
            .sso
            .create_token(sign_in.client(), OAuthGrant::RefreshToken(token))?;
        let mut refreshed = sign_in.clone();
        refreshed.set_tokens(&tokens, self.aws.now());
        Ok(refreshed)
    }

    fn expired(&self) -> Error {
        self.sign_in_needed("the sign-in has expired")
    }

    fn sign_in_needed(&self, problem: &str) -> Error {
        Kind::SignIn.error(
            format!("SSO at {}: {problem}", self.portal.start_url),
            format!("Run `{}`", self.aws.settings().login_command()),
        )
    }
}

fn you_have(roles: BTreeSet<String>) -> String {
    if roles.is_empty() {
        return "you have no role there".to_owned();
    }
    format!(
        "you have {}",
        shortened(&Vec::from_iter(roles).join(", "), 600)
    )
}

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
            Err(mut error) => {
                if error.is_role_unassigned()
                    && let Ok(roles) =
                        sso.roles(&self.profile.role.account_id, sign_in.access_token())
                {
                    error.cause += &format!("; {}", you_have(roles.into_iter().collect()));
                    "Use a role that you have, or ask an administrator to assign this one"
                        .clone_into(&mut error.remedy);
                }
                Err(self.session.explain_rejection(error))
            }
        }
    }
}
