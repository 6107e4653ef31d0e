//! Loading a root module with the local modules that it calls. Each folder is parsed once, however
//! many roots lead to it.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::analysis::Configuration;
use crate::hcl::Block;
use crate::source::{
    Folder, Gap, GapKind, Interest, Listing, Module, Selection, Tool, real_folder,
};

/// How many calls of local modules are followed from one root.
const MAX_CALLS: usize = 1_000;

/// The folders that have been read, by their real paths.
pub struct Loader<'a> {
    selection: &'a Selection,
    folders: RefCell<BTreeMap<PathBuf, Rc<Folder>>>,
    children: RefCell<BTreeMap<(PathBuf, Tool), Rc<Module>>>,
}

/// A root module with the local modules below it.
#[derive(Default)]
pub struct ModuleTree {
    pub configuration: Configuration,
    /// The folders of those modules, by their real paths.
    pub called: BTreeMap<PathBuf, Rc<Folder>>,
    pub unread_calls: Vec<Gap>,
}

impl<'a> Loader<'a> {
    pub fn new(selection: &'a Selection) -> Self {
        Self {
            selection,
            folders: RefCell::default(),
            children: RefCell::default(),
        }
    }

    /// What runs in a folder. In a Terragrunt unit, that includes its local `source`.
    pub fn root(&self, real: &Path, interest: Interest) -> Option<Rc<Folder>> {
        let unit = self.folder(real, interest)?;
        let Some(source) = &unit.unit.module else {
            return Some(unit);
        };
        if unit.is_skipped && self.folder(source, interest)?.is_skipped {
            return Some(unit);
        }
        let module = self.folder(source, Interest::Any)?;
        Some(Rc::new(
            self.folder(real, Interest::Any)?.laid_over(&module),
        ))
    }

    /// The tree of `root`, which is what `tool` makes of `folder`, the root at `real`.
    pub fn tree(&self, real: &Path, folder: &Folder, root: Rc<Module>, tool: Tool) -> ModuleTree {
        let child_tool = if tool == Tool::OpenTofu {
            tool
        } else {
            Tool::Terraform
        };
        let start = folder.unit.module.clone().unwrap_or(real.to_owned());
        let mut tree = ModuleTree::default();
        let mut pending = VecDeque::from([(String::new(), vec![start], root)]);
        while let Some((key, lineage, module)) = pending.pop_front() {
            for (name, call) in &module.calls {
                let Some(real) =
                    called_folder(&lineage[0], call).filter(|it| !lineage.contains(it))
                else {
                    continue;
                };
                if tree.configuration.modules.len() + pending.len() >= MAX_CALLS {
                    tree.unread_calls.push(GapKind::Call.at(&call.place));
                } else if let Some(folder) = self.folder(&real, Interest::Any) {
                    let key = format!("{key}.{name}").trim_start_matches('.').to_owned();
                    let child = self.child(&real, &folder, child_tool);
                    tree.called.insert(real.clone(), folder);
                    pending.push_back((key, [&[real], lineage.as_slice()].concat(), child));
                }
            }
            tree.configuration.modules.insert(key, module);
        }
        tree
    }

    /// Each listed folder that calls one of `targets`, with that target. A folder that has nothing
    /// to do with a cluster is parsed only if it has a target's name in it.
    pub fn callers(&self, targets: &BTreeSet<&Path>) -> Vec<(&'a Path, PathBuf)> {
        let names: BTreeSet<&str> = targets
            .iter()
            .filter_map(|it| it.file_name()?.to_str())
            .collect();
        let mut callers: Vec<(&Path, PathBuf)> = Vec::new();
        for (real, listing) in &self.selection.listings {
            if names.is_empty() || !listing.mentions_any(&names) {
                continue;
            }
            let Some(folder) = self.folder(real, Interest::Any) else {
                continue;
            };
            let module = self.child(real, &folder, Tool::Terraform);
            let called = module
                .calls
                .values()
                .filter_map(|call| called_folder(real, call));
            let wanted = called.filter(|it| targets.contains(it.as_path()));
            callers.extend(wanted.map(|target| (real.as_path(), target)));
        }
        callers
    }

    fn child(&self, real: &Path, folder: &Folder, tool: Tool) -> Rc<Module> {
        let mut children = self.children.borrow_mut();
        let child = children.entry((real.to_owned(), tool));
        Rc::clone(child.or_insert_with(|| Rc::new(Module::new(folder, tool))))
    }

    fn folder(&self, real: &Path, interest: Interest) -> Option<Rc<Folder>> {
        let mut folders = self.folders.borrow_mut();
        if let Some(folder) = folders.get(real)
            && (!folder.is_skipped || interest == Interest::OnlyClusters)
        {
            return Some(Rc::clone(folder));
        }
        let folder = match self.selection.listings.get(real) {
            Some(listing) => Folder::read(listing, self.selection, interest),
            None => {
                let listing = Listing::of(&self.selection.name_of_folder(real)).ok()?;
                Folder::read(&listing, self.selection, interest)
            }
        };
        let folder = Rc::new(folder);
        folders.insert(real.to_owned(), Rc::clone(&folder));
        Some(folder)
    }
}

/// The real folder of a call's module, if that is local.
fn called_folder(caller: &Path, call: &Block) -> Option<PathBuf> {
    let source = call.literal("source")?;
    let is_local = source.starts_with("./") || source.starts_with("../") || source == "..";
    is_local.then(|| real_folder(&caller.join(source)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn roots_share_one_parse_of_a_module() {
        let home = tempfile::tempdir().unwrap();
        let call = "module \"helm\" { source = \"../shared\" }";
        for (folder, text) in [("a", call), ("b", call), ("shared", "")] {
            std::fs::create_dir(home.path().join(folder)).unwrap();
            std::fs::write(home.path().join(folder).join("main.tf"), text).unwrap();
        }
        let selection = Selection::of(&[home.path().to_owned()], &[]);
        let loader = Loader::new(&selection);
        let [one, other] = ["a", "b"].map(|name| {
            let real = real_folder(&home.path().join(name));
            let folder = loader.root(&real, Interest::OnlyClusters).unwrap();
            let root = Rc::new(Module::new(&folder, Tool::Terraform));
            let tree = loader.tree(&real, &folder, root, Tool::Terraform);
            Rc::clone(&tree.configuration.modules["helm"])
        });
        assert!(Rc::ptr_eq(&one, &other));
    }
}
