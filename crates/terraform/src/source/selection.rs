//! The source files under some paths.

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::io;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use ekstoken_base::os::env::working_folder;
use walkdir::{DirEntry, WalkDir};
use wildmatch::WildMatch;

use super::error::{Fault, Unreadable};
use super::folder::{MAX_FOLDER, read_source};
use crate::hcl::Dialect;

/// These hold copies of other people's modules, or no source at all.
const SKIPPED_FOLDERS: [&str; 4] = [
    ".git",
    ".terraform",
    ".terragrunt-cache",
    ".terragrunt-stack",
];

/// The value of `--exclude`: a glob for any run of the names in a path.
#[derive(Clone)]
pub struct Exclusion(WildMatch);

impl FromStr for Exclusion {
    type Err = Infallible;

    fn from_str(glob: &str) -> Result<Self, Infallible> {
        let glob = glob.replace('\\', "/").replace("/**/", "/*");
        let glob = glob.trim_start_matches("./").trim_start_matches("**/");
        let glob = glob.trim_end_matches("/**").trim_matches('/');
        Ok(Self(WildMatch::new(&format!("*/{glob}/*"))))
    }
}

impl Exclusion {
    pub fn any_covers(exclusions: &[Self], path: &Path) -> bool {
        let with_slashes = || format!("/{}/", path.display()).replace('\\', "/");
        exclusions
            .iter()
            .any(|glob| glob.0.matches(&with_slashes()))
    }
}

/// The source files of one folder, not yet read.
pub struct Listing {
    pub folder: PathBuf,
    /// All of them, since one file's providers use the locals of another.
    pub files: BTreeSet<PathBuf>,
    /// Those that were asked for.
    pub selected: BTreeSet<PathBuf>,
}

impl Listing {
    /// Whether any of its files has one of these names in a path.
    pub fn mentions_any(&self, names: &BTreeSet<&str>) -> bool {
        let mut room = MAX_FOLDER;
        let mut contents = self
            .files
            .iter()
            .filter_map(|path| read_source(path, &mut room).ok());
        contents.any(|bytes| {
            let text = String::from_utf8_lossy(&bytes);
            let mut after_slashes = text.split('/').skip(1);
            after_slashes.any(|rest| {
                rest.split('"')
                    .next()
                    .is_some_and(|name| names.contains(name))
            })
        })
    }

    /// Lists a folder, and selects nothing in it.
    pub fn of(folder: &Path) -> Result<Self, Unreadable> {
        let mut files: BTreeSet<PathBuf> = BTreeSet::new();
        for entry in WalkDir::new(openable(folder)).min_depth(1).max_depth(1) {
            let entry = entry.map_err(|error| unlisted(error, folder))?;
            if is_source(&entry) {
                files.insert(folder.join(entry.file_name()));
            }
        }
        Ok(Self {
            folder: folder.to_owned(),
            files,
            selected: BTreeSet::new(),
        })
    }
}

#[derive(Default)]
pub struct Selection {
    /// By the folder's real path, so that a folder that is named twice is read once.
    pub(crate) listings: BTreeMap<PathBuf, Listing>,
    /// What could not be listed, and each path with no source under it.
    pub(crate) unreadable: Vec<Unreadable>,
    /// The files and folders that were passed over.
    pub excluded: BTreeSet<PathBuf>,
    exclusions: Vec<Exclusion>,
}

impl Selection {
    /// Links to files are followed, and links to folders only when they are named.
    pub fn of(paths: &[PathBuf], exclusions: &[Exclusion]) -> Self {
        let mut selection = Self {
            exclusions: exclusions.to_vec(),
            ..Self::default()
        };
        for path in paths {
            let files = match path.metadata() {
                Err(error) => Err(Fault::Io(error.to_string())),
                Ok(metadata) if metadata.is_file() && Dialect::of(path).is_none() => {
                    Err(Fault::NotSource)
                }
                Ok(_) => selection.files_under(path),
            };
            match files {
                Ok(files) => selection.select(&files),
                Err(fault) => selection.unreadable.push(fault.at(path, None)),
            }
        }
        selection
    }

    /// Also lists the Terragrunt units in the repository of each selected folder, since any of them
    /// may include a selected file.
    pub(crate) fn add_terragrunt_units(&mut self) {
        let mut roots: BTreeSet<PathBuf> = BTreeSet::new();
        for folder in self.listings.keys() {
            if !folder.ancestors().any(|above| roots.contains(above)) {
                let repository = folder.ancestors().find(|above| above.join(".git").exists());
                roots.insert(repository.unwrap_or(folder).to_owned());
            }
        }
        for root in roots {
            for file in Self::default().files_under(&root).unwrap_or_default() {
                if Dialect::of(&file) == Some(Dialect::Terragrunt) {
                    self.listing(&self.name_of_folder(&folder_of(&file)));
                }
            }
        }
    }

    /// Whether a file was asked for, by its name or a folder's. Only such a file may be changed.
    pub(crate) fn is_selected(&self, file: &Path) -> bool {
        let listing = self.listings.get(&real_folder(&folder_of(file)));
        listing.is_some_and(|it| {
            it.selected
                .contains(&it.folder.join(file.file_name().unwrap_or_default()))
        })
    }

    /// Whether to report on a file that the module of a listing loads. One in another folder counts
    /// if the whole listing was asked for.
    pub(crate) fn is_reported(&self, file: &Path, listing: &Listing) -> bool {
        if listing.files.contains(file) {
            return listing.selected.contains(file);
        }
        let is_excluded = |file: &Path| Exclusion::any_covers(&self.exclusions, file);
        let is_whole = listing
            .files
            .iter()
            .all(|it| listing.selected.contains(it) || is_excluded(it));
        self.is_selected(file) || (is_whole && !listing.selected.is_empty() && !is_excluded(file))
    }

    /// What reports call a folder that some source leads to.
    pub(crate) fn name_of_folder(&self, folder: &Path) -> PathBuf {
        let real = real_folder(folder);
        if let Some(listing) = self.listings.get(&real) {
            return listing.folder.clone();
        }
        let working_folder = working_folder()
            .map(|folder| real_folder(&folder))
            .unwrap_or_default();
        relative_path(&working_folder, &real)
    }

    fn files_under(&mut self, root: &Path) -> Result<Vec<PathBuf>, Fault> {
        let mut files: Vec<PathBuf> = Vec::new();
        let mut is_empty = true;
        let mut walk = WalkDir::new(root).into_iter();
        while let Some(entry) = walk.next() {
            match entry {
                Err(error) => self.unreadable.push(unlisted(error, root)),
                Ok(entry) if entry.depth() > 0 && is_skipped_folder(&entry) => {
                    walk.skip_current_dir();
                    continue;
                }
                Ok(entry) if !entry.file_type().is_dir() && !is_source(&entry) => continue,
                Ok(entry) if Exclusion::any_covers(&self.exclusions, entry.path()) => {
                    if entry.file_type().is_dir() {
                        walk.skip_current_dir();
                    }
                    self.excluded.insert(entry.into_path());
                }
                Ok(entry) if entry.file_type().is_dir() => continue,
                Ok(entry) => files.push(entry.into_path()),
            }
            is_empty = false;
        }
        if is_empty {
            return Err(Fault::NoSource);
        }
        Ok(files)
    }

    fn select(&mut self, files: &[PathBuf]) {
        for neighbours in files.chunk_by(|one, other| one.parent() == other.parent()) {
            let Some(listing) = self.listing(&folder_of(&neighbours[0])) else {
                continue;
            };
            for name in neighbours.iter().filter_map(|file| file.file_name()) {
                listing.selected.insert(listing.folder.join(name));
            }
        }
    }

    /// The listing of a folder, which is made on first use.
    fn listing(&mut self, folder: &Path) -> Option<&mut Listing> {
        let real = real_folder(folder);
        if !self.listings.contains_key(&real) {
            match Listing::of(folder) {
                Ok(listing) => drop(self.listings.insert(real.clone(), listing)),
                Err(unreadable) => self.unreadable.push(unreadable),
            }
        }
        self.listings.get_mut(&real)
    }
}

/// The current folder is the empty path, which the system does not take.
pub fn openable(folder: &Path) -> PathBuf {
    Path::new(".").join(folder)
}

pub fn real_folder(folder: &Path) -> PathBuf {
    openable(folder)
        .canonicalize()
        .unwrap_or_else(|_| folder.to_owned())
}

/// The way from one real folder to another. It is absolute if they share only the root.
pub fn relative_path(from: &Path, to: &Path) -> PathBuf {
    for (steps_up, above) in from.ancestors().enumerate() {
        if let (Ok(below), Some(_)) = (to.strip_prefix(above), above.parent()) {
            return Path::new(&"../".repeat(steps_up))
                .join(below)
                .components()
                .collect();
        }
    }
    to.to_owned()
}

/// A file's folder, without a leading `./`.
pub fn folder_of(file: &Path) -> PathBuf {
    let folder = file.parent().unwrap_or(file);
    folder.strip_prefix(".").unwrap_or(folder).to_owned()
}

fn is_source(entry: &DirEntry) -> bool {
    !entry.file_type().is_dir() && Dialect::of(entry.path()).is_some()
}

fn is_skipped_folder(entry: &DirEntry) -> bool {
    let name = entry.file_name();
    entry.file_type().is_dir() && SKIPPED_FOLDERS.iter().any(|skipped| name == *skipped)
}

fn unlisted(error: walkdir::Error, root: &Path) -> Unreadable {
    let path = error.path().unwrap_or(root).to_owned();
    let cause = error.into_io_error().unwrap_or(io::ErrorKind::Other.into());
    Fault::Io(cause.to_string()).at(&path, None)
}
