//! The kubeconfig files on disk: opening them under their locks, and saving changes.

mod file;
mod lock;
mod shape;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::os::files;
use ekstoken_edit::user_file;
use ekstoken_entry::ExecEntry;
use ekstoken_yaml::{Node, NodeId};

use self::lock::{KubeconfigLock, LockError};
use crate::context::LISTS;

pub use self::file::{Kubeconfig, Revision, read_document};
pub use self::shape::decode_data;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// No lock is taken, and nothing can be saved.
    Read,
    Write,
}

/// The lock of each path, or why it could not be created. That matters only if the file changes.
type Locks = BTreeMap<PathBuf, io::Result<KubeconfigLock>>;

/// The files of a search path. If they were opened for writing, they are locked while this lives.
pub struct KubeconfigSet {
    /// In the order of the search path, and each only once.
    pub files: Vec<Kubeconfig>,
    /// The file and the node of each item that kubectl would use, by its list and its name.
    items: HashMap<&'static str, HashMap<String, (usize, NodeId)>>,
    locks: Locks,
}

impl KubeconfigSet {
    pub fn open(paths: &[PathBuf], access: Access) -> Result<Self> {
        let locks = match access {
            Access::Read => Locks::new(),
            Access::Write => lock_all(paths)?,
        };
        let mut files = Vec::new();
        let mut seen = HashSet::new();
        for path in paths {
            let target = user_file::follow_links(path);
            if seen.insert(target.clone()) {
                files.push(Kubeconfig::load(path, target)?);
            }
        }
        let items = LISTS.map(|(list, _)| (list, index(&files, list))).into();
        Ok(Self {
            files,
            items,
            locks,
        })
    }

    /// Creates the folder of a file that may not exist yet, so that its lock has somewhere to go.
    pub fn create_folder(path: &Path) -> Result<()> {
        let target = user_file::follow_links(path);
        let Some(folder) = target.parent() else {
            return Ok(());
        };
        files::create_private_folder(folder).map_err(|error| unwritable(path, &error))
    }

    /// The item of this name that kubectl would use, with the index of its file in [`Self::files`].
    pub fn find(&self, list: &str, name: &str) -> Option<(usize, Node<'_>)> {
        let &(file, id) = self.items.get(list)?.get(name)?;
        Some((file, self.files[file].document.node(id)))
    }

    /// The item of this name in one file, even if an earlier file hides it.
    pub fn item_in(&self, file: usize, list: &str, name: &str) -> Option<Node<'_>> {
        match self.find(list, name)? {
            (first, item) if first == file => Some(item),
            _ => self.files[file]
                .items(list)
                .find(|item| item.get_str("name") == Some(name)),
        }
    }

    /// A user's exec entry, with the path of its file.
    pub fn exec_entry(&self, user: &str) -> Option<(&Path, ExecEntry)> {
        let (file, item) = self.find("users", user)?;
        let exec = item.get("user")?.get("exec")?.value();
        Some((&self.files[file].path, serde_json::from_value(exec).ok()?))
    }

    /// "A or B", for messages.
    pub fn list_paths(&self) -> String {
        let paths = self
            .files
            .iter()
            .map(|file| file.path.display().to_string());
        paths.collect::<Vec<String>>().join(" or ")
    }

    /// Whether one of the files is the one at `path`, by whatever name.
    pub fn includes(&self, path: &Path) -> bool {
        let target = user_file::follow_links(path);
        self.files.iter().any(|file| file.target == target)
    }

    /// Saves the revisions. Every draft is written before any file is replaced, so that a file
    /// that cannot be written leaves them all as they were.
    pub fn save<'a>(&self, revisions: impl IntoIterator<Item = &'a Revision<'a>>) -> Result<()> {
        let mut changes = Vec::new();
        for revision in revisions {
            changes.push((revision, revision.file.to_bytes()));
        }
        let mut drafts = Vec::new();
        for (revision, old) in &changes {
            drafts.push((&revision.file.path, self.prepare(revision, old.as_deref())?));
        }
        let mut saved: Vec<String> = Vec::new();
        for (path, draft) in drafts {
            if let Err(error) = draft.commit() {
                let mut error = unwritable(path, &error);
                if !saved.is_empty() {
                    error.cause += &format!(", after writing {}", saved.join(" and "));
                }
                return Err(error);
            }
            saved.push(path.display().to_string());
        }
        Ok(())
    }

    fn prepare<'a>(
        &self,
        revision: &Revision<'a>,
        old: Option<&'a [u8]>,
    ) -> Result<user_file::Draft<'a>> {
        let file = revision.file;
        let Some(lock) = self.locks.get(&file.target) else {
            let error = io::Error::other("it is not a regular file");
            return Err(unwritable(&file.path, &error));
        };
        if let Err(error) = lock {
            return Err(unwritable(&file.path, error));
        }
        user_file::prepare(&file.target, old, &revision.to_bytes())
            .map_err(|error| unwritable(&file.path, &error))
    }

    /// What each file holds at this moment, for telling whether another program is writing to it.
    pub fn snapshot(paths: &[PathBuf]) -> Vec<Option<Vec<u8>>> {
        let mut contents = Vec::new();
        for path in paths {
            if user_file::is_replaceable(path) {
                contents.push(user_file::read(path).unwrap_or_default());
            } else {
                contents.push(None);
            }
        }
        contents
    }
}

fn index(files: &[Kubeconfig], list: &str) -> HashMap<String, (usize, NodeId)> {
    let mut items = HashMap::new();
    for (position, file) in files.iter().enumerate() {
        for item in file.items(list) {
            if let Some(name) = item.get_str("name") {
                items.entry(name.to_owned()).or_insert((position, item.id));
            }
        }
    }
    items
}

fn lock_all(paths: &[PathBuf]) -> Result<Locks> {
    // kubectl locks the name that it was given, which may be a symlink or the file behind it.
    // The set is sorted, so every process locks in one order and no two wait for each other.
    let mut names = BTreeSet::new();
    for path in paths {
        names.insert(user_file::canonical_name(path));
        names.insert(user_file::follow_links(path));
    }
    names.retain(|name| user_file::is_replaceable(name));

    let mut locks = Locks::new();
    for name in names {
        let lock = match KubeconfigLock::take(&name) {
            Ok(lock) => Ok(lock),
            Err(LockError::CannotCreate(error)) => Err(error),
            Err(LockError::Taken { lock_path }) => {
                return Err(Kind::Input.error(
                    format!("{} is locked by another program", name.display()),
                    format!("If none is writing to it, remove {}", lock_path.display()),
                ));
            }
        };
        locks.insert(name, lock);
    }
    Ok(locks)
}

fn unwritable(path: &Path, error: &io::Error) -> Error {
    let remedy = if error.kind() == ErrorKind::Interrupted {
        "Run the command again"
    } else {
        "Check that you may write to it and its folder, or name another file with --kubeconfig"
    };
    Kind::Input.error(format!("cannot write {}: {error}", path.display()), remedy)
}
