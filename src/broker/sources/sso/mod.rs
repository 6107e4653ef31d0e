//! IAM Identity Center: a profile's SSO settings, and the role credentials that a sign-in is exchanged for.

mod device;
mod token_file;

use chrono::{DateTime, TimeDelta};

pub use device::DeviceCode;

use self::token_file::SignIn;
use crate::aws::call::Call;
use crate::aws::credentials::Credentials;
use crate::aws::{Endpoints, Profile, Service, Setting, Settings};
use crate::base::error::{Error, Kind, Result};
use crate::base::names::{Endpoint, Region};
use crate::broker::Broker;
use crate::broker::cache::{CacheKey, DEFAULT_WAIT, Entry, Exchange, Outcome};
use crate::http;

/// As in the AWS CLI.
const REFRESH_WITHIN: TimeDelta = TimeDelta::minutes(15);

pub struct SsoRole {
    account: String,
    role: String,
    start_url: String,
    region: Region,
    /// The `[sso-session]` section's name. The older form has none, and its sign-ins cannot be refreshed.
    session: Option<String>,
    scopes: Vec<String>,
}

impl SsoRole {
    /// `selected_by` is the setting that made this an SSO profile.
    pub fn of(profile: &Profile, selected_by: &Setting, settings: &Settings) -> Result<Self> {
        let name = profile.get("sso_session");
        let session = name
            .map(|name| settings.files.referred("sso-session", name))
            .transpose()?
            .unwrap_or_default();
        let find = |key: &str| -> Result<&Setting> {
            match (profile.get(key), session.get(key)) {
                (Some(ours), Some(theirs)) if ours.whole() != theirs.whole() => {
                    Err(ours.error("it differs from the sso-session's"))
                }
                (ours, theirs) => theirs
                    .or(ours)
                    .ok_or_else(|| selected_by.error(&format!("an SSO profile also needs {key}"))),
            }
        };
        let scopes = session
            .get("sso_registration_scopes")
            .map_or("", Setting::whole)
            .split(',')
            .map(str::trim);
        Ok(Self {
            account: find("sso_account_id")?.text()?.to_owned(),
            role: find("sso_role_name")?.text()?.to_owned(),
            start_url: find("sso_start_url")?.text()?.to_owned(),
            region: find("sso_region")?.parsed()?,
            session: name.map(|name| name.whole().to_owned()),
            scopes: scopes
                .filter(|scope| !scope.is_empty())
                .map(str::to_owned)
                .collect(),
        })
    }

    pub fn name(&self) -> String {
        format!("{} in account {}", self.role, self.account)
    }
}

impl Broker<'_> {
    pub(in crate::broker) fn sso_credentials(&self, role: &SsoRole) -> Result<(Entry, Outcome)> {
        let stored = SignIn::read(role, &self.host.env)
            .ok_or_else(|| self.sso_needed(role, "there is no sign-in"))?;
        let (subject, portal) = (role.name(), self.sso_endpoint(role, Service::Sso)?);
        let obtain = |sign_in: &SignIn, fetch: &dyn Fn() -> Result<Entry>| {
            let inputs = [&role.start_url, portal.as_str()];
            let slot = CacheKey {
                exchange: Exchange::Sso,
                subject: &subject,
                secrets: &[sign_in.access_token()],
                inputs: &inputs,
                wait: DEFAULT_WAIT,
            };
            self.cache.obtain(&slot, fetch)
        };
        obtain(&stored, &|| {
            let current = self.refreshed(role, &stored)?;
            let fetch = || self.role_credentials(role, &portal, &current);
            // The next run will present the refreshed token, so the entry goes under that one as well.
            if current.access_token() == stored.access_token() {
                fetch()
            } else {
                Ok(obtain(&current, &fetch)?.0)
            }
        })
    }

    /// Whether the stored sign-in still works, asking SSO: cached role credentials can outlive it.
    pub fn is_signed_in(&self, role: &SsoRole) -> Result<bool> {
        let Some(stored) = SignIn::read(role, &self.host.env) else {
            return Ok(false);
        };
        let portal = self.sso_endpoint(role, Service::Sso)?;
        match self
            .refreshed(role, &stored)
            .and_then(|current| self.role_credentials(role, &portal, &current))
        {
            Err(error) if error.kind == Kind::SignIn => Ok(false),
            outcome => outcome.map(|_| true),
        }
    }

    fn refreshed(&self, role: &SsoRole, stored: &SignIn) -> Result<SignIn> {
        let lasts = |sign_in: &SignIn, span: TimeDelta| {
            sign_in.expires() > Some(self.host.clock.now() + span)
        };
        if lasts(stored, REFRESH_WITHIN) {
            return Ok(stored.clone());
        }
        // A refresh token works once, so callers take turns, and the later ones find the file refreshed.
        self.cache.exclusively(&role.start_url, || {
            let latest = SignIn::read(role, &self.host.env).unwrap_or_else(|| stored.clone());
            if lasts(&latest, REFRESH_WITHIN) {
                return Ok(latest);
            }
            match self.refresh(role, &latest) {
                Ok(Some(refreshed)) => Ok(refreshed),
                _ if lasts(&latest, TimeDelta::zero()) => Ok(latest),
                Err(error) if matches!(error.kind, Kind::Unreachable | Kind::Input) => Err(error),
                _ => Err(self.sso_needed(role, "the sign-in has expired")),
            }
        })
    }

    fn role_credentials(
        &self,
        role: &SsoRole,
        portal: &Endpoint,
        sign_in: &SignIn,
    ) -> Result<Entry> {
        let mut query = url::form_urlencoded::Serializer::new(String::new());
        let query = query
            .extend_pairs([("account_id", &role.account), ("role_name", &role.role)])
            .finish();
        let token = sign_in.access_token();
        let request = http::request(
            &format!("{portal}/federation/credentials?{query}"),
            &[("x-amz-sso_bearer_token", token)],
            None,
        )?;
        let if_denied =
            "Check sso_account_id and sso_role_name, and that you are assigned that role";
        let call = Call {
            action: &format!("SSO GetRoleCredentials for {}", role.name()),
            secrets: &[token],
            if_denied,
        };
        let entry = call.json(&self.client, &request, |reply| {
            let issued = &reply["roleCredentials"];
            let expires = DateTime::from_timestamp(issued["expiration"].as_i64()? / 1000, 0)?;
            let [id, secret, token] =
                ["accessKeyId", "secretAccessKey", "sessionToken"].map(|key| issued[key].as_str());
            Some(Entry {
                credentials: Some(Credentials::new(id?, secret?, token, Some(expires))),
                identity: None,
                expires,
            })
        });
        entry.map_err(|error| match error.aws_code.as_deref() {
            Some("UnauthorizedException" | "HTTP 401") => {
                self.sso_needed(role, "the sign-in has been ended")
            }
            _ => error,
        })
    }

    fn sso_endpoint(&self, role: &SsoRole, service: Service) -> Result<Endpoint> {
        Endpoints::new(Some(&role.region), &self.settings).for_calls(service, &self.settings)
    }

    fn sso_needed(&self, role: &SsoRole, problem: &str) -> Error {
        Kind::SignIn.error(
            format!("SSO at {}: {problem}", role.start_url),
            format!("Run `{}`", self.login_command()),
        )
    }
}
