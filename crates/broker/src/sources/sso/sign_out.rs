//! Ending saved sign-ins at AWS, and removing them.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::os::env::Environment;
use ekstoken_base::os::files::{self, MIB};
use ekstoken_base::os::lock::FileLock;
use serde::de::IgnoredAny;

use super::profile::Portal;
use super::token_file::{self, SignIn};
use crate::PortalHost;
use crate::aws::AwsClient;
use crate::aws::sso::{OAuthGrant, Sso};
use crate::sources::sign_in_file;

/// A sign-in's file, whichever tool saved it.
pub struct SavedSignIn {
    path: PathBuf,
    sign_in: SignIn,
    is_damaged: bool,
}

/// What AWS made of a request to end a sign-in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Confirmed,
    /// AWS accepted none of its tokens, so there was nothing to end it with.
    NotAccepted,
}

impl SavedSignIn {
    pub fn of(portal: &Portal, env: &Environment) -> Option<Self> {
        Self::read(token_file::path(portal, env))
    }

    /// Every SSO sign-in. The folder also holds client registrations, and the tokens of other
    /// products, which have no start URL.
    pub fn all(env: &Environment) -> Result<Vec<Self>> {
        let paths = json_files(&token_file::folder(env))?;
        let mut all: Vec<Self> = paths.into_iter().filter_map(Self::read).collect();
        all.retain(|saved| !saved.start_url().is_empty() || saved.is_damaged);
        all.sort_by(|one, other| one.start_url().cmp(other.start_url()));
        Ok(all)
    }

    fn read(path: PathBuf) -> Option<Self> {
        let text = files::read_text(&path, MIB).unwrap_or(Some(String::new()))?;
        let is_named_by_digest = path
            .file_stem()
            .is_some_and(|stem| hex::decode(stem.as_encoded_bytes()).is_ok());
        Some(Self {
            sign_in: SignIn::salvaged(&text),
            is_damaged: is_named_by_digest && serde_json::from_str::<IgnoredAny>(&text).is_err(),
            path,
        })
    }

    /// Waits for a refresh that has begun, and takes up its tokens. No other starts while the lock
    /// is held.
    pub fn hold(&mut self, aws: &AwsClient) -> Option<FileLock> {
        let turn = sign_in_file::take_turn(&self.path, aws);
        if let Some(latest) = Self::read(self.path.clone()) {
            *self = latest;
        }
        turn
    }

    pub fn start_url(&self) -> &str {
        self.sign_in.start_url()
    }

    /// Asks AWS to end the sign-in. It can outlive its access token, so if that is not accepted, a
    /// new one is fetched to end it with.
    pub fn end(&self, aws: &AwsClient) -> Result<Ending> {
        let region = PortalHost::of(self.start_url()).map(|host| host.region);
        let Some(region) = region.or(self.sign_in.region()) else {
            return Err(Kind::Input.error(
                format!("{} names no valid region", self.path.display()),
                "Sign out in the access portal",
            ));
        };
        let sso = Sso::new(aws, self.start_url(), &region);
        if log_out(&sso, self.sign_in.access_token())? == Ending::Confirmed {
            return Ok(Ending::Confirmed);
        }
        let Some(token) = self.sign_in.refresh_token(aws.now()) else {
            if self.is_damaged {
                let cause = format!(
                    "{} is too damaged to end its sign-in with",
                    self.path.display()
                );
                return Err(Kind::Input.error(cause, "Sign out in the access portal"));
            }
            return Ok(Ending::NotAccepted);
        };
        match sso.create_token(self.sign_in.client(), OAuthGrant::RefreshToken(token)) {
            Ok(tokens) => log_out(&sso, &tokens.access_token),
            Err(error) if is_spent_grant(&error) => Ok(Ending::NotAccepted),
            Err(error) => Err(error),
        }
    }

    /// Removes the file. If it is a link, the tokens are in its target, so that goes too.
    pub fn remove(&self) -> Result<()> {
        if let Ok(target) = fs::canonicalize(&self.path) {
            remove_file(&target)?;
        }
        remove_file(&self.path)
    }
}

fn log_out(sso: &Sso, access_token: &str) -> Result<Ending> {
    match sso.logout(access_token) {
        Ok(()) => Ok(Ending::Confirmed),
        Err(error) if error.is_unauthorized() => Ok(Ending::NotAccepted),
        Err(error) => Err(error),
    }
}

fn is_spent_grant(error: &Error) -> bool {
    matches!(
        error.aws_code(),
        Some("InvalidGrantException" | "ExpiredTokenException" | "InvalidClientException")
    )
}

/// Removes the SSO role sessions that the AWS CLI has cached, with which it would go on working.
/// Returns how many there were.
pub fn remove_aws_cli_sessions(env: &Environment) -> Result<usize> {
    let mut removed = 0;
    for path in json_files(&env.expand("~/.aws/cli/cache"))? {
        let json = sign_in_file::read_json(&path);
        if json.get("ProviderType").is_some_and(|kind| kind == "sso") {
            remove_file(&path)?;
            removed += 1;
        }
    }
    Ok(removed)
}

/// The JSON files in a folder, which need not exist. One that cannot be opened is an error, since
/// it may hold a token.
fn json_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let unreadable = |error: io::Error| files::unreadable(folder, &error);
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        listing => listing.map_err(unreadable)?,
    };
    let mut paths: Vec<PathBuf> = Vec::new();
    for entry in entries {
        let path = entry.map_err(unreadable)?.path();
        if path.extension().is_some_and(|found| found == "json") && path.is_file() {
            fs::File::open(&path).map_err(|error| files::unreadable(&path, &error))?;
            paths.push(path);
        }
    }
    Ok(paths)
}

fn remove_file(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(Kind::Input.error(
            format!("cannot remove {}: {error}", path.display()),
            "Check the folder's permissions",
        )),
        _ => Ok(()),
    }
}
