//! Scanning every plan and state under a folder. A plan may have any name, so the contents decide what is one.

use std::io;
use std::path::{Path, PathBuf};

use super::Scanned;
use super::error::{Fault, Outcome};

/// `.terraform` holds providers, and other people's modules with their test data.
const SKIPPED: [&str; 2] = [".git", ".terraform"];
/// A name that promises a plan or a state makes other contents an error, and not a file to pass over.
const ENDINGS: [&str; 4] = ["tfstate", "tfstate.backup", "tfplan", "tfplan.json"];

/// In order of their paths, and never empty.
pub fn folder(root: &Path) -> Vec<(PathBuf, Outcome<Scanned>)> {
    let mut results: Vec<(PathBuf, Outcome<Scanned>)> = Vec::new();
    let (mut folders, mut files) = (vec![root.to_owned()], Vec::<PathBuf>::new());
    while let Some(folder) = folders.pop() {
        if let Err(error) = list(&folder, &mut folders, &mut files) {
            results.push((folder, Err(Fault::Unreadable(error))));
        }
    }
    for path in files {
        match super::file(&path) {
            Err(Fault::Unknown | Fault::Empty) if !has_telling_name(&path) => {}
            outcome => results.push((path, outcome)),
        }
    }
    if results.is_empty() {
        results.push((root.to_owned(), Err(Fault::NothingInside)));
    }
    results.sort_by(|(one, _), (other, _)| one.cmp(other));
    results
}

/// Follows links to files but not to folders, so there is no loop. Leaves out pipes, which would block.
fn list(folder: &Path, folders: &mut Vec<PathBuf>, files: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in folder.read_dir()? {
        let entry = entry?;
        if entry.file_type()?.is_dir() && !SKIPPED.iter().any(|name| entry.file_name() == *name) {
            folders.push(entry.path());
        } else if entry.path().is_file() {
            files.push(entry.path());
        }
    }
    Ok(())
}

fn has_telling_name(path: &Path) -> bool {
    let name = path
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_ascii_lowercase();
    ENDINGS.iter().any(|ending| name.ends_with(ending))
}
