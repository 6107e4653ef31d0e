//! Scanning every plan and state under a folder. A plan may have any name, so a file's contents
//! decide whether it is one.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::embedded::{hides_plan_or_state, is_named_plan_or_state};
use super::error::{ScanError, ScanResult};
use super::input;
use super::scanned::{ScannedFile, ScannedKind};
use crate::analysis::Pipeline;

/// The folder that `init` fills. Its subfolders hold providers, and other people's modules with
/// their test data.
const DATA_FOLDER: &str = ".terraform";
const DOWNLOAD_FOLDERS: [&str; 3] = ["modules", "providers", "plugins"];

/// Scans a folder. The results are in the order of their paths, and there is at least one.
pub fn folder(
    root: &Path,
    pipeline: &Pipeline,
    is_excluded: &mut dyn FnMut(&Path) -> bool,
) -> Vec<(PathBuf, ScanResult<ScannedFile>)> {
    let mut results: Vec<(PathBuf, ScanResult<ScannedFile>)> = Vec::new();
    let mut walked = Walked::new(root);
    let walk = WalkDir::new(root).min_depth(1).follow_links(true);
    let walk = walk.sort_by_file_name().into_iter();
    let is_wanted = |entry: &DirEntry| {
        !is_excluded(entry.path()) && (!entry.file_type().is_dir() || walked.enters(entry))
    };
    for entry in walk.filter_entry(is_wanted) {
        match entry {
            // This takes in links to files, and leaves out pipes, which would block.
            Ok(entry) if entry.file_type().is_file() => {
                if let Some(result) = scan_if_relevant(entry.path(), pipeline) {
                    results.push((entry.into_path(), result));
                }
            }
            Ok(_) => {}
            Err(error) if is_link_to_nothing_new(&error) => {}
            Err(error) => {
                let path = error.path().unwrap_or(root).to_owned();
                let cause = error.into_io_error().unwrap_or(io::ErrorKind::Other.into());
                results.push((path, Err(ScanError::Unreadable(cause))));
            }
        }
    }
    if results.is_empty() {
        results.push((root.to_owned(), Err(ScanError::NothingInFolder)));
    }
    results.sort_by(|(one, _), (other, _)| one.cmp(other));
    results
}

/// Scans a file. `None` when it has nothing to do with plans and state.
fn scan_if_relevant(path: &Path, pipeline: &Pipeline) -> Option<ScanResult<ScannedFile>> {
    match input::file(path, pipeline) {
        Err(ScanError::NotPlanOrState | ScanError::Empty) if !has_telling_name(path) => {
            match hides_plan_or_state(path) {
                Ok(true) => Some(Err(ScanError::Embedded)),
                Ok(false) => None,
                Err(error) => Some(Err(error)),
            }
        }
        // `init` records the backend in the form of a state. That must not pass for the real one.
        Ok(scanned)
            if is_in_data_folder(path)
                && scanned.kind == ScannedKind::State
                && scanned.tokens.is_empty() =>
        {
            None
        }
        result => Some(result),
    }
}

fn has_telling_name(path: &Path) -> bool {
    is_named_plan_or_state(&path.file_name().unwrap_or_default().to_string_lossy())
}

fn is_in_data_folder(path: &Path) -> bool {
    path.parent()
        .is_some_and(|parent| parent.ends_with(DATA_FOLDER))
}

/// Whether the walk met a link to a folder that it is inside, or a broken link of no telling name.
fn is_link_to_nothing_new(error: &walkdir::Error) -> bool {
    let is_broken = |path: &Path| path.is_symlink() && !path.exists() && !has_telling_name(path);
    error.loop_ancestor().is_some() || error.path().is_some_and(is_broken)
}

/// The folders that a walk covers, by their real paths, so that links lead it nowhere twice.
struct Walked {
    root: PathBuf,
    outside_root: HashSet<PathBuf>,
}

impl Walked {
    fn new(root: &Path) -> Self {
        Self {
            root: real_path(root),
            outside_root: HashSet::new(),
        }
    }

    /// Whether the walk goes into a folder.
    fn enters(&mut self, folder: &DirEntry) -> bool {
        let name = folder.file_name();
        let is_download = DOWNLOAD_FOLDERS.iter().any(|download| name == *download);
        if name == ".git" || (is_download && is_in_data_folder(folder.path())) {
            return false;
        }
        let real = real_path(folder.path());
        if real.starts_with(&self.root) {
            return !folder.path_is_symlink() && real != self.root;
        }
        // A link to a folder above the root would widen the scan to everything beside it.
        !self.root.starts_with(&real) && self.outside_root.insert(real)
    }
}

fn real_path(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}
