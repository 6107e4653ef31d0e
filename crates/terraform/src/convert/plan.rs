//! Working out every change under some paths, before any is saved.

use std::cell::LazyCell;
use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use ekstoken_base::error::Result;
use ekstoken_base::os::signals;
use ekstoken_edit::user_file::follow_links;

use super::draft::{ConvertOptions, ProviderContext};
use super::helm::Surroundings;
use super::outcome::{Outcome, Reason};
use super::provider::Rewrite;
use super::revision::{Edit, SourceRevision};
use super::roots::{Root, roots};
use crate::analysis::{Configuration, Evaluator, Provider};
use crate::finding::{Finding, Location};
use crate::hcl::{Dialect, Place, SourceFile};
use crate::source::{AUTH_TYPE, Gap, Module, ProviderKind, Selection, Tool, Unreadable};
use crate::tree::Loader;

/// Every change to make, and all that the user is told about them.
#[derive(Default)]
pub struct Conversion {
    pub outcomes: Vec<Outcome>,
    /// The data sources that converted providers used.
    pub sources: Vec<SourceOutcome>,
    pub unreadable: Vec<Unreadable>,
    /// The blocks that bring in source which was not read.
    pub unfollowed: BTreeSet<Finding>,
    revisions: Vec<SourceRevision>,
}

/// What became of an `aws_eks_cluster_auth`.
pub struct SourceOutcome {
    pub path: PathBuf,
    pub line: usize,
    pub address: String,
    /// Why it stays, if it does.
    pub kept_because: Option<String>,
}

/// An offset in a file, whichever symlink leads to the file.
type BlockPlace = (PathBuf, usize);

/// An `aws_eks_cluster_auth`, with the references to it in every module that loads it.
struct Source {
    outcome: SourceOutcome,
    span: Range<usize>,
    references: Vec<(BlockPlace, Location)>,
}

/// What is kept from each folder. One file may be in several, through symlinks.
#[derive(Default)]
struct ModuleSurvey {
    rewrites: BTreeMap<BlockPlace, Rewrite>,
    sources: BTreeMap<BlockPlace, Source>,
    /// The name and text of each file that may change, by its real path.
    files: BTreeMap<PathBuf, Rc<SourceFile>>,
    /// The lookups that some generated source refers to and leaves to another folder to declare.
    undeclared: BTreeSet<String>,
}

/// One folder's part in a survey.
struct Visit<'a> {
    selection: &'a Selection,
    loader: &'a Loader<'a>,
    root: &'a Root<'a>,
    options: &'a ConvertOptions<'a>,
}

impl Conversion {
    pub fn plan(selection: &mut Selection, options: &ConvertOptions) -> Result<Self> {
        let mut conversion = Self {
            unreadable: std::mem::take(&mut selection.unreadable),
            ..Self::default()
        };
        selection.add_terragrunt_units();
        let loader = Loader::new(selection);
        let mut survey = ModuleSurvey::default();
        for root in &roots(selection, &loader) {
            let visit = Visit {
                selection,
                loader: &loader,
                root,
                options,
            };
            for tool in root.folder.tools() {
                survey.add_module(&visit, tool)?;
            }
            let gaps = root.folder.gaps.iter();
            let reported =
                gaps.filter(|it| selection.is_reported(&it.place.file.path, root.listing));
            conversion.unfollowed.extend(reported.map(Gap::to_finding));
            let unreadable = root.folder.unreadable.iter();
            let selected = unreadable.filter(|it| root.listing.selected.contains(&it.path));
            conversion.unreadable.extend(selected.cloned());
        }
        survey.finish(&mut conversion)?;
        Ok(conversion)
    }

    pub fn write_diff(&self, out: &mut dyn Write) -> Result<()> {
        for revision in &self.revisions {
            revision.write_diff(out)?;
        }
        Ok(())
    }

    /// Saves the providers before any data source goes, so that every module stays valid if a write
    /// fails or the run is killed. Any other signal waits for the end.
    pub fn save(&self) -> Result<()> {
        let _deferral = signals::defer();
        self.revisions
            .iter()
            .try_for_each(SourceRevision::save_providers)?;
        self.revisions
            .iter()
            .try_for_each(SourceRevision::save_removals)
    }
}

impl ModuleSurvey {
    fn add_module(&mut self, visit: &Visit, tool: Tool) -> Result<()> {
        let root = visit.root;
        let module = Rc::new(Module::new(&root.folder, tool));
        let configuration = Configuration {
            modules: BTreeMap::from([(String::new(), Rc::clone(&module))]),
        };
        let mut evaluator = Evaluator::new(&configuration, None);
        let mut providers = evaluator.declared_providers();
        providers.retain(|_| !root.is_only_for_units);
        // What helm needs depends on which of the others will run ekstoken.
        providers.sort_by_key(Provider::is_helm_3);
        let mut other_clients: Vec<String> = Vec::new();
        let tree = LazyCell::new(|| {
            let tree = visit
                .loader
                .tree(root.real, &root.folder, Rc::clone(&module), tool);
            tree.configuration
        });
        for evaluated in providers {
            let logins = evaluated.logins();
            let (Some((_, provider)), Some(login)) = (&evaluated.declaration, logins.first())
            else {
                continue;
            };
            let place = &provider.block.place;
            let is_wanted = visit.selection.is_selected(&place.file.path)
                || visit.selection.is_reported(&place.file.path, root.listing);
            if !is_wanted || logins.iter().all(|login| login.is_for_another_cluster()) {
                continue;
            }
            let nested = login
                .nesting
                .as_ref()
                .and_then(|name| provider.block.nested(name).into_iter().next());
            // Modules that were not read may load a generated or linked file too.
            let is_own_file =
                place.file.dialect == Dialect::Native && !place.file.path.is_symlink();
            let mut surroundings = Surroundings::default();
            if evaluated.is_helm_3() && is_own_file {
                surroundings = Surroundings::of(&provider.address(), &other_clients, &tree);
            }
            let context = ProviderContext {
                surroundings: &surroundings,
                options: visit.options,
                configuration: &configuration,
                module: &module,
                provider,
                connection: nested.as_ref().unwrap_or(&provider.block),
                is_run_by_unit: root.folder.unit.module.is_some(),
                has_unread_source: !module.is_read_whole || root.has_unseen_user(&place.file),
            };
            let rewrite = Rewrite::of(context, visit.obstacle(&place.file))?;
            if provider.kind != ProviderKind::Helm && rewrite.outcome.reasons.is_empty() {
                other_clients.push(provider.address());
            }
            let key = self.keep(place);
            match self.rewrites.entry(key) {
                Entry::Occupied(mut seen) => seen.get_mut().reconcile(&rewrite),
                Entry::Vacant(unseen) => _ = unseen.insert(rewrite),
            }
        }
        self.add_sources(visit, &module);
        Ok(())
    }

    fn add_sources(&mut self, visit: &Visit, module: &Module) {
        let references = module.files.iter().flat_map(|file| &file.auth_references);
        let undeclared = references.filter(|it| !module.lookups.contains_key(&it.address));
        self.undeclared
            .extend(undeclared.map(|it| it.address.clone()));
        for (address, block) in module
            .lookups
            .iter()
            .filter(|(_, block)| block.label(0) == AUTH_TYPE)
        {
            let Place { file, span } = &block.place;
            let key = self.keep(&block.place);
            let source = self.sources.entry(key).or_insert(Source {
                outcome: SourceOutcome {
                    path: file.path.clone(),
                    line: block.place.line(),
                    address: address.clone(),
                    kept_because: None,
                },
                span: span.clone(),
                references: Vec::new(),
            });
            let is_shared = file.dialect == Dialect::Terragrunt || !visit.root.owns(file);
            let has_unseen_user =
                is_shared || file.path.is_symlink() || visit.root.has_unseen_user(file);
            if !module.is_read_whole || has_unseen_user {
                source.outcome.kept_because =
                    Some("source that was not read may refer to it".into());
            } else if visit.obstacle(file).is_some() {
                source.outcome.kept_because =
                    Some("its file was not named, or is not one to edit".into());
            }
            source.references.extend(
                module
                    .auth_references(address)
                    .map(|it| (key_of(&it.place), Location::of(&it.place))),
            );
        }
    }

    /// Keeps a block's file, in case the block changes.
    fn keep(&mut self, place: &Place) -> BlockPlace {
        let key = key_of(place);
        self.files
            .entry(key.0.clone())
            .or_insert_with(|| Rc::clone(&place.file));
        key
    }

    /// Whether a place is in a `token` setting that goes.
    fn is_replaced(&self, place: &BlockPlace) -> bool {
        let Some(((path, _), rewrite)) = self.rewrites.range(..=place).next_back() else {
            return false;
        };
        let token = rewrite.replaced_token.as_ref();
        *path == place.0 && token.is_some_and(|token| token.contains(&place.1))
    }

    fn finish(mut self, conversion: &mut Conversion) -> Result<()> {
        let mut edits: BTreeMap<PathBuf, Vec<(Range<usize>, Edit)>> = BTreeMap::new();
        for ((path, _), mut source) in std::mem::take(&mut self.sources) {
            let references = source.references.iter();
            let (replaced, others): (Vec<_>, Vec<_>) =
                references.partition(|(place, _)| self.is_replaced(place));
            if replaced.is_empty() && !self.replaces_token_beside(&path) {
                continue;
            }
            let mut user = others.first().map(|(_, location)| location.file_and_line());
            if user.is_none() && self.undeclared.contains(&source.outcome.address) {
                user = Some("another module".to_owned());
            }
            if let Some(user) = user {
                let reason = format!("{user} refers to it, so plans still store its token");
                source.outcome.kept_because = Some(reason);
            } else if replaced.is_empty() {
                continue;
            }
            if source.outcome.kept_because.is_none() {
                let removal = (source.span, Edit::Remove);
                edits.entry(path).or_default().push(removal);
            }
            conversion.sources.push(source.outcome);
        }
        for ((path, _), rewrite) in self.rewrites {
            if let Some(text) = rewrite.text {
                let replacement = (rewrite.span, Edit::Replace(text));
                edits.entry(path).or_default().push(replacement);
            }
            conversion.outcomes.push(rewrite.outcome);
        }
        for (real_path, file) in self.files {
            if let Some(edits) = edits.remove(&real_path) {
                let revision =
                    SourceRevision::new(file.path.clone(), real_path, file.text.clone(), edits)?;
                conversion.revisions.push(revision);
            }
        }
        Ok(())
    }

    /// Whether a token goes from a provider in a file's folder. It may have come through a local.
    fn replaces_token_beside(&self, file: &Path) -> bool {
        let folder = file.parent().unwrap_or(file);
        let from_folder = self.rewrites.range((folder.to_owned(), 0)..);
        let mut under = from_folder.take_while(|((path, _), _)| path.starts_with(folder));
        under.any(|((path, _), it)| path.parent() == Some(folder) && it.replaced_token.is_some())
    }
}

fn key_of(place: &Place) -> BlockPlace {
    (follow_links(&place.file.path), place.span.start)
}

impl Visit<'_> {
    /// Why a file must not change, if it must not.
    fn obstacle(&self, file: &SourceFile) -> Option<Reason> {
        let name = file.path.file_name().unwrap_or_default().to_string_lossy();
        let is_overwritten = self.root.listing.files.contains(&file.path)
            && self.root.folder.unit.generated_names.contains(&*name);
        if file.is_generated() || is_overwritten {
            Some(Reason::Generated)
        } else if Dialect::of(&file.path) != Some(file.dialect) {
            Some(Reason::Template)
        } else if file.dialect == Dialect::Json {
            Some(Reason::Json)
        } else {
            (!self.selection.is_selected(&file.path)).then_some(Reason::NotNamed)
        }
    }
}
