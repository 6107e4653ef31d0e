//! The SSO settings of a profile, or of the command line.

use ekstoken_base::error::{Kind, Result};
use ekstoken_base::names::{Region, SsoSessionName};
use ekstoken_base::text::shell_word;

use crate::aws::config::DEFAULT_SSO_SCOPE;
use crate::aws::sso::{AccountRole, Sso};
use crate::aws::{AwsClient, IniSection, IniSetting, Profile, Settings, SsoFlags};
use crate::{PortalHost, SsoSection};

/// An SSO role, and where to sign in for it.
pub struct SsoProfile {
    pub role: AccountRole,
    pub portal: Portal,
}

/// Where a person signs in: an `[sso-session]` section, or the same settings in a legacy profile.
pub struct Portal {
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
    pub fn read(profile: &Profile, selected_by: &IniSetting, settings: &Settings) -> Result<Self> {
        let mut session = IniSection::default();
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
            portal: Portal::new(
                required("sso_start_url")?.text()?,
                required("sso_region")?.parsed()?,
                session_name,
                scopes,
            ),
        })
    }

    pub fn from_flags(flags: &SsoFlags, settings: &Settings) -> Result<Self> {
        let portal = Portal::named(&flags.session, settings)?;
        let (Some(account), Some(role)) = (&flags.account, &flags.role) else {
            return Err(Kind::Usage.error(
                "an SSO session gives credentials only for one role in one account",
                "Give --account ID and --sso-role NAME with --sso-session",
            ));
        };
        let role = AccountRole {
            account_id: account.to_string(),
            role_name: role.to_string(),
        };
        Ok(Self { role, portal })
    }
}

impl Portal {
    /// A region in the start URL beats the one that is configured, as in the AWS CLI.
    fn new(
        start_url: &str,
        region: Region,
        session_name: Option<String>,
        scopes: Vec<String>,
    ) -> Self {
        Self {
            start_url: start_url.to_owned(),
            region: PortalHost::of(start_url).map_or(region, |host| host.region),
            session_name,
            scopes,
        }
    }

    /// The portal of a section that has not been saved.
    pub fn of_section(section: &SsoSection) -> Self {
        let scopes = vec![DEFAULT_SSO_SCOPE.to_owned()];
        Self::new(
            section.start_url.as_str(),
            section.region.clone(),
            Some(section.name.to_string()),
            scopes,
        )
    }

    pub(super) fn client<'a>(&self, aws: &AwsClient<'a>) -> Sso<'a> {
        Sso::new(aws, &self.start_url, &self.region)
    }
    pub fn start_url(&self) -> &str {
        &self.start_url
    }

    pub fn region(&self) -> &Region {
        &self.region
    }

    /// The portal of the config file's `[sso-session NAME]`.
    pub fn named(name: &SsoSessionName, settings: &Settings) -> Result<Self> {
        let path = settings.files.config.path().display();
        let quoted = shell_word(name.as_str());
        let Some(session) = settings.files.named("sso-session", name.as_str())? else {
            return Err(Kind::Input.error(
                format!("there is no [sso-session {quoted}] in {path}"),
                format!(
                    "Correct the name, or add it with `ekstoken login --sso-session {quoted} \
                     --sso-start-url URL --sso-region REGION`"
                ),
            ));
        };
        let (Some(start_url), Some(region)) =
            (session.get("sso_start_url"), session.get("sso_region"))
        else {
            return Err(Kind::Input.error(
                format!("[sso-session {quoted}] in {path} needs sso_start_url and sso_region"),
                "Add the one that it lacks",
            ));
        };
        let scopes = registration_scopes(&session);
        Ok(Self::new(
            start_url.text()?,
            region.parsed()?,
            Some(name.to_string()),
            scopes,
        ))
    }
}

/// A setting that the profile or its sso-session must have. If both have it, they must agree.
fn required_setting<'a>(
    key: &str,
    profile: &'a Profile,
    session: &'a IniSection,
    selected_by: &IniSetting,
) -> Result<&'a IniSetting> {
    match (profile.get(key), session.get(key)) {
        (Some(in_profile), Some(in_session)) if in_profile.whole() != in_session.whole() => {
            Err(in_profile.error("it differs from the sso-session's"))
        }
        (_, Some(setting)) | (Some(setting), None) => Ok(setting),
        (None, None) => Err(selected_by.error(&format!("an SSO profile also needs {key}"))),
    }
}

fn registration_scopes(session: &IniSection) -> Vec<String> {
    let list = session
        .get("sso_registration_scopes")
        .map_or("", IniSetting::whole);
    let mut scopes: Vec<String> = list
        .split(',')
        .map(str::trim)
        .filter(|scope| !scope.is_empty())
        .map(str::to_owned)
        .collect();
    if scopes.is_empty() {
        scopes.push(DEFAULT_SSO_SCOPE.to_owned());
    }
    scopes
}
