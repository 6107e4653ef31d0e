//! The record of the last time `token` failed. Terraform hides stderr, so `whoami` shows this.

use std::path::PathBuf;

use chrono::{DateTime, SubsecRound, Utc};
use serde::{Deserialize, Serialize};

use crate::base::error::Error;
use crate::base::text::shortened;
use crate::os::files::{self, MIB};
use crate::os::host::Host;

const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct LastFailure {
    version: u32,
    pub time: DateTime<Utc>,
    pub folder: String,
    pub exit_code: u8,
    pub message: String,
}

impl LastFailure {
    /// Does nothing where the record cannot be written.
    pub fn save(error: &Error, host: &Host) {
        let record = Self {
            version: FORMAT_VERSION,
            time: host.clock.now().trunc_subsecs(0),
            folder: shortened(
                &std::env::current_dir()
                    .unwrap_or_default()
                    .to_string_lossy(),
                500,
            )
            .into_owned(),
            exit_code: error.exit_code(),
            message: shortened(&error.to_string(), 1000).into_owned(),
        };
        if let Some((path, bytes)) = path(host).zip(serde_json::to_vec(&record).ok()) {
            drop(files::replace_private(&path, &bytes, |_| Ok(())));
        }
    }

    pub fn load(host: &Host) -> Option<Self> {
        serde_json::from_str(&files::read_text(&path(host)?, MIB).ok()??)
            .ok()
            .filter(|record: &Self| record.version == FORMAT_VERSION)
    }
}

fn path(host: &Host) -> Option<PathBuf> {
    Some(host.cache_folder()?.join("last-failure.json"))
}
