//! The files in which the AWS CLI keeps sign-ins, and refreshing one that other processes share.
//!
//! A refresh token works once, so processes take turns. The lock is beside the file, because those
//! that share a sign-in need not share a cache, or have one.

use std::fs::{self, File};
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use ekstoken_base::error::{Kind, Result};
use ekstoken_base::os::files::{self, MIB};
use ekstoken_base::os::lock::FileLock;
use serde_json::{Map, Value};

use crate::aws::AwsClient;

const POLL_INTERVAL: Duration = Duration::from_millis(10);
/// How long a program that took no turn, such as the AWS CLI, gets to save the tokens that it won.
const SAVE_WAIT: Duration = Duration::from_secs(1);

/// A sign-in as its file holds it.
pub trait StoredSignIn: Clone + PartialEq {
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

pub fn save_json(path: &Path, json: &Map<String, Value>) -> Result<()> {
    let text = Value::Object(json.clone()).to_string();
    // A link is written through, or its target would keep a refresh token that is spent.
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    files::replace_private(&target, text.as_bytes(), File::sync_all).map_err(|error| {
        Kind::Input.error(
            format!("cannot save the sign-in to {}: {error}", path.display()),
            "Check the folder's permissions and free space",
        )
    })
}

/// Replaces a sign-in that is due, with another process's refresh or else with what `refresh`
/// gets and saves. If that fails, a sign-in that is still valid stays in use.
pub fn refresh_in_turn<T: StoredSignIn>(
    path: &Path,
    due: &T,
    aws: &AwsClient,
    refresh: impl FnOnce(&T) -> Result<T>,
) -> Result<T> {
    let lock = path.with_extension("ekstoken-lock");
    let turn = FileLock::take(&lock, aws.http().retry_policy().deadline);
    let latest = T::read(path).unwrap_or_else(|| due.clone());
    if latest != *due && latest.is_valid_at(aws.now()) {
        return Ok(latest);
    }
    let error = match refresh(&latest) {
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
