//! A changed file: its new text, and saving it.

use std::io::Write;
use std::ops::Range;
use std::path::PathBuf;
use std::time::Duration;

use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::os::lock::FileLock;
use ekstoken_edit::user_file::prepare;

use super::{layout, preview};
use crate::source::Folder;

/// A change to one top-level block.
pub enum Edit {
    Replace(String),
    Remove,
}

/// A file's text at each step of a conversion.
pub struct SourceRevision {
    /// As the user knows the file.
    path: PathBuf,
    /// Behind any symlinks.
    real_path: PathBuf,
    old: String,
    /// With its providers changed, and its data sources still there.
    switched: String,
    new: String,
}

impl SourceRevision {
    pub fn new(
        path: PathBuf,
        real_path: PathBuf,
        old: String,
        mut edits: Vec<(Range<usize>, Edit)>,
    ) -> Result<Self> {
        let mut switched = old.clone();
        let mut new = old.clone();
        // From the end, so that each span is still right when its turn comes.
        edits.sort_by_key(|(span, _)| span.start);
        for (span, edit) in edits.into_iter().rev() {
            match edit {
                Edit::Replace(text) => {
                    switched.replace_range(span.clone(), &text);
                    new.replace_range(span, &text);
                }
                Edit::Remove => {
                    let lines = layout::lines_to_remove(&new, span.clone());
                    new.replace_range(lines.unwrap_or(span), "");
                }
            }
        }
        if Folder::faults_in(&path, &new) > Folder::faults_in(&path, &old) {
            return Err(Error::internal(format!(
                "{} would not parse after its conversion, so no file was changed",
                path.display()
            )));
        }
        Ok(Self {
            path,
            real_path,
            old,
            switched,
            new,
        })
    }

    pub fn write_diff(&self, out: &mut dyn Write) -> Result<()> {
        preview::write_diff(&self.path, &self.old, &self.new, out)
    }

    pub fn save_providers(&self) -> Result<()> {
        self.replace(&self.old, &self.switched)
    }

    pub fn save_removals(&self) -> Result<()> {
        self.replace(&self.switched, &self.new)
    }

    fn replace(&self, old: &str, new: &str) -> Result<()> {
        if old == new {
            return Ok(());
        }
        let _lock = FileLock::beside(&self.real_path, Duration::from_secs(10));
        let draft = prepare(&self.real_path, Some(old.as_bytes()), new.as_bytes());
        draft.and_then(|draft| draft.commit()).map_err(|error| {
            Kind::Input.error(
                format!("cannot write {}: {error}", self.path.display()),
                "Correct that, and convert again; the files that were changed before it are valid",
            )
        })
    }
}
