//! `terraform check`: the analysis of every module under some paths, with its variables unknown.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use ekstoken_base::redact::redacted;
use serde::Serialize;

use crate::analysis::{Analysis, Configuration, Evaluator, Guarding, Method, Pipeline, Verdict};
use crate::finding::{Finding, Location, UNFOLLOWED_EXPRESSION};
use crate::hcl::Place;
use crate::source::{
    Fault, Folder, Interest, Listing, Module, ProviderKind, Selection, Tool, Unreadable,
};
use crate::tree::ModuleTree;

/// It holds names from the source, and no value but a role's ARN.
#[derive(Default)]
pub struct CheckedSource {
    /// How many files with Terraform source were read.
    pub files: usize,
    pub providers: Vec<ProviderRecord>,
    pub findings: Vec<Finding>,
    pub unreadable: Vec<Unreadable>,
}

/// A provider block. Its fields are a public contract.
#[derive(Serialize)]
pub struct ProviderRecord {
    pub file: String,
    pub line: usize,
    pub kind: ProviderKind,
    pub name: String,
    pub alias: Option<String>,
    pub methods: BTreeSet<Method>,
    pub guard: Guarding,
}

pub fn check(paths: &[PathBuf], selection: &mut Selection, pipeline: &Pipeline) -> CheckedSource {
    let mut report = CheckedSource {
        unreadable: std::mem::take(&mut selection.unreadable),
        ..CheckedSource::default()
    };
    let mut analyses: Vec<(&Path, Analysis)> = Vec::new();
    let mut called: BTreeSet<PathBuf> = BTreeSet::new();
    for (real, listing) in &selection.listings {
        let mut root = Root {
            selection,
            listing,
            tree: ModuleTree::new(selection),
        };
        let folder = Folder::read(listing, selection, Interest::OnlyClusters);
        report.files += folder.source_files;
        root.tree.folders.insert(real.clone(), Rc::new(folder));
        analyses.extend(
            root.analyse(real, pipeline)
                .map(|analysis| (real.as_path(), analysis)),
        );
        for (path, folder) in root.tree.folders {
            let unreadable = Rc::into_inner(folder)
                .map(|folder| folder.unreadable)
                .unwrap_or_default();
            report.unreadable.extend(
                unreadable
                    .into_iter()
                    .filter(|it| selection.is_reported(&it.path, listing)),
            );
            // In a circle of calls, the first folder counts as the root.
            if path != *real && !called.contains(real) {
                called.insert(path);
            }
        }
    }
    let mut whole = Analysis::default();
    for (folder, mut analysis) in analyses {
        // Its callers' inputs say more. But others may call it too, so what it can freeze stands.
        if called.contains(folder) {
            analysis
                .verdicts
                .retain(|verdict| !verdict.findings.iter().all(Finding::is_warning));
        }
        whole.verdicts.append(&mut analysis.verdicts);
        whole.lookups.append(&mut analysis.lookups);
        whole.others.append(&mut analysis.others);
    }
    report.providers = records(&whole.verdicts);
    report.findings = whole.findings();
    report.findings.sort_by_cached_key(|it| {
        (
            it.location.file.clone(),
            it.location.line,
            it.rule,
            it.is_waived,
        )
    });
    report
        .findings
        .dedup_by_key(|it| (it.location.file.clone(), it.location.line, it.rule));
    report
        .unreadable
        .sort_by(|one, other| one.path.cmp(&other.path));
    report
        .unreadable
        .dedup_by_key(|it| (it.path.clone(), it.line));
    // There were `.hcl` files, and none of them generates anything.
    if report.files == 0 && report.unreadable.is_empty() && selection.excluded.is_empty() {
        report
            .unreadable
            .extend(paths.iter().map(|path| Fault::NoSource.at(path, None)));
    }
    report
}

/// A folder that is taken for a root module, with the local modules that it calls.
struct Root<'a> {
    selection: &'a Selection,
    listing: &'a Listing,
    tree: ModuleTree<'a>,
}

impl Root<'_> {
    /// One analysis for each tool that would load it differently.
    fn analyse(
        &mut self,
        real: &Path,
        pipeline: &Pipeline,
    ) -> impl Iterator<Item = Analysis> + use<> {
        let mut analyses: Vec<Analysis> = Vec::new();
        for tool in [
            Tool::Terraform,
            Tool::OpenTofu,
            Tool::Stacks,
            Tool::Terramate,
        ] {
            let has_files = |folder: &Rc<Folder>| folder.tools().contains(&tool);
            if has_files(&self.tree.folders[real])
                || (tool == Tool::OpenTofu && self.tree.folders.values().any(has_files))
            {
                let root = Rc::new(Module::new(&self.tree.folders[real], tool));
                let configuration = self.tree.configuration(real, root, tool);
                analyses.push(self.analysis(&configuration, pipeline));
            }
        }
        let unfollowed = self
            .tree
            .folders
            .values()
            .flat_map(|folder| &folder.unfollowed);
        analyses[0]
            .others
            .extend(unfollowed.filter(|it| self.is_reported(it)).map(|place| {
                let message =
                    "only the tool that generates source can work out all that this block gives";
                let remedy = "Check the generated file, or a saved plan with `ekstoken scan`";
                Finding::at(
                    UNFOLLOWED_EXPRESSION,
                    std::slice::from_ref(place),
                    "configuration",
                    message,
                    remedy,
                )
            }));
        analyses.into_iter()
    }

    fn is_reported(&self, place: &Place) -> bool {
        self.selection.is_reported(&place.file.path, self.listing)
    }

    fn analysis(&self, configuration: &Configuration, pipeline: &Pipeline) -> Analysis {
        let mut evaluator = Evaluator::new(configuration, None);
        let mut providers = evaluator.declared_providers();
        if !may_be_only_a_child(&self.listing.folder, &configuration.modules[""]) {
            providers.extend(evaluator.implied_providers());
        }
        let mut analysis = Analysis::of(&mut evaluator, &providers, pipeline);
        analysis.verdicts.retain(|verdict| {
            // An override file that was asked for brings in the block that it changes.
            let block = verdict.block.iter().map(|provider| &provider.block);
            let mut places = block.flat_map(|block| {
                let attributes = block.attributes.iter().map(|it| &it.place);
                attributes
                    .chain(block.blocks.iter().map(|it| &it.place))
                    .chain([&block.place])
            });
            places.any(|place| self.is_reported(place))
        });
        let is_reported = |at: &Location| {
            at.file
                .iter()
                .any(|it| self.selection.is_reported(Path::new(it), self.listing))
        };
        analysis
            .lookups
            .retain(|(declared, _)| is_reported(declared));
        analysis
            .others
            .retain(|finding| is_reported(&finding.location));
        analysis
    }
}

/// Whether a module looks written for others to call, so that they would bring its providers.
fn may_be_only_a_child(folder: &Path, module: &Module) -> bool {
    let is_published = !module.variables.is_empty()
        && (!module.requirements.is_empty() || !module.outputs.is_empty());
    let is_with_modules = folder.iter().any(|name| name == "modules");
    module.backend.is_none() && module.providers.is_empty() && (is_published || is_with_modules)
}

/// One for each block, with the weakest guard that it has under any caller or tool.
fn records(verdicts: &[Verdict]) -> Vec<ProviderRecord> {
    let mut records: BTreeMap<(&Path, usize, String), ProviderRecord> = BTreeMap::new();
    for (verdict, provider) in verdicts
        .iter()
        .filter_map(|it| Some((it, it.block.as_ref()?)))
    {
        let place = &provider.block.place;
        let record = records.entry((&place.file.path, place.span.start, provider.address()));
        let record = record.or_insert_with(|| ProviderRecord {
            file: redacted(&place.file.path.to_string_lossy()),
            line: place.line(),
            kind: provider.kind.clone(),
            name: redacted(provider.name()),
            alias: provider.alias().map(redacted),
            methods: BTreeSet::new(),
            guard: verdict.guard,
        });
        record.methods.extend(&verdict.methods);
        record.guard = record.guard.min(verdict.guard);
    }
    records.into_values().collect()
}
