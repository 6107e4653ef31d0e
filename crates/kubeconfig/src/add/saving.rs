//! Writing what `add` found into the kubeconfig files, or showing what would be written.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::PathBuf;

use ekstoken_args::Dialect;
use ekstoken_base::error::{Kind, Result};
use ekstoken_base::iam::ClusterArn;
use ekstoken_base::os::host::Host;
use ekstoken_base::os::terminal::warn;
use ekstoken_base::text::printable;

use super::{notices, restoring};
use crate::options::{Add, warn_if_not_installed};
use crate::{
    Access, Addition, ContextExtras, ContextLinks, KubeconfigSet, Placed, Placement,
    RecordedContext, SearchCommand, prune, recorded_contexts, search_path, write_diff,
    write_masked,
};

/// The files to edit, and the contexts in other files that may depend on their entries.
pub struct Files {
    paths: Vec<PathBuf>,
    other_links: ContextLinks,
}

impl Files {
    pub fn new(add: &Add, host: &Host) -> Self {
        let paths = add.editing.paths(host);
        Self {
            other_links: links_of_other_files(add, &paths, host),
            paths,
        }
    }

    /// The clusters that this search has written contexts for.
    pub fn recorded_clusters(&self, search: &SearchCommand) -> Result<Vec<ClusterArn>> {
        let store = KubeconfigSet::open(&self.paths, Access::Read)?;
        let contexts = recorded_contexts(search, &store);
        Ok(contexts.into_iter().map(|found| found.cluster).collect())
    }
}

/// The contexts of the other files in `KUBECONFIG`, if `--kubeconfig` names one in that list. A
/// file that cannot be read has none.
fn links_of_other_files(add: &Add, paths: &[PathBuf], host: &Host) -> ContextLinks {
    let mut links = ContextLinks::default();
    if add.editing.kubeconfig.is_none() || host.env.get("KUBECONFIG").is_none() {
        return links;
    }
    let mut is_listed = false;
    for path in search_path(None, &host.env) {
        match KubeconfigSet::open(&[path], Access::Read) {
            Ok(file) if file.includes(&paths[0]) => is_listed = true,
            Ok(file) => links.extend(&file),
            Err(_) => {}
        }
    }
    if is_listed {
        links
    } else {
        ContextLinks::default()
    }
}

/// What one run is to write and remove.
pub struct Changes<'a> {
    pub add: &'a Add,
    pub additions: Vec<Addition>,
    pub extras: ContextExtras,
    /// The clusters whose entries are to be pruned.
    pub gone: Vec<ClusterArn>,
}

/// Where the additions went, in their order, and which contexts were removed.
struct PlacedChanges {
    placed: Vec<Placed>,
    removed: Vec<RecordedContext>,
    /// The current context, if it is one of those removed.
    lost_current_context: Option<String>,
}

impl Changes<'_> {
    /// Prints a diff, or the whole file when standing in for the AWS CLI.
    pub fn preview(
        &self,
        files: &Files,
        dialect: Dialect,
        host: &Host,
        out: &mut dyn Write,
    ) -> Result<()> {
        let store = KubeconfigSet::open(&files.paths, Access::Read)?;
        let (placement, outcome) = self.place(&store, files)?;
        let revisions = placement.revisions()?;
        for context in &outcome.removed {
            warn(&format!("context {} would be removed.", context.name));
        }
        self.warn_of_effects(&outcome, host);
        if dialect == Dialect::Own {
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

    pub fn save(&self, files: &Files, host: &Host, out: &mut dyn Write) -> Result<()> {
        if self.additions.is_empty() && self.gone.is_empty() {
            return Ok(());
        }
        // The report is printed last, so that a slow reader cannot keep the files locked.
        let (report, outcome) = self.write(files)?;
        restoring::watch(
            &self.additions,
            &self.extras,
            &files.paths,
            &files.other_links,
        )?;
        self.warn_of_effects(&outcome, host);
        let entries = outcome.placed.iter().filter_map(Placed::new_entry);
        let commands: BTreeSet<String> = entries.map(|entry| entry.command).collect();
        for command in &commands {
            warn_if_not_installed(command, host);
        }
        Ok(out.write_all(&report)?)
    }

    /// Saves the changes under the files' locks, and returns the report to print.
    fn write(&self, files: &Files) -> Result<(Vec<u8>, PlacedChanges)> {
        KubeconfigSet::create_folder(&files.paths[0])?;
        let store = KubeconfigSet::open(&files.paths, Access::Write)?;
        let (placement, outcome) = self.place(&store, files)?;
        let revisions = placement.revisions()?;
        store.save(&revisions)?;

        let mut report = Vec::new();
        for (Addition { context, .. }, placed) in self.additions.iter().zip(&outcome.placed) {
            let path = store.files[placed.context_file].path.display();
            let line = match store.find("contexts", context) {
                Some(_) => format!("Updated context {context} in {path}"),
                None => format!("Added new context {context} to {path}"),
            };
            writeln!(report, "{}", printable(&line))?;
        }
        for context in &outcome.removed {
            let path = store.files[context.file].path.display();
            let line = format!("Removed context {} from {path}", context.name);
            writeln!(report, "{}", printable(&line))?;
        }
        if self.add.verbose {
            for revision in &revisions {
                write_diff(revision, &mut report)?;
            }
        }
        Ok((report, outcome))
    }

    /// Decides where each addition goes, and what is removed. The first new context becomes the
    /// current one, except that `--all` keeps a current context that is set.
    fn place<'s>(
        &self,
        store: &'s KubeconfigSet,
        files: &Files,
    ) -> Result<(Placement<'s>, PlacedChanges)> {
        let mut placement =
            Placement::new(store, files.other_links.clone()).with_extras(self.extras.clone());
        let mut placed = Vec::new();
        for addition in &self.additions {
            self.refuse_to_take_over(addition, store)?;
            placed.push(placement.add(addition)?);
        }
        if let Some(first) = self.additions.first()
            && (!self.add.all || placement.current_context().is_none())
        {
            placement.select(&first.context, placed[0].context_file);
        }

        let removed = prune(&mut placement, self.stale_contexts(store));
        let current = placement.current_context();
        let mut names = removed.iter().map(|context| &context.name);
        let lost = names.find(|name| Some(name.as_str()) == current);
        let outcome = PlacedChanges {
            lost_current_context: lost.cloned(),
            placed,
            removed,
        };
        Ok((placement, outcome))
    }

    fn stale_contexts(&self, store: &KubeconfigSet) -> Vec<RecordedContext> {
        let Some(search) = &self.extras.search else {
            return Vec::new();
        };
        let mut contexts = recorded_contexts(search, store);
        contexts.retain(|context| self.gone.contains(&context.cluster));
        contexts
    }

    /// A name that a template made was not typed, so it must not replace another cluster's context.
    fn refuse_to_take_over(&self, addition: &Addition, store: &KubeconfigSet) -> Result<()> {
        if !self.add.all || addition.context == addition.cluster {
            return Ok(());
        }
        let Some(other) = addition.displaced_cluster(store) else {
            return Ok(());
        };
        if self.gone.iter().any(|arn| arn.to_string() == other) {
            return Ok(());
        }
        Err(Kind::Input.error(
            format!(
                "{} would be called {}, which is the context of cluster {other}",
                addition.cluster, addition.context
            ),
            "Choose another alias, or rename or delete that context",
        ))
    }

    fn warn_of_effects(&self, outcome: &PlacedChanges, host: &Host) {
        notices::warn_of_changes(&self.additions, &outcome.placed, &host.env);
        if let Some(name) = &outcome.lost_current_context {
            warn(&format!(
                "the cluster of the current context, {name}, is gone. \
                 Choose another with `kubectl config use-context`."
            ));
        }
    }
}
