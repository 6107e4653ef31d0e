//! The folders in which Terraform runs, and which of them have a say in a file's conversion.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::hcl::{Dialect, SourceFile};
use crate::source::{
    Folder, GapKind, Interest, Listing, Module, ProviderKind, Selection, Tool, folder_of, is_unit,
    real_folder,
};
use crate::tree::Loader;

pub struct Root<'a> {
    pub real: &'a Path,
    pub listing: &'a Listing,
    /// Without the files that other folders include, which are judged as those load them.
    pub folder: Folder,
    /// Whether it is a module that gets its AWS provider from the units that run it.
    pub is_only_for_units: bool,
    doubts: Rc<Doubts>,
}

/// What the units that could not be followed may use.
#[derive(Default)]
struct Doubts {
    /// The real folders of the units that include a file which was not found.
    lacking_includes: Vec<PathBuf>,
    /// The last name in each `source` that was not read.
    module_names: BTreeSet<String>,
}

pub fn roots<'a>(selection: &'a Selection, loader: &Loader<'a>) -> Vec<Root<'a>> {
    let read = |(real, listing): (&'a PathBuf, &'a Listing)| {
        Some((
            real.as_path(),
            listing,
            loader.root(real, Interest::OnlyClusters)?,
        ))
    };
    let all: Vec<(&Path, &Listing, Rc<Folder>)> =
        selection.listings.iter().filter_map(read).collect();

    let mut doubts = Doubts::default();
    let mut included: BTreeSet<&PathBuf> = BTreeSet::new();
    let mut modules: BTreeSet<&Path> = BTreeSet::new();
    for (real, listing, folder) in &all {
        doubts.add(real, folder);
        included.extend(folder.unit.included.difference(&listing.files));
        modules.extend(folder.unit.module.as_deref());
    }
    // A module that Terraform source calls too gets that caller's AWS provider.
    for (_, called) in loader.callers(&modules.clone()) {
        modules.remove(called.as_path());
    }

    let doubts = Rc::new(doubts);
    let root = |(real, listing, folder): &(&'a Path, &'a Listing, Rc<Folder>)| {
        let mut folder = Folder::clone(folder);
        let is_foreign = |path: &PathBuf| included.contains(path) && listing.files.contains(path);
        folder.files.retain(|file| !is_foreign(&file.source.path));
        folder.gaps.retain(|gap| !is_foreign(&gap.place.file.path));
        Root {
            real,
            listing,
            is_only_for_units: modules.contains(real) && !can_run_alone(&folder),
            folder,
            doubts: Rc::clone(&doubts),
        }
    };
    all.iter().map(root).collect()
}

/// Whether a module says enough of its own AWS provider or backend to be run without Terragrunt.
fn can_run_alone(folder: &Folder) -> bool {
    let module = Module::new(folder, Tool::Terraform);
    let mut providers = module.providers.iter();
    providers.any(|it| it.kind == ProviderKind::Aws && !it.is_empty())
        || module
            .backend
            .is_some_and(|it| !it.attributes.is_empty() || !it.blocks.is_empty())
}

impl Doubts {
    fn add(&mut self, real: &Path, folder: &Folder) {
        if folder.unit.lacks_includes {
            self.lacking_includes.push(real.to_owned());
        }
        for gap in folder
            .gaps
            .iter()
            .filter(|gap| gap.kind == GapKind::UnitSource)
        {
            let address = gap.place.text().split('?').next().unwrap_or_default();
            let name = address.trim_end_matches(['"', '/']).rsplit('/').next();
            self.module_names.extend(name.map(str::to_owned));
        }
    }
}

impl Root<'_> {
    /// Whether a file is in this folder, or in the module that this unit runs.
    pub fn owns(&self, file: &SourceFile) -> bool {
        let folder = Some(real_folder(&folder_of(&file.path)));
        self.listing.files.contains(&file.path) || folder == self.folder.unit.module
    }

    /// Whether a file may be meant for a unit that could not be followed: a configuration that no
    /// other unit includes, or a module with the name in which that unit's `source` ends.
    pub fn has_unseen_user(&self, file: &SourceFile) -> bool {
        if !self.listing.files.contains(&file.path) {
            return false;
        }
        if file.dialect == Dialect::Terragrunt {
            let mut lacking = self.doubts.lacking_includes.iter();
            return lacking.any(|unit| !is_unit(&file.path) || unit.starts_with(self.real));
        }
        let name = self.real.file_name().unwrap_or_default().to_string_lossy();
        self.doubts.module_names.contains(&*name)
            && !self.listing.files.iter().any(|it| is_unit(it))
    }
}
