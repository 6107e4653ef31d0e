//! `kubeconfig remove`.

use std::collections::HashMap;
use std::io::Write;

use ekstoken_base::error::{Kind, Result};
use ekstoken_base::iam::ClusterArn;
use ekstoken_base::os::host::Host;
use ekstoken_base::os::terminal::warn;
use ekstoken_base::text::{counted, printable};
use wildmatch::WildMatch;

use crate::options::{Editing, Remove};
use crate::placement::{ContextPlace, Placement, UnusedUsers};
use crate::removed::{self, RemovedContext};
use crate::search_record::Find;
use crate::sharing::links_of_other_files;
use crate::{KubeconfigSet, recorded_contexts, write_diff};

/// Removes the contexts that match, with the users and clusters that only they used.
pub fn remove(remove: &Remove, host: &Host, out: &mut dyn Write) -> Result<()> {
    let editing = Editing {
        kubeconfig: remove.kubeconfig.clone(),
        dry_run: remove.dry_run,
        command: None,
    };
    let paths = editing.paths(host);
    let other_links = links_of_other_files(&editing, &paths, host);
    let store = KubeconfigSet::open(&paths, editing.access())?;
    let contexts = matching(&remove.patterns, &store)?;

    let mut placement = Placement::new(&store, other_links);
    placement.remove_contexts(&contexts);
    placement.remove_unused(&contexts, UnusedUsers::All);
    record(remove, &contexts, &store, &mut placement);
    let revisions = placement.revisions()?;

    // The report is printed last, so that a slow reader cannot keep the files locked.
    let mut report = Vec::new();
    let verb = if remove.dry_run {
        for revision in &revisions {
            write_diff(revision, &mut report)?;
        }
        "Would remove"
    } else {
        store.save(&revisions)?;
        "Removed"
    };
    for (file, name) in &contexts {
        let path = store.files[*file].path.display();
        let line = format!("{verb} context {name} from {path}");
        writeln!(report, "{}", printable(&line))?;
    }
    writeln!(report, "{verb} {}.", counted(contexts.len(), "context"))?;
    if let Some(current) = placement.current_context()
        && contexts.iter().any(|(_, name)| name == current)
    {
        warn(&format!(
            "{current} is the current context. Choose another with `kubectl config use-context`."
        ));
    }
    drop(store);
    Ok(out.write_all(&report)?)
}

/// A pattern that matches nothing is an error, since it is likely to be mistyped.
fn matching(patterns: &[String], store: &KubeconfigSet) -> Result<Vec<ContextPlace>> {
    let mut contexts: Vec<ContextPlace> = Vec::new();
    for (index, file) in store.files.iter().enumerate() {
        let names = file
            .items("contexts")
            .filter_map(|item| item.get_str("name"));
        contexts.extend(names.map(|name| (index, name.to_owned())));
    }
    let globs: Vec<WildMatch> = patterns.iter().map(|it| WildMatch::new(it)).collect();
    for (glob, pattern) in globs.iter().zip(patterns) {
        if !contexts.iter().any(|(_, name)| glob.matches(name)) {
            return Err(Kind::Input.error(
                format!("no context in {} matches {pattern}", store.list_paths()),
                "See `kubectl config get-contexts`, and quote the pattern against the shell",
            ));
        }
    }
    contexts.retain(|(_, name)| globs.iter().any(|glob| glob.matches(name)));
    Ok(contexts)
}

/// Tells `sync` to leave the contexts out. When the last search goes, `sync` has nothing to
/// repeat, so the record goes too. `--kubeconfig` may hide a file that still has a search.
fn record(
    remove: &Remove,
    contexts: &[ContextPlace],
    store: &KubeconfigSet,
    placement: &mut Placement,
) {
    let recorded = recorded_contexts(store).into_iter();
    let mut finds: HashMap<ContextPlace, Find> = recorded
        .map(|it| ((it.file, it.name.clone()), it.find()))
        .collect();
    let mut by_file: HashMap<usize, Vec<RemovedContext>> = HashMap::new();
    for place @ (file, name) in contexts {
        let item = store.item_in(*file, "contexts", name);
        let cluster = item.and_then(|item| item.get("context")?.get_str("cluster"));
        // A search writes only contexts whose cluster is named by its ARN.
        if let Some(cluster) = cluster.filter(|it| it.parse::<ClusterArn>().is_ok()) {
            by_file.entry(*file).or_default().push(RemovedContext {
                name: name.clone(),
                cluster: cluster.to_owned(),
                found: finds.remove(place),
            });
        }
    }
    let is_search_left = !finds.is_empty() || remove.kubeconfig.is_some();
    if !is_search_left {
        return removed::forget(|_| true, store, placement);
    }
    for (file, contexts) in by_file {
        removed::remember(contexts, file, store, placement);
    }
}
