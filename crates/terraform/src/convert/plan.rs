//! Working out every change under some paths, before any is saved.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::io::Write;
use std::ops::Range;
use std::path::{Path, PathBuf};

use ekstoken_base::error::Result;
use ekstoken_base::os::user_file::follow_links;

use super::draft::{ConvertOptions, ProviderContext};
use super::outcome::Outcome;
use super::provider::Rewrite;
use super::revision::{Edit, SourceRevision};
use super::token_source::AUTH_TYPE;
use crate::source::{
    self, FileKind, Folder, Listing, Module, SourceFile, Unfollowed, Unreadable, references_in_body,
};

/// Every change to make, and all that the user is told about them.
#[derive(Default)]
pub struct Conversion {
    pub outcomes: Vec<Outcome>,
    /// The data sources that converted providers used.
    pub sources: Vec<SourceOutcome>,
    pub unreadable: Vec<Unreadable>,
    pub unfollowed: Vec<Unfollowed>,
    revisions: Vec<SourceRevision>,
}

/// What became of an `aws_eks_cluster_auth`.
pub struct SourceOutcome {
    pub path: PathBuf,
    pub line: usize,
    pub address: String,
    /// Why it stays, if it does.
    pub kept_because: Option<&'static str>,
}

/// An offset in a file, whichever symlink leads to the file.
type BlockPlace = (PathBuf, usize);

/// An `aws_eks_cluster_auth`, with the references to it in every module that loads it.
struct Source {
    outcome: SourceOutcome,
    span: Range<usize>,
    references: Vec<BlockPlace>,
}

/// What is kept from each folder. One file may be in several, through symlinks.
#[derive(Default)]
struct ModuleSurvey {
    rewrites: BTreeMap<BlockPlace, Rewrite>,
    sources: BTreeMap<BlockPlace, Source>,
    /// The name and text of each file that may change, by its real path.
    files: BTreeMap<PathBuf, (PathBuf, String)>,
}

impl Conversion {
    pub fn plan(paths: &[PathBuf], options: &ConvertOptions) -> Result<Self> {
        let (listings, unreadable) = source::find(paths);
        let mut conversion = Self {
            unreadable,
            ..Self::default()
        };
        let mut survey = ModuleSurvey::default();
        for listing in &listings {
            let mut folder = Folder::read(listing);
            survey.add_folder(listing, &folder, options)?;
            folder.unreadable.retain(|it| listing.is_selected(&it.path));
            folder.unfollowed.retain(|it| listing.is_selected(&it.path));
            conversion.unreadable.append(&mut folder.unreadable);
            conversion.unfollowed.append(&mut folder.unfollowed);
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
    /// fails or the run is killed.
    pub fn save(&self) -> Result<()> {
        self.revisions
            .iter()
            .try_for_each(SourceRevision::save_providers)?;
        self.revisions
            .iter()
            .try_for_each(SourceRevision::save_removals)
    }
}

impl ModuleSurvey {
    fn add_folder(
        &mut self,
        listing: &Listing,
        folder: &Folder,
        options: &ConvertOptions,
    ) -> Result<()> {
        let has_unread_source = !folder.unreadable.is_empty() || !folder.unfollowed.is_empty();
        for module in &folder.modules() {
            for provider in &module.cluster_providers {
                let file = provider.block.file;
                if !listing.is_selected(&file.path) {
                    continue;
                }
                let rewrite = Rewrite::of(ProviderContext {
                    options,
                    module,
                    provider,
                    has_unread_source,
                    is_linked: file.path.is_symlink(),
                })?;
                let place = self.place_of(file, &rewrite.span);
                match self.rewrites.entry(place) {
                    Entry::Occupied(mut seen) => seen.get_mut().reconcile(&rewrite),
                    Entry::Vacant(unseen) => _ = unseen.insert(rewrite),
                }
            }
            self.add_sources(listing, module, has_unread_source);
        }
        Ok(())
    }

    fn add_sources(&mut self, listing: &Listing, module: &Module, has_unread_source: bool) {
        for lookup in module.lookups.values() {
            if lookup.type_name != AUTH_TYPE {
                continue;
            }
            let block = &lookup.block;
            let file = block.file;
            let place = self.place_of(file, &block.span);
            let source = self.sources.entry(place).or_insert(Source {
                outcome: SourceOutcome {
                    path: file.path.clone(),
                    line: block.line(),
                    address: format!("{}.{AUTH_TYPE}.{}", block.name, lookup.name),
                    kept_because: None,
                },
                span: block.span.clone(),
                references: Vec::new(),
            });
            if has_unread_source || file.kind == FileKind::Generated || file.path.is_symlink() {
                source.outcome.kept_because = Some("source that was not read may refer to it");
            } else if !listing.is_selected(&file.path) {
                source.outcome.kept_because = Some("its file was not named");
            }
            for other in &module.files {
                let names = [block.name, AUTH_TYPE, lookup.name];
                source.references.extend(references_to(&names, other));
            }
        }
    }

    /// Where a block is. Its file's text is kept, in case the block changes.
    fn place_of(&mut self, file: &SourceFile, span: &Range<usize>) -> BlockPlace {
        let real_path = follow_links(&file.path);
        let entry = self.files.entry(real_path.clone());
        entry.or_insert_with(|| (file.path.clone(), file.text().to_owned()));
        (real_path, span.start)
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
            let replaced = references.filter(|place| self.is_replaced(place)).count();
            if replaced == 0 && !self.replaces_token_beside(&path) {
                continue;
            }
            if replaced < source.references.len() {
                let reason = "something else refers to it, so plans still store its token";
                source.outcome.kept_because = Some(reason);
            } else if replaced == 0 {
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
        for (real_path, (path, old)) in self.files {
            if let Some(edits) = edits.remove(&real_path) {
                let revision = SourceRevision::new(path, real_path, old, edits)?;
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

/// The places in a file that refer to what has these names, such as `data`, a type and a name.
fn references_to(names: &[&str], file: &SourceFile) -> Vec<BlockPlace> {
    let mut places: Vec<BlockPlace> = Vec::new();
    if !file.text().contains(AUTH_TYPE) {
        return places;
    }
    for reference in references_in_body(&file.body) {
        if reference.parts().starts_with(names) {
            places.push((follow_links(&file.path), reference.span.start));
        }
    }
    places
}
