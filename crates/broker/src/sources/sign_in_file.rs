//! The files in which the AWS CLI keeps sign-ins, and refreshing one that other processes share.
//!
//! A refresh token works once, so processes take turns. The lock is beside the file, because those
//! that share a sign-in need not share a cache, or have one.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::os::files::{self, MIB};
use ekstoken_base::os::lock::FileLock;
use ekstoken_base::os::signals;
use serde_json::{Map, Value};
use tempfile::NamedTempFile;

use crate::aws::AwsClient;

const POLL_INTERVAL: Duration = Duration::from_millis(10);
/// How long a program that took no turn, such as the AWS CLI, gets to save the tokens that it won.
const SAVE_WAIT: Duration = Duration::from_secs(1);

/// Several times the size of a sign-in.
const RESERVED_BYTES: usize = 32 * 1024;

/// A sign-in as its file holds it.
pub trait StoredSignIn: Clone + PartialEq {
    fn json(&self) -> &Map<String, Value>;

    /// `None` if the file is missing, damaged or without a token.
    fn read(path: &Path) -> Option<Self>;

    fn is_valid_at(&self, time: DateTime<Utc>) -> bool;
}

/// The file's JSON object, which is empty if the file is missing or damaged.
pub fn read_json(path: &Path) -> Map<String, Value> {
    let Ok(Some(text)) = files::read_text(path, MIB) else {
        return Map::new();
    };
    serde_json::from_str(&text).unwrap_or_default()
}

/// Room for a sign-in beside its file, taken before AWS is asked for one.
pub struct Reservation {
    draft: NamedTempFile,
    target: PathBuf,
}

impl Reservation {
    pub fn make(path: &Path) -> Result<Self> {
        // A link is written through, or its target would keep a refresh token that is spent.
        let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let reserve = || {
            // A file that is mounted by itself can be read-only in a folder that is not.
            if let Err(error) = File::options().write(true).open(&target)
                && error.kind() == ErrorKind::ReadOnlyFilesystem
            {
                return Err(error);
            }
            let draft = files::private_draft(&target, &[b' '; RESERVED_BYTES])?;
            draft.as_file().sync_all()?;
            Ok(draft)
        };
        let draft = reserve().map_err(|error| unsaved(&target, &error))?;
        Ok(Self { draft, target })
    }

    pub fn save(self, sign_in: &impl StoredSignIn) -> Result<()> {
        let _deferral = signals::defer();
        let Self { mut draft, target } = self;
        let text = Value::Object(sign_in.json().clone()).to_string();
        let saved = files::overwrite(draft.as_file_mut(), text.as_bytes());
        saved
            .and_then(|()| files::put_in_place(draft, &target, || Ok(())))
            .map_err(|error| unsaved(&target, &error))
    }
}

fn unsaved(path: &Path, error: &io::Error) -> Error {
    Kind::Input.error(
        format!("cannot save the sign-in to {}: {error}", path.display()),
        "Check the folder's permissions and free space; in a container, mount it writable",
    )
}

/// Waits until no other process is refreshing the sign-in.
pub fn take_turn(path: &Path, aws: &AwsClient) -> Option<FileLock> {
    FileLock::take(
        &path.with_extension("ekstoken-lock"),
        aws.http().retry_policy().deadline,
    )
}

/// The error for a sign-in that has ended, with AWS's reason if `refusal` is from AWS.
pub fn with_reason(mut ended: Error, refusal: &Error) -> Error {
    if refusal.aws.is_some() {
        ended.cause += &format!(": {}", refusal.cause);
    }
    ended
}

/// A reply that is not from AWS, such as a captive portal's page, says nothing of the sign-in.
fn as_network_fault(mut error: Error) -> Error {
    if error.kind == Kind::Rejected && error.aws.is_none() {
        error.kind = Kind::Unreachable;
        error.remedy = "Check the network and any proxy, and try again".to_owned();
    }
    error
}

/// Refreshing spends the refresh token. So it starts only if the result can be saved, and no signal
/// ends the process before that is done.
fn refresh_and_save<T: StoredSignIn>(
    path: &Path,
    refresh: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let signed_out = || Kind::SignIn.error("the sign-in was removed", "Sign in again");
    if !path.exists() {
        return Err(signed_out());
    }
    let _deferral = signals::defer();
    let reservation = Reservation::make(path)?;
    let refreshed = refresh().map_err(as_network_fault)?;
    if !path.exists() {
        return Err(signed_out());
    }
    reservation.save(&refreshed)?;
    Ok(refreshed)
}

/// Replaces a sign-in that is due, with another process's refresh or else with what `refresh`
/// gets. If that fails, a sign-in that is still valid stays in use.
pub fn refresh_in_turn<T: StoredSignIn>(
    path: &Path,
    due: &T,
    aws: &AwsClient,
    refresh: impl FnOnce(&T) -> Result<T>,
) -> Result<T> {
    let turn = take_turn(path, aws);
    let latest = T::read(path).unwrap_or_else(|| due.clone());
    if latest != *due && latest.is_valid_at(aws.now()) {
        return Ok(latest);
    }
    let error = match refresh_and_save(path, || refresh(&latest)) {
        Ok(refreshed) => return Ok(refreshed),
        Err(error) => error,
    };
    drop(turn);

    let was_rejected = error.aws.is_some() && error.kind != Kind::Unreachable;
    let started = Instant::now();
    loop {
        if let Some(stored) = T::read(path)
            && stored.is_valid_at(aws.now())
        {
            return Ok(stored);
        }
        if !was_rejected || started.elapsed() > SAVE_WAIT {
            return Err(error);
        }
        thread::sleep(POLL_INTERVAL);
    }
}
