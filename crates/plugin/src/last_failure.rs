//! The record of the last time that `token` failed. Terraform hides stderr, so `whoami` shows this.

use std::path::PathBuf;

use chrono::{DateTime, SubsecRound, Utc};
use ekstoken_base::error::Error;
use ekstoken_base::os::files::{self, MIB};
use ekstoken_base::os::host::Host;
use ekstoken_base::redact::redact;
use ekstoken_base::text::shortened;
use serde::{Deserialize, Serialize};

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
        let folder = std::env::current_dir().unwrap_or_default();
        let record = Self {
            version: FORMAT_VERSION,
            time: host.clock.now().trunc_subsecs(0),
            folder: shortened(&redact(&folder.to_string_lossy()), 500).into_owned(),
            exit_code: error.exit_code(),
            message: shortened(&error.to_string(), 1000).into_owned(),
        };
        if let Some(path) = path(host)
            && let Ok(bytes) = serde_json::to_vec(&record)
        {
            let _ = files::replace_private(&path, &bytes, |_| Ok(()));
        }
    }

    /// A record that is missing, damaged or of a later version reads as none.
    pub fn load(host: &Host) -> Option<Self> {
        let bytes = files::read(&path(host)?, MIB).unwrap_or_default();
        match serde_json::from_slice::<Self>(&bytes) {
            Ok(record) if record.version == FORMAT_VERSION => Some(record),
            _ => None,
        }
    }
}

fn path(host: &Host) -> Option<PathBuf> {
    Some(host.cache_folder()?.join("last-failure.json"))
}
