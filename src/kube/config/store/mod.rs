//! The kubeconfig files on disk: opening them under their locks, and saving changes.

mod disk;
mod encoding;
mod lock;

use std::collections::{BTreeMap, HashSet};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use serde_json::Value;

use self::encoding::Form;
use self::lock::Lock;
use crate::base::error::{Error, Kind, Result};
use crate::kube::yaml::{self, Document, Node, ParseError, Spellings};

/// Each list, and the key under which its items keep their settings.
const LISTS: [(&str, &str); 3] = [
    ("clusters", "cluster"),
    ("contexts", "context"),
    ("users", "user"),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
}

/// The files of a search path, in its order and each once. They stay locked while this lives.
pub struct KubeconfigSet {
    pub files: Vec<Kubeconfig>,
    /// By the file that each guards. One that could not be made matters only if that file changes.
    locks: BTreeMap<PathBuf, io::Result<Lock>>,
}

pub struct Kubeconfig {
    /// As the user named it.
    pub path: PathBuf,
    pub document: Document,
    /// Where its symlinks lead.
    target: PathBuf,
    /// `None` when there is no such file.
    bytes: Option<Vec<u8>>,
    form: Form,
}

/// A file's new contents, read back and checked.
pub struct Revision<'a> {
    pub file: &'a Kubeconfig,
    pub document: Document,
    bytes: Vec<u8>,
}

impl KubeconfigSet {
    pub fn open(paths: &[PathBuf], access: Access) -> Result<Self> {
        let targets: Vec<PathBuf> = paths.iter().map(|path| disk::target(path)).collect();
        // kubectl locks the name that it was given, which may be a symlink or the file behind it.
        let mut guarded: Vec<PathBuf> = paths
            .iter()
            .map(|path| disk::name(path))
            .chain(targets.clone())
            .collect();
        guarded.retain(|path| access == Access::Write && disk::is_replaceable(path));
        // One order for everyone, so that no two processes wait for each other.
        guarded.sort();
        guarded.dedup();
        let locks = guarded
            .into_iter()
            .map(|path| Lock::take(&path).map(|lock| (path, lock)))
            .collect::<Result<_>>()?;
        let mut seen = HashSet::new();
        let distinct = paths
            .iter()
            .zip(targets)
            .filter(|(_, target)| seen.insert(target.clone()));
        Ok(Self {
            files: distinct
                .map(|(path, target)| Kubeconfig::load(path, target))
                .collect::<Result<_>>()?,
            locks,
        })
    }

    /// Makes the folder of a file that is about to be created, so that its lock has somewhere to go.
    pub fn create_folder(path: &Path) -> Result<()> {
        let target = disk::target(path);
        target
            .parent()
            .map_or(Ok(()), crate::os::files::create_private_folder)
            .map_err(|error| unwritable(path, &error))
    }

    /// The file whose item of this name kubectl would use, by its place in [`Self::files`], and that item.
    pub fn find(&self, list: &str, name: &str) -> Option<(usize, Node<'_>)> {
        let mut files = self.files.iter().enumerate();
        files.find_map(|(index, file)| {
            Some((
                index,
                file.items(list)
                    .find(|item| item.text("name") == Some(name))?,
            ))
        })
    }

    pub fn save(&self, Revision { file, bytes, .. }: &Revision) -> Result<()> {
        match self.locks.get(&file.target) {
            Some(Ok(_)) => disk::replace(&file.target, file.bytes.as_deref(), bytes)
                .map_err(|error| unwritable(&file.path, &error)),
            Some(Err(error)) => Err(unwritable(&file.path, error)),
            None => Err(unwritable(
                &file.path,
                &io::Error::other("it is not a regular file"),
            )),
        }
    }

    /// What the files hold just now, for telling whether anyone else is writing to them.
    pub fn snapshot(paths: &[PathBuf]) -> Vec<Option<Vec<u8>>> {
        paths
            .iter()
            .map(|path| disk::is_replaceable(path).then(|| disk::read(path).ok().flatten())?)
            .collect()
    }
}

fn unwritable(path: &Path, error: &io::Error) -> Error {
    let remedy = match error.kind() {
        ErrorKind::Interrupted => "Run the command again",
        _ => {
            "Check that you may write to it and its folder, or name another file with --kubeconfig"
        }
    };
    Kind::Input.error(format!("cannot write {}: {error}", path.display()), remedy)
}

impl Kubeconfig {
    fn load(path: &Path, target: PathBuf) -> Result<Self> {
        let bytes = disk::read(path).map_err(|error| crate::os::files::unreadable(path, &error))?;
        Self::of(path, target, bytes)
    }

    pub(super) fn of(path: &Path, target: PathBuf, bytes: Option<Vec<u8>>) -> Result<Self> {
        let (form, text) = Form::decode(bytes.as_deref().unwrap_or_default());
        let document = Document::parse(text).and_then(check_shape).map_err(
            |ParseError { line, problem }| {
                Kind::Input.error(
                    format!("{}, line {line}: {problem}", path.display()),
                    "Correct the file",
                )
            },
        )?;
        Ok(Self {
            path: path.to_owned(),
            document,
            target,
            bytes,
            form,
        })
    }

    pub fn exists(&self) -> bool {
        self.bytes.is_some()
    }

    pub fn items(&self, list: &str) -> impl Iterator<Item = Node<'_>> + use<'_> {
        self.document
            .root()
            .get(list)
            .into_iter()
            .flat_map(Node::items)
    }

    /// The least change that makes the file hold `wanted`, or `None` when it already does. Spellings that no longer
    /// fit the text around them are given up.
    pub fn revise(&self, wanted: &Value, spellings: &Spellings) -> Result<Option<Revision<'_>>> {
        let refusal = |why: &str, remedy: &str| {
            Kind::Input.error(
                format!("cannot change {} safely: {why}", self.path.display()),
                remedy,
            )
        };
        let document = yaml::rewrite(&self.document, wanted, spellings)
            .or_else(|| yaml::rewrite(&self.document, wanted, &Spellings::new()))
            .ok_or_else(|| {
                let remedy = "Have kubectl rewrite it, as `kubectl config view --raw` prints it, and try again";
                refusal("its YAML is laid out in a way that ekstoken cannot edit", remedy)
            })?;
        if document.text() == self.document.text() {
            return Ok(None);
        }
        let is_faithful = self.form.encode(self.document.text()).as_deref()
            == Some(self.bytes.as_deref().unwrap_or_default());
        let bytes = (self.form.encode(document.text()).filter(|_| is_faithful))
            .ok_or_else(|| refusal("its encoding would lose characters", "Save it as UTF-8"))?;
        Ok(Some(Revision {
            file: self,
            document,
            bytes,
        }))
    }
}

fn check_shape(document: Document) -> std::result::Result<Document, ParseError> {
    let expect = |node: Option<Node>, holds: fn(Node) -> bool, problem: &'static str| {
        node.filter(|node| !node.is_null() && !holds(*node))
            .map_or(Ok(()), |node| Err(node.flaw(problem)))
    };
    let root = document.root();
    expect(
        Some(root),
        |node| node.is_map(),
        "a kubeconfig is a map with clusters, contexts and users",
    )?;
    let is_config = |kind: Node| {
        kind.scalar()
            .is_some_and(|kind| kind == "Config" || kind == "")
    };
    expect(
        root.get("kind"),
        is_config,
        "the kind of a kubeconfig is Config",
    )?;
    for (list, key) in LISTS {
        expect(
            root.get(list),
            |node| node.is_list(),
            "clusters, contexts and users are lists",
        )?;
        for item in root.get(list).into_iter().flat_map(Node::items) {
            for map in [
                Some(item),
                item.get(key),
                item.get(key).and_then(|user| user.get("exec")),
            ] {
                expect(
                    map,
                    |node| node.is_map(),
                    "a map of settings is expected here",
                )?;
            }
        }
    }
    Ok(document)
}
