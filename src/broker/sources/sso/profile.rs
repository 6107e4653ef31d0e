//! A profile's SSO settings.

use crate::aws::sso::AccountRole;
use crate::aws::{Profile, Section, Setting, Settings};
use crate::base::error::Result;
use crate::base::names::Region;

const DEFAULT_SCOPE: &str = "sso:account:access";

/// The role that an SSO profile names, and where to sign in for it.
pub struct SsoProfile {
    pub role: AccountRole,
    pub(super) start_url: String,
    pub(super) region: Region,
    /// The name of the `[sso-session]` section. A legacy profile has none, and its sign-ins cannot
    /// be refreshed.
    pub(super) session_name: Option<String>,
    /// The scopes to register with, of which a legacy profile has none.
    pub(super) scopes: Vec<String>,
}

impl SsoProfile {
    /// `selected_by` is the setting that makes this an SSO profile. Errors point at it.
    pub fn read(profile: &Profile, selected_by: &Setting, settings: &Settings) -> Result<Self> {
        let mut session = Section::default();
        let mut session_name = None;
        let mut scopes = Vec::new();
        if let Some(reference) = profile.get("sso_session") {
            session = settings.files.referred("sso-session", reference)?;
            session_name = Some(reference.whole().to_owned());
            scopes = registration_scopes(&session);
        }
        let required = |key: &str| required_setting(key, profile, &session, selected_by);
        Ok(Self {
            role: AccountRole {
                account_id: required("sso_account_id")?.text()?.to_owned(),
                role_name: required("sso_role_name")?.text()?.to_owned(),
            },
            start_url: required("sso_start_url")?.text()?.to_owned(),
            region: required("sso_region")?.parsed()?,
            session_name,
            scopes,
        })
    }
}

/// A setting that the profile or its sso-session must have. If both have it, they must agree.
fn required_setting<'a>(
    key: &str,
    profile: &'a Profile,
    session: &'a Section,
    selected_by: &Setting,
) -> Result<&'a Setting> {
    match (profile.get(key), session.get(key)) {
        (Some(in_profile), Some(in_session)) if in_profile.whole() != in_session.whole() => {
            Err(in_profile.error("it differs from the sso-session's"))
        }
        (_, Some(setting)) | (Some(setting), None) => Ok(setting),
        (None, None) => Err(selected_by.error(&format!("an SSO profile also needs {key}"))),
    }
}

fn registration_scopes(session: &Section) -> Vec<String> {
    let list = session
        .get("sso_registration_scopes")
        .map_or("", Setting::whole);
    let mut scopes: Vec<String> = list
        .split(',')
        .map(str::trim)
        .filter(|scope| !scope.is_empty())
        .map(str::to_owned)
        .collect();
    if scopes.is_empty() {
        scopes.push(DEFAULT_SCOPE.to_owned());
    }
    scopes
}
