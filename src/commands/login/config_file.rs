//! Adding an `[sso-session]` section to the AWS config file.

use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::os::env::Environment;
use ekstoken_base::os::files;
use ekstoken_base::os::lock::FileLock;
use ekstoken_base::os::user_file::{follow_links, is_replaceable, prepare};
use ekstoken_base::text::displayable;
use ekstoken_broker::{Ini, SharedFiles, SsoSection};

const MAX_LOCK_WAIT: Duration = Duration::from_secs(10);

/// Adds the section, unless it is there already.
pub fn add(section: &SsoSection, env: &Environment, out: &mut dyn Write) -> Result<()> {
    let shared = SharedFiles::load(env)?;
    if section.is_in(&shared)? {
        return Ok(());
    }
    let named = shared.config.path();
    let unwritable = |error: io::Error| unwritable(section, named, &error);
    let path = follow_links(named);
    if path.file_name().is_none() || !is_replaceable(&path) {
        return Err(unwritable(io::Error::other("it is not an ordinary file")));
    }
    // Without the lock, a change by another run is still noticed before the file is replaced.
    let _lock = FileLock::beside(&path, MAX_LOCK_WAIT);

    let old = files::read_if_present(&path, Ini::MAX_BYTES).map_err(unwritable)?;
    // Another run may have added it meanwhile, and a repeated section would spoil the whole file.
    if section.is_in(&SharedFiles::load(env)?)? {
        return Ok(());
    }
    let new = section.appended_to(old.as_deref().unwrap_or_default())?;
    let draft = prepare(&path, old.as_deref(), &new).map_err(unwritable)?;
    draft.commit().map_err(unwritable)?;

    let added = format!("Added {} to {}.", section.header(), named.display());
    Ok(writeln!(out, "{}", displayable(&added))?)
}

fn unwritable(section: &SsoSection, path: &Path, error: &io::Error) -> Error {
    let header = section.header();
    Kind::Input.error(
        format!("cannot add {header} to '{}': {error}", path.display()),
        "Check AWS_CONFIG_FILE and the file's permissions, or add the section by hand",
    )
}
