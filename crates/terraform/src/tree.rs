//! Loading the local modules that a root module calls.

use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::analysis::Configuration;
use crate::source::{Folder, Interest, Listing, Module, Selection, Tool, real_folder};

/// How many calls of local modules are followed from one root.
const MAX_CALLS: usize = 1_000;

/// The folders that have been read for one root module.
pub struct ModuleTree<'a> {
    selection: &'a Selection,
    /// By their real paths.
    pub folders: BTreeMap<PathBuf, Rc<Folder>>,
}

impl<'a> ModuleTree<'a> {
    pub fn new(selection: &'a Selection) -> Self {
        Self {
            selection,
            folders: BTreeMap::new(),
        }
    }

    /// The module `root`, which is in the folder `real`, with the local modules below it.
    pub fn configuration(&mut self, real: &Path, root: Rc<Module>, tool: Tool) -> Configuration {
        let child_tool = if tool == Tool::OpenTofu {
            tool
        } else {
            Tool::Terraform
        };
        let mut configuration = Configuration::default();
        let mut children: BTreeMap<PathBuf, Rc<Module>> = BTreeMap::new();
        let mut pending = VecDeque::from([(String::new(), vec![real.to_owned()], root)]);
        while let Some((key, lineage, module)) = pending.pop_front() {
            for (name, call) in &module.calls {
                let source = call.literal("source").unwrap_or_default();
                let folder = real_folder(&lineage[0].join(source));
                let is_local =
                    source.starts_with("./") || source.starts_with("../") || source == "..";
                if is_local
                    && !lineage.contains(&folder)
                    && configuration.modules.len() + pending.len() < MAX_CALLS
                    && let Some(files) = self.folder(&folder)
                {
                    let child = children
                        .entry(folder.clone())
                        .or_insert_with(|| Rc::new(Module::new(&files, child_tool)));
                    let key = format!("{key}.{name}").trim_start_matches('.').to_owned();
                    pending.push_back((
                        key,
                        [&[folder], lineage.as_slice()].concat(),
                        Rc::clone(child),
                    ));
                }
            }
            configuration.modules.insert(key, module);
        }
        configuration
    }

    fn folder(&mut self, real: &Path) -> Option<Rc<Folder>> {
        if !self.folders.contains_key(real) {
            let listing = Listing::of(&self.selection.name_of_folder(real)).ok()?;
            let folder = Folder::read(&listing, self.selection, Interest::Any);
            self.folders.insert(real.to_owned(), Rc::new(folder));
        }
        self.folders.get(real).cloned()
    }
}
