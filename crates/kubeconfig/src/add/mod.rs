//! Adding contexts for one cluster, or for every cluster that a search finds.

mod entries;
mod fleet;
mod keeping;
mod lookup;
mod notices;
mod omissions;
mod restoring;
mod saving;
mod sso;
mod template;

use std::collections::BTreeMap;
use std::io::Write;

use ekstoken_args::{CommandLine, Dialect};
use ekstoken_base::error::{Kind, Result};
use ekstoken_base::os::env;
use ekstoken_base::os::host::Host;
use ekstoken_base::os::terminal::warn;
use ekstoken_base::text::shortened;
use ekstoken_broker::{Request, Session, begin_batch};
use ekstoken_guard::Job;

use self::entries::{Entries, Found, entry_options};
use self::fleet::SearchResults;
use self::omissions::SearchPlace;
use self::saving::{Changes, Files, Occasion};
use crate::RecordedContext;
use crate::options::{Add, SyncArgs};
use crate::search_record::SearchCommand;

pub use self::sso::for_each_role;

/// Finds the clusters that `adds` ask for, and saves their entries or shows them. They come from
/// one command, and differ only in their SSO role.
pub fn add_clusters(
    adds: &[Add],
    dialect: Dialect,
    host: &Host,
    out: &mut dyn Write,
) -> Result<()> {
    begin_batch();
    let first = &adds[0];
    if first.all && first.regions.is_empty() {
        notices::warn_of_several_regions(&CommandLine::new(env::arguments()));
    }
    let files = Files::new(&first.editing, host);
    let mut changes = Changes::new(first, Occasion::Add, dialect);
    for add in adds {
        gather(add, dialect, &files, host, &mut changes)?;
    }
    changes.finish(&files, host, out)
}

/// Repeats the searches that the contexts record, adding and pruning.
pub fn sync(sync: &SyncArgs, host: &Host, out: &mut dyn Write) -> Result<()> {
    begin_batch();
    let files = Files::new(&sync.editing, host);
    let searches = distinct_searches(sync, &files)?;
    let Some(first) = searches.first() else {
        return Err(Kind::Input.error(
            "no context records a search",
            "Run `ekstoken kubeconfig add --all` first",
        ));
    };
    let mut changes = Changes::new(first, Occasion::Sync, Dialect::Own);
    for search in &searches {
        if let Err(error) = gather(search, Dialect::Own, &files, host, &mut changes) {
            let place = SearchPlace::Source(format!("with `{}`", search.key().0));
            changes.omissions.fail(place, error);
        }
    }
    changes.finish(&files, host, out)
}

/// The recorded searches, each once. Those that differ only in `--regions` become one.
fn distinct_searches(sync: &SyncArgs, files: &Files) -> Result<Vec<Add>> {
    let mut searches: BTreeMap<SearchCommand, Add> = BTreeMap::new();
    for context in files.recorded_contexts()?.values().flatten() {
        let mut search = context.search.clone();
        let regions = std::mem::take(&mut search.regions);
        let merged = searches.entry(search.command()?).or_insert(search);
        for region in regions {
            if !merged.regions.contains(&region) {
                merged.regions.push(region);
            }
        }
    }
    let mut searches: Vec<Add> = searches.into_values().collect();
    for search in &mut searches {
        let recorded_command = search.editing.command.take();
        search.editing = sync.editing.clone();
        search.editing.command = search.editing.command.take().or(recorded_command);
        (search.prune, search.force, search.verbose) = (true, false, sync.verbose);
    }
    Ok(searches)
}

/// Looks up what `add` asks for, and notes the entries to write and to remove.
fn gather(
    add: &Add,
    dialect: Dialect,
    files: &Files,
    host: &Host,
    changes: &mut Changes,
) -> Result<()> {
    let request = Request::new(&add.options, dialect, &Job::of(host))?;
    let recorded = Add {
        options: entry_options(&request, &host.env)?,
        ..add.clone()
    };
    let entries = Entries::new(&recorded, host)?;
    let key = recorded.key();
    let mut prunable: &[RecordedContext] = &[];
    if add.prune
        && let Some(contexts) = files.recorded_contexts()?.get(&key)
    {
        prunable = contexts;
    }
    let findings = if add.all {
        fleet::search(add, request, prunable, host)?
    } else {
        let found = Found {
            cluster: lookup::named_cluster(add, &Session::open(&request, host)?)?,
            options: recorded.options.clone(),
            account_name: None,
        };
        SearchResults {
            clusters: vec![found],
            ..SearchResults::default()
        }
    };
    if add.all && findings.clusters.is_empty() && prunable.is_empty() {
        warn(&format!(
            "found no cluster as {}. To look elsewhere, give --regions, --profile or --sso-role.",
            shortened(&findings.searchers.join(", "), 300)
        ));
    }
    changes.wanted.extend(entries.wanted(&findings.clusters)?);
    let gone = findings.gone.into_iter();
    changes
        .gone
        .extend(gone.map(|arn| (key.clone(), arn.to_string())));
    changes.omissions.extend(findings.omissions);
    Ok(())
}
