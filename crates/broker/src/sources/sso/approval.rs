//! How a person is asked to approve a sign-in, and how that can fail.

use std::fmt;

use ekstoken_base::error::{Error, Kind};
use ekstoken_base::os::env::Environment;

use super::browser;
use super::profile::Portal;
use crate::aws::Settings;

/// The two ways to sign in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    /// A browser on this machine brings an authorization code to a loopback port.
    Browser,
    /// The person confirms a code in a browser on any device.
    DeviceCode,
}

impl Flow {
    /// The browser flow where it can work. As in the AWS CLI, a legacy profile never has it.
    pub fn usual(portal: &Portal, env: &Environment) -> Self {
        if portal.session_name.is_some() && browser::has_desktop(env) {
            Self::Browser
        } else {
            Self::DeviceCode
        }
    }
}

/// What the person needs in order to approve a sign-in.
pub struct Invitation<'a> {
    pub(super) url: &'a str,
    /// Only the device code flow has one.
    pub(super) user_code: Option<&'a str>,
}

impl Invitation<'_> {
    /// Starts a browser at the address, and returns whether one started.
    pub fn open_browser(&self, env: &Environment) -> bool {
        // A device code's address comes from a reply, and a launcher would open a file too.
        if self.user_code.is_some() && !self.url.starts_with("https://") {
            return false;
        }
        browser::open(self.url, env).is_ok()
    }
}

impl fmt::Display for Invitation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let url = self.url;
        match self.user_code {
            Some(code) => write!(f, "to sign in, open {url} and confirm the code {code}"),
            None => write!(
                f,
                "approve the sign-in in your browser. If none opens, run `ekstoken login` with \
                 --use-device-code, or on this machine open {url}"
            ),
        }
    }
}

/// Why a sign-in was not approved.
#[derive(Debug, PartialEq, Eq)]
pub enum Unapproved {
    Declined,
    TimedOut,
    /// AWS sent the browser back with this OAuth error code.
    Failed(String),
}

impl Unapproved {
    pub fn error(self, settings: &Settings) -> Error {
        let login = settings.login_command();
        let again = format!("Run `{login}` again");
        match self {
            Self::Declined => Kind::SignIn.error("the SSO sign-in was declined", again),
            Self::TimedOut => Kind::SignIn.error("the SSO sign-in was not approved in time", again),
            Self::Failed(code) => Kind::SignIn.error(
                format!("the SSO sign-in failed in the browser ({code})"),
                format!("Check the sso-session's settings, or run `{login} --use-device-code`"),
            ),
        }
    }
}
