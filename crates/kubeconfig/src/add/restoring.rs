//! Putting back the additions that another writer drops.
//!
//! `kubectl config` reads the files before it takes their lock, and then deletes whatever it did
//! not see. No lock can prevent that.

use std::path::PathBuf;
use std::time::Duration;

use ekstoken_base::error::Result;

use crate::{Access, Addition, ContextLinks, KubeconfigSet, Placement};

/// An addition counts as safe once the files have stayed unchanged for this long.
const QUIET_PERIOD: Duration = Duration::from_millis(250);
/// How many such periods are waited for at most.
const MAX_CHECKS: usize = 12;

/// Watches the files until they stop changing, and puts back any addition that goes missing.
pub fn watch(additions: &[Addition], paths: &[PathBuf], other_links: &ContextLinks) -> Result<()> {
    let watch = Watch {
        additions,
        paths,
        other_links,
    };
    watch.restore_until_quiet(|| std::thread::sleep(QUIET_PERIOD))
}

struct Watch<'a> {
    additions: &'a [Addition],
    paths: &'a [PathBuf],
    other_links: &'a ContextLinks,
}

impl Watch<'_> {
    fn restore_until_quiet(&self, mut pause: impl FnMut()) -> Result<()> {
        let mut previous = None;
        for _ in 0..MAX_CHECKS {
            let current = Some(KubeconfigSet::snapshot(self.paths));
            if current == previous {
                break;
            }
            if self.are_all_present() {
                previous = current;
            } else {
                self.restore_missing()?;
                previous = None;
            }
            pause();
        }
        Ok(())
    }

    /// Reads without the lock, which would make kubectl fail. A half-written file lacks the
    /// additions.
    fn are_all_present(&self) -> bool {
        let Ok(store) = KubeconfigSet::open(self.paths, Access::Read) else {
            return false;
        };
        self.additions.iter().all(|addition| addition.is_in(&store))
    }

    fn restore_missing(&self) -> Result<()> {
        let store = KubeconfigSet::open(self.paths, Access::Write)?;
        let mut placement = Placement::new(&store, self.other_links.clone());
        for addition in self.additions {
            if !addition.is_in(&store) {
                placement.add(addition)?;
            }
        }
        let revisions = placement.revisions()?;
        store.save(&revisions)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use ekstoken_entry::EntryCommand;

    #[test]
    fn entries_that_a_stale_writer_drops_are_put_back() {
        let folder = tempfile::tempdir().unwrap();
        let paths = [folder.path().join("config")];
        let [cluster, user, context, command] = ["c", "u", "ours", "ekstoken"].map(str::to_owned);
        let additions = [Addition {
            cluster,
            user,
            context,
            cluster_update: crate::ClusterUpdate::default(),
            command: EntryCommand::Given(command),
            entry: crate::EntryUpdate::New(vec![]),
            namespace: None,
            search: None,
        }];
        let mut stale = Some("contexts:\n- name: theirs\n");
        let write_stale = || {
            stale
                .take()
                .into_iter()
                .for_each(|text| std::fs::write(&paths[0], text).unwrap())
        };
        let watch = Watch {
            additions: &additions,
            paths: &paths,
            other_links: &ContextLinks::default(),
        };
        watch.restore_until_quiet(write_stale).unwrap();
        let store = KubeconfigSet::open(&paths, Access::Read).unwrap();
        assert!(additions[0].is_in(&store) && store.find("contexts", "theirs").is_some());
    }
}
