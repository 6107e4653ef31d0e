//! Scanning every plan and state under a folder. A plan may have any name, so a file's contents
//! decide whether it is one.

use std::io;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::error::{ScanError, ScanResult};
use super::input;
use super::scanned::ScannedFile;

/// `.terraform` holds providers, and other people's modules with their test data.
const SKIPPED_FOLDERS: [&str; 2] = [".git", ".terraform"];
/// A file whose name ends in one of these must be a plan or a state: other contents are an error.
const PLAN_OR_STATE_ENDINGS: [&str; 4] = ["tfstate", "tfstate.backup", "tfplan", "tfplan.json"];

/// Scans a folder. The results are in the order of their paths, and there is at least one.
pub fn folder(root: &Path) -> Vec<(PathBuf, ScanResult<ScannedFile>)> {
    let mut results: Vec<(PathBuf, ScanResult<ScannedFile>)> = Vec::new();
    let walk = WalkDir::new(root).min_depth(1).into_iter();
    for entry in walk.filter_entry(|entry| !is_skipped_folder(entry)) {
        let path = match entry {
            Ok(entry) => entry.into_path(),
            Err(error) => {
                let path = error.path().unwrap_or(root).to_owned();
                let cause = error.into_io_error().unwrap_or(io::ErrorKind::Other.into());
                results.push((path, Err(ScanError::Unreadable(cause))));
                continue;
            }
        };
        // This takes in links to files, and leaves out pipes, which would block.
        if !path.is_file() {
            continue;
        }
        match input::file(&path) {
            Err(ScanError::NotPlanOrState | ScanError::Empty) if !is_named_plan_or_state(&path) => {
            }
            result => results.push((path, result)),
        }
    }
    if results.is_empty() {
        results.push((root.to_owned(), Err(ScanError::NothingInFolder)));
    }
    results.sort_by(|(one, _), (other, _)| one.cmp(other));
    results
}

fn is_skipped_folder(entry: &DirEntry) -> bool {
    let name = entry.file_name();
    entry.file_type().is_dir() && SKIPPED_FOLDERS.iter().any(|skipped| name == *skipped)
}

fn is_named_plan_or_state(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    let name = name.to_string_lossy().to_ascii_lowercase();
    PLAN_OR_STATE_ENDINGS
        .iter()
        .any(|ending| name.ends_with(ending))
}
