//! The analysis of one folder as a root module, with the local modules that it calls.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::defaults;
use crate::analysis::{Analysis, Configuration, Evaluator, Pipeline, Verdict};
use crate::finding::Location;
use crate::source::{Folder, Gap, Interest, Module, Selection, Tool, Unreadable};
use crate::tree::Loader;

const TOOLS: [Tool; 4] = [
    Tool::Terraform,
    Tool::OpenTofu,
    Tool::Stacks,
    Tool::Terramate,
];

#[derive(Default)]
pub struct Root {
    pub analysis: Analysis,
    pub files: usize,
    pub unreadable: Vec<Unreadable>,
    /// The real folders of the modules that it runs.
    pub called: BTreeSet<PathBuf>,
    /// The files that it includes as a Terragrunt unit.
    pub included: BTreeSet<PathBuf>,
    /// Whether it has resources whose provider has no block.
    pub lacks_provider: bool,
}

impl Root {
    pub fn analyse(
        real: &Path,
        selection: &Selection,
        loader: &Loader,
        pipeline: &Pipeline,
        interest: Interest,
    ) -> Option<Self> {
        let listing = selection.listings.get(real)?;
        let folder = loader.root(real, interest)?;
        let mut root = Self {
            files: folder.source_files,
            called: folder.unit.module.iter().cloned().collect(),
            included: folder.unit.included.clone(),
            ..Self::default()
        };
        let mut folders: Vec<Rc<Folder>> = vec![Rc::clone(&folder)];
        let is_of_interest = folder.names_cluster || interest == Interest::Any;
        // There is one analysis for each tool that would load it differently.
        for tool in TOOLS.into_iter().filter(|_| is_of_interest) {
            let has_files = |folder: &Rc<Folder>| folder.tools().contains(&tool);
            if has_files(&folder) || (tool == Tool::OpenTofu && folders.iter().any(has_files)) {
                let tree = loader.tree(real, &folder, Rc::new(Module::new(&folder, tool)), tool);
                root.add(&listing.folder, &folder, &tree.configuration, pipeline);
                root.analysis
                    .others
                    .extend(tree.unread_calls.iter().map(Gap::to_finding));
                root.called.extend(tree.called.keys().cloned());
                folders.extend(tree.called.into_values());
            }
        }
        for folder in &folders {
            root.analysis
                .others
                .extend(folder.gaps.iter().map(Gap::to_finding));
            root.unreadable.extend(folder.unreadable.iter().cloned());
        }
        root.keep_only(|file| selection.is_reported(file, listing));
        Some(root)
    }

    /// Drops what is said of any other file.
    pub fn keep_only(&mut self, is_kept: impl Fn(&Path) -> bool) {
        let is_at_kept = |at: &Location| at.file.iter().any(|file| is_kept(Path::new(file)));
        self.analysis
            .verdicts
            .retain(|verdict| files_of(verdict).any(&is_kept));
        self.analysis
            .lookups
            .retain(|(declared, _)| is_at_kept(declared));
        self.analysis
            .others
            .retain(|finding| is_at_kept(&finding.location));
        self.unreadable
            .retain(|unreadable| is_kept(&unreadable.path));
    }

    fn add(
        &mut self,
        path: &Path,
        folder: &Folder,
        configuration: &Configuration,
        pipeline: &Pipeline,
    ) {
        let module = &configuration.modules[""];
        let is_root = folder.unit.module.is_some() || !may_be_only_a_child(path, module);
        let analyse = |evaluator: &mut Evaluator| {
            let mut providers = evaluator.declared_providers();
            if is_root {
                providers.extend(evaluator.implied_providers());
            }
            Analysis::of(evaluator, &providers, pipeline)
        };
        let mut evaluator = Evaluator::new(configuration, None);
        let mut analysis = analyse(&mut evaluator);
        if !analysis
            .findings()
            .iter()
            .all(|finding| finding.is_warning())
        {
            let unset = defaults::unset_variables(&evaluator, path, folder, pipeline);
            defaults::soften(&mut analysis, configuration, &unset, analyse);
        }
        self.lacks_provider |= is_root && !evaluator.implied_providers().is_empty();
        self.analysis.append(analysis);
    }
}

/// The files in which a provider's block is written. An override file has a part in the block.
fn files_of(verdict: &Verdict) -> impl Iterator<Item = &Path> {
    let block = verdict.block.iter().map(|provider| &provider.block);
    let places = block.flat_map(|block| {
        let attributes = block.attributes.iter().map(|it| &it.place);
        attributes
            .chain(block.blocks.iter().map(|it| &it.place))
            .chain([&block.place])
    });
    places.map(|place| place.file.path.as_path())
}

/// Whether a module looks written for others to call, so that they would bring its providers.
fn may_be_only_a_child(folder: &Path, module: &Module) -> bool {
    let is_published = !module.variables.is_empty()
        && (!module.requirements.is_empty() || !module.outputs.is_empty());
    let is_with_modules = folder.iter().any(|name| name == "modules");
    module.backend.is_none() && module.providers.is_empty() && (is_published || is_with_modules)
}
