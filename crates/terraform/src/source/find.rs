//! Finding the source files under some paths.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use walkdir::{DirEntry, WalkDir};

use super::error::{Fault, Unreadable};
use super::file::FileKind;

/// These hold copies of other people's modules, or no source at all.
const SKIPPED_FOLDERS: [&str; 3] = [".git", ".terraform", ".terragrunt-cache"];

/// The source files of one folder, not yet read.
pub struct Listing {
    pub folder: PathBuf,
    /// Every source file in the folder, since one file's providers use the locals of another.
    pub files: BTreeSet<PathBuf>,
    /// The files that were asked for.
    selected: BTreeSet<PathBuf>,
}

impl Listing {
    /// Whether a file was asked for, by its name or a folder's. Only such a file may be reported
    /// on or changed.
    pub fn is_selected(&self, file: &Path) -> bool {
        self.selected.contains(file)
    }
}

/// Lists the source under `paths` in the order of its folders, and what could not be listed. A path
/// with no source under it is among the latter. Links to files are followed, and links to folders
/// only when they are named.
pub fn find(paths: &[PathBuf]) -> (Vec<Listing>, Vec<Unreadable>) {
    let mut search = Search::default();
    for path in paths {
        match fs::metadata(path) {
            Ok(metadata) if metadata.is_dir() => search.add_tree(path),
            Ok(_) if FileKind::of(path).is_some() => search.add_named_file(path),
            Ok(_) => search.unreadable.push(Fault::NotSource.at(path, None)),
            Err(error) => search.unreadable.push(Fault::Io(error).at(path, None)),
        }
    }
    let mut listings: Vec<Listing> = search.listings.into_values().collect();
    listings.sort_by(|one, other| one.folder.cmp(&other.folder));
    search.unreadable.sort_by(|a, b| a.path.cmp(&b.path));
    (listings, search.unreadable)
}

#[derive(Default)]
struct Search {
    /// By the folder's real path, so that a folder that is named twice is read once.
    listings: BTreeMap<PathBuf, Listing>,
    unreadable: Vec<Unreadable>,
}

impl Search {
    fn add_tree(&mut self, root: &Path) {
        let earlier_faults = self.unreadable.len();
        let mut folders: BTreeSet<PathBuf> = BTreeSet::new();
        let walk = WalkDir::new(root).min_depth(1).into_iter();
        for entry in walk.filter_entry(|entry| !is_skipped_folder(entry)) {
            match entry {
                Ok(entry) if is_source(&entry) => {
                    folders.insert(folder_of(entry.path()));
                }
                Ok(_) => {}
                Err(error) => self.unreadable.push(unlisted(error, root)),
            }
        }
        if folders.is_empty() && self.unreadable.len() == earlier_faults {
            self.unreadable.push(Fault::NoSource.at(root, None));
        }
        for folder in folders {
            let listing = self.listing(folder);
            listing.selected = listing.files.clone();
        }
    }

    fn add_named_file(&mut self, path: &Path) {
        let listing = self.listing(folder_of(path));
        let file = listing.folder.join(path.file_name().unwrap_or_default());
        listing.files.insert(file.clone());
        listing.selected.insert(file);
    }

    /// The listing of a folder, which is made on first use.
    fn listing(&mut self, folder: PathBuf) -> &mut Listing {
        // The current folder is the empty path, which the system does not take.
        let openable = Path::new(".").join(&folder);
        let real = fs::canonicalize(&openable).unwrap_or(folder.clone());
        self.listings.entry(real).or_insert_with(|| {
            let mut files: BTreeSet<PathBuf> = BTreeSet::new();
            for entry in WalkDir::new(&openable).min_depth(1).max_depth(1) {
                match entry {
                    Ok(entry) if is_source(&entry) => {
                        files.insert(folder.join(entry.file_name()));
                    }
                    Ok(_) => {}
                    Err(error) => self.unreadable.push(unlisted(error, &openable)),
                }
            }
            Listing {
                folder,
                files,
                selected: BTreeSet::new(),
            }
        })
    }
}

/// A file's folder, without a leading `./`.
fn folder_of(file: &Path) -> PathBuf {
    let folder = file.parent().unwrap_or(file);
    folder.strip_prefix(".").unwrap_or(folder).to_owned()
}

fn is_source(entry: &DirEntry) -> bool {
    !entry.file_type().is_dir() && FileKind::of(entry.path()).is_some()
}

fn is_skipped_folder(entry: &DirEntry) -> bool {
    let name = entry.file_name();
    entry.file_type().is_dir() && SKIPPED_FOLDERS.iter().any(|skipped| name == *skipped)
}

fn unlisted(error: walkdir::Error, root: &Path) -> Unreadable {
    let path = error.path().unwrap_or(root).to_owned();
    let cause = error.into_io_error().unwrap_or(io::ErrorKind::Other.into());
    Fault::Io(cause).at(&path, None)
}
