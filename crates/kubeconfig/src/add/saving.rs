//! Writing what `add` found into the kubeconfig files, or showing what would be written.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::io::Write;
use std::path::PathBuf;

use ekstoken_args::Dialect;
use ekstoken_base::error::Result;
use ekstoken_base::os::env::Environment;
use ekstoken_base::os::host::Host;
use ekstoken_base::os::terminal::warn;
use ekstoken_base::text::{counted, printable};

use super::keeping::{Existing, Wanted};
use super::omissions::{Omissions, SearchPlace};
use super::{notices, restoring};
use crate::addition::EntryUpdate;
use crate::options::{Add, Editing, warn_if_not_installed};
use crate::placement::Effect;
use crate::removed::{self, ContextSet};
use crate::search_record::Find;
use crate::sharing::links_of_other_files;
use crate::{
    Access, Addition, ContextLinks, KubeconfigSet, Placed, Placement, RecordedContext,
    SearchCommand, prune, recorded_contexts, write_diff, write_masked,
};

/// The files to edit, and the contexts in other files that may depend on their entries.
pub struct Files {
    paths: Vec<PathBuf>,
    other_links: ContextLinks,
    recorded: OnceCell<Result<RecordedContexts>>,
}

/// The contexts that searches wrote, by the key of their search.
type RecordedContexts = BTreeMap<SearchCommand, Vec<RecordedContext>>;

impl Files {
    pub fn new(editing: &Editing, host: &Host) -> Self {
        let paths = editing.paths(host);
        Self {
            other_links: links_of_other_files(editing, &paths, host),
            paths,
            recorded: OnceCell::new(),
        }
    }

    pub fn recorded_contexts(&self) -> Result<&RecordedContexts> {
        let recorded = self.recorded.get_or_init(|| {
            let mut by_key = RecordedContexts::new();
            for context in recorded_contexts(&KubeconfigSet::open(&self.paths, Access::Read)?) {
                by_key.entry(context.key.clone()).or_default().push(context);
            }
            Ok(by_key)
        });
        recorded.as_ref().map_err(Clone::clone)
    }
}

/// What the user ran.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Occasion {
    /// It stops at a conflict, and brings back what was removed.
    Add,
    /// It leaves out a context that is in conflict, and those that were removed.
    Sync,
}

/// What one run is to write and remove.
pub struct Changes<'a> {
    add: &'a Add,
    occasion: Occasion,
    dialect: Dialect,
    pub wanted: Vec<Wanted>,
    /// The ARNs of the clusters whose entries are to be pruned, each with the key of the search
    /// that wrote them.
    pub gone: HashSet<(SearchCommand, String)>,
    pub omissions: Omissions,
}

/// What was written and where it went, and which contexts were removed.
struct PlacedChanges {
    additions: Vec<Addition>,
    /// The context that a search made the current one, because there was none.
    first_current_context: Option<String>,
    placed: Vec<Placed>,
    removed: Vec<RecordedContext>,
    /// The current context, if it is one of those removed.
    lost_current_context: Option<String>,
}

impl PlacedChanges {
    fn total(&self) -> String {
        let count = |effect| self.placed.iter().filter(|it| it.effect == effect).count();
        format!(
            "{} added, {} updated, {} removed, {} unchanged.",
            counted(count(Effect::Added), "context"),
            count(Effect::Updated),
            self.removed.len(),
            count(Effect::Unchanged)
        )
    }
}

impl<'a> Changes<'a> {
    pub fn new(add: &'a Add, occasion: Occasion, dialect: Dialect) -> Self {
        Self {
            add,
            occasion,
            dialect,
            wanted: Vec::new(),
            gone: HashSet::new(),
            omissions: Omissions::default(),
        }
    }

    /// Saves the changes or shows them, and then reports what was left out.
    pub fn finish(mut self, files: &Files, host: &Host, out: &mut dyn Write) -> Result<()> {
        if self.add.editing.dry_run {
            self.preview(files, host, out)?;
        } else {
            self.save(files, host, out)?;
        }
        self.omissions.report(self.add.verbose)
    }

    /// Prints a diff, or the whole file when standing in for the AWS CLI.
    fn preview(&mut self, files: &Files, host: &Host, out: &mut dyn Write) -> Result<()> {
        let store = KubeconfigSet::open(&files.paths, Access::Read)?;
        let (placement, outcome) = self.place(&store, files, &host.env)?;
        let revisions = placement.revisions()?;
        for context in &outcome.removed {
            warn(&format!("context {} would be removed.", context.name));
        }
        self.warn_of_effects(&outcome, host);
        if self.dialect == Dialect::Own {
            for revision in &revisions {
                write_diff(revision, out)?;
            }
            return Ok(());
        }
        let index = outcome.placed.first().map_or(0, |first| first.context_file);
        let file = &store.files[index];
        let revision = revisions
            .iter()
            .find(|revision| revision.file.path == file.path);
        let document = revision.map_or(&file.document, |revision| &revision.document);
        let was_masked = write_masked(document, out)?;
        if was_masked {
            warn(
                "comments and possible secrets are masked above, \
                 so do not save this over the kubeconfig.",
            );
        }
        Ok(())
    }

    fn save(&mut self, files: &Files, host: &Host, out: &mut dyn Write) -> Result<()> {
        if self.wanted.is_empty() && self.gone.is_empty() {
            return Ok(());
        }
        // The report is printed last, so that a slow reader cannot keep the files locked.
        let (report, outcome) = self.write(files, host)?;
        let mut written: Vec<Addition> = Vec::new();
        for (addition, placed) in outcome.additions.iter().zip(&outcome.placed) {
            if addition.entry != EntryUpdate::Kept && placed.effect != Effect::Unchanged {
                written.push(addition.clone());
            }
        }
        if !written.is_empty() {
            restoring::watch(&written, &files.paths, &files.other_links)?;
        }
        self.warn_of_effects(&outcome, host);
        let placed = outcome.additions.iter().zip(&outcome.placed);
        let changed = placed.filter(|(addition, _)| addition.entry != EntryUpdate::Kept);
        let entries = changed.filter_map(|(_, placed)| placed.new_entry());
        let commands: BTreeSet<String> = entries.map(|entry| entry.command).collect();
        for command in &commands {
            warn_if_not_installed(command, host);
        }
        Ok(out.write_all(&report)?)
    }

    /// Saves the changes under the files' locks, and returns the report to print.
    fn write(&mut self, files: &Files, host: &Host) -> Result<(Vec<u8>, PlacedChanges)> {
        KubeconfigSet::create_folder(&files.paths[0])?;
        let store = KubeconfigSet::open(&files.paths, Access::Write)?;
        let (placement, outcome) = self.place(&store, files, &host.env)?;
        let revisions = placement.revisions()?;
        store.save(&revisions)?;

        let mut report = Vec::new();
        for (Addition { context, entry, .. }, placed) in
            outcome.additions.iter().zip(&outcome.placed)
        {
            let path = store.files[placed.context_file].path.display();
            let line = match placed.effect {
                Effect::Added => format!("Added new context {context} to {path}"),
                Effect::Unchanged if self.add.all => continue,
                _ if *entry == EntryUpdate::Kept && !self.add.all => {
                    let signer = notices::signer_in_words(placed, &host.env);
                    format!("Kept context {context} in {path}, which signs with {signer}")
                }
                // Scripts may look for the AWS CLI's words, which it prints either way.
                Effect::Unchanged if self.dialect == Dialect::Own => continue,
                Effect::Updated | Effect::Unchanged => {
                    format!("Updated context {context} in {path}")
                }
            };
            writeln!(report, "{}", printable(&line))?;
        }
        for context in &outcome.removed {
            let path = store.files[context.file].path.display();
            let line = format!("Removed context {} from {path}", context.name);
            writeln!(report, "{}", printable(&line))?;
        }
        if self.dialect == Dialect::Own {
            writeln!(report, "{}", outcome.total())?;
        }
        if self.add.verbose {
            for revision in &revisions {
                write_diff(revision, &mut report)?;
            }
        }
        Ok((report, outcome))
    }

    /// Decides where each addition goes, and what is removed. The first new context becomes the
    /// current one, except that `--all` keeps a current context that is set, and `sync` chooses none.
    fn place<'s>(
        &mut self,
        store: &'s KubeconfigSet,
        files: &Files,
        env: &Environment,
    ) -> Result<(Placement<'s>, PlacedChanges)> {
        let mut recorded: HashMap<Find, Vec<String>> = HashMap::new();
        let mut stale: Vec<RecordedContext> = Vec::new();
        for context in recorded_contexts(store) {
            let find = context.find();
            let is_gone = self
                .gone
                .contains(&(find.search.clone(), find.cluster.clone()));
            recorded.entry(find).or_default().push(context.name.clone());
            if is_gone {
                stale.push(context);
            }
        }
        let existing = Existing {
            store,
            recorded,
            stale: stale.iter().map(|context| context.name.clone()).collect(),
            add: self.add,
            env,
        };
        if self.occasion == Occasion::Sync {
            let removed = ContextSet::removed_from(store);
            self.wanted.retain(|wanted| {
                existing.has_context_for(wanted) || !removed.contains(&wanted.as_removed())
            });
        }
        let (additions, conflicts) = existing.settle(&self.wanted);
        for (context, error) in conflicts {
            if self.occasion == Occasion::Add {
                return Err(error);
            }
            self.omissions
                .fail(SearchPlace::Cluster(format!("for {context}")), error);
        }

        let mut placement = Placement::new(store, files.other_links.clone());
        let mut placed: Vec<Placed> = Vec::new();
        for addition in &additions {
            placed.push(placement.add(addition)?);
        }
        if self.occasion == Occasion::Add {
            let added: ContextSet = self.wanted.iter().map(Wanted::as_removed).collect();
            removed::forget(|context| added.contains(context), store, &mut placement);
        }
        let mut first_current_context = None;
        if let Some(first) = additions.first()
            && self.occasion == Occasion::Add
            && (!self.add.all || placement.current_context().is_none())
        {
            placement.select(&first.context, placed[0].context_file);
            first_current_context = self.add.all.then(|| first.context.clone());
        }
        let removed = prune(&mut placement, stale);
        let current = placement.current_context();
        let mut names = removed.iter().map(|context| &context.name);
        let lost = names.find(|name| Some(name.as_str()) == current);
        let outcome = PlacedChanges {
            lost_current_context: lost.cloned(),
            additions,
            first_current_context,
            placed,
            removed,
        };
        Ok((placement, outcome))
    }

    fn warn_of_effects(&self, outcome: &PlacedChanges, host: &Host) {
        notices::warn_of_changes(&outcome.additions, &outcome.placed, &host.env);
        let kept = outcome
            .additions
            .iter()
            .filter(|it| it.entry == EntryUpdate::Kept)
            .count();
        if kept > 0 && self.occasion == Occasion::Add {
            warn(&format!(
                "kept the signer of {}. To replace it, add --force.",
                counted(kept, "context")
            ));
        }
        if let Some(name) = &outcome.first_current_context {
            warn(&format!(
                "there was no current context, so kubectl now uses {name}."
            ));
        }
        if let Some(name) = &outcome.lost_current_context {
            warn(&format!(
                "the cluster of the current context, {name}, is gone. \
                 Choose another with `kubectl config use-context`."
            ));
        }
    }
}
