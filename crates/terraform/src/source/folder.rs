//! The parsed files of one folder.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use ekstoken_base::os::files::{self, MIB};

use super::companions::references_in_tests;
use super::error::{Fault, Unreadable};
use super::file::{AUTH_TYPE, AuthReference, ParsedFile, decode};
use super::gap::Gap;
use super::module::Tool;
use super::selection::{Listing, Selection, folder_of};
use super::terragrunt::{self, Unit, UnitSettings};
use crate::hcl::Dialect;

/// The size of all the source files in one folder, which are in memory together.
pub const MAX_FOLDER: u64 = 16 * MIB;

/// Source without any of these has nothing to do with a cluster. UTF-16 has the last.
const CLUSTER_WORDS: [&str; 7] = [
    "kube",
    "helm",
    "eks_cluster_auth",
    "get-token",
    "ekstoken",
    "authenticator",
    "\0",
];

/// The source of one module, from a folder on disk or from a saved plan.
#[derive(Clone, Default)]
pub struct Folder {
    /// With those that Terragrunt generates there.
    pub files: Vec<Rc<ParsedFile>>,
    pub unreadable: Vec<Unreadable>,
    pub gaps: Vec<Gap>,
    pub test_references: Vec<AuthReference>,
    pub unit: UnitSettings,
    /// How many of the selected files hold or generate Terraform source.
    pub source_files: usize,
    pub names_cluster: bool,
    /// Whether its files were passed over, because they have nothing to do with a cluster.
    pub is_skipped: bool,
}

/// Which folders are worth parsing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Interest {
    Any,
    OnlyClusters,
}

impl Folder {
    pub fn read(listing: &Listing, selection: &Selection, interest: Interest) -> Self {
        let mut folder = Self::default();
        let mut unit = Unit::new(&listing.folder, selection);
        let mut unparsed: Vec<(PathBuf, Vec<u8>)> = Vec::new();
        let mut room = MAX_FOLDER;
        for path in &listing.files {
            let bytes = match read_source(path, &mut room) {
                Ok(bytes) => bytes,
                Err(unreadable) => {
                    folder.unreadable.push(unreadable);
                    continue;
                }
            };
            let is_terragrunt = Dialect::of(path) == Some(Dialect::Terragrunt);
            let is_source = !is_terragrunt || terragrunt::may_give_source(path, &bytes);
            folder.source_files += usize::from(is_source && listing.selected.contains(path));
            if !is_terragrunt {
                unparsed.push((path.clone(), bytes));
            } else if is_source || holds(&bytes, "\0") {
                unit.add(path, bytes);
            }
        }
        let generated = unit.generate();
        folder.unit = generated.settings;
        folder.names_cluster =
            generated.names_cluster || unparsed.iter().any(|it| names_cluster(&it.1));
        folder.is_skipped = !folder.names_cluster && interest == Interest::OnlyClusters;
        // What a unit brings in unread may be about a cluster, whatever its own words are.
        if !folder.is_skipped || listing.files.iter().any(|it| terragrunt::is_unit(it)) {
            folder.gaps = generated.gaps;
            folder.unreadable.extend(generated.unreadable);
        }
        if folder.is_skipped {
            return folder;
        }

        for (path, bytes) in unparsed {
            folder.add(&path, bytes);
        }
        // What Terragrunt wrote at its last run gives way to what it would write now.
        let generated_names = &folder.unit.generated_names;
        folder
            .files
            .retain(|file| !generated_names.contains(&file.name) || !file.source.is_generated());
        folder
            .files
            .extend(generated.files.into_iter().map(Rc::new));
        let mut blocks = folder.files.iter().flat_map(|file| &file.blocks);
        if blocks.any(|block| block.label(0) == AUTH_TYPE) {
            folder.test_references = references_in_tests(&listing.folder);
        }
        folder
    }

    /// What Terragrunt runs for this unit: its module, with the unit's own files and then its
    /// generated ones laid over it.
    pub fn laid_over(&self, module: &Self) -> Self {
        let has_file = |folder: &Self, name: &str| folder.files.iter().any(|it| it.name == name);
        let gives_way =
            |name: &str| self.unit.skipped_names.contains(name) && has_file(module, name);
        let of_unit = self.files.iter().filter(|file| !gives_way(&file.name));
        let of_module = module.files.iter().filter(|file| {
            let is_replaced = has_file(self, &file.name) && !gives_way(&file.name);
            !is_replaced && !module.unit.generated_names.contains(&file.name)
        });
        Self {
            files: of_module.chain(of_unit).cloned().collect(),
            unreadable: [&self.unreadable[..], &module.unreadable].concat(),
            gaps: [&self.gaps[..], &module.gaps].concat(),
            test_references: module.test_references.clone(),
            unit: self.unit.clone(),
            source_files: self.source_files,
            names_cluster: self.names_cluster || module.names_cluster,
            is_skipped: false,
        }
    }

    /// Parses one more file, unless its name is not that of a source file.
    pub fn add(&mut self, path: &Path, bytes: Vec<u8>) {
        let Some(dialect) = Dialect::of(path) else {
            return;
        };
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let source = decode(path, dialect, bytes);
        match source.and_then(|source| ParsedFile::parse(&source, &name, &source.text)) {
            Ok(mut file) => {
                self.gaps.append(&mut file.gaps);
                self.files.push(Rc::new(file));
            }
            Err(unreadable) => self.unreadable.push(unreadable),
        }
    }

    /// How many parts of a file could not be read, if it held this text.
    pub fn faults_in(path: &Path, text: &str) -> usize {
        let mut folder = Self::default();
        if Dialect::of(path) != Some(Dialect::Terragrunt) {
            folder.add(path, text.into());
            return folder.unreadable.len();
        }
        let (parent, selection) = (folder_of(path), Selection::default());
        let mut unit = Unit::new(&parent, &selection);
        unit.add(path, text.into());
        let generated = unit.generate();
        generated.unreadable.len() + generated.gaps.len()
    }

    pub fn is_read_whole(&self) -> bool {
        self.unreadable.is_empty() && self.gaps.is_empty()
    }

    /// Terraform, and each other tool that has files of its own here.
    pub fn tools(&self) -> BTreeSet<Tool> {
        let owners = self.files.iter().map(|file| Tool::owner_of(file));
        owners.chain([Tool::Terraform]).collect()
    }
}

pub fn names_cluster(bytes: &[u8]) -> bool {
    CLUSTER_WORDS.iter().any(|word| holds(bytes, word))
}

pub fn holds(bytes: &[u8], word: &str) -> bool {
    memchr::memmem::find(bytes, word.as_bytes()).is_some()
}

/// Reads a file, and takes its size from the `room` that its folder has left.
pub fn read_source(path: &Path, room: &mut u64) -> Result<Vec<u8>, Unreadable> {
    let unreadable = |error: io::Error| Fault::Io(error.to_string()).at(path, None);
    let metadata = path.metadata().map_err(unreadable)?;
    // Opening a pipe would block.
    if !metadata.is_file() {
        return Err(unreadable(io::Error::other("it is not a regular file")));
    }
    let Some(left) = room.checked_sub(metadata.len()) else {
        let limit = format!("more than {} MiB of source in its folder", MAX_FOLDER / MIB);
        return Err(Fault::OverLimit(limit).at(path, None));
    };
    *room = left;
    files::read(path, MAX_FOLDER).map_err(unreadable)
}
