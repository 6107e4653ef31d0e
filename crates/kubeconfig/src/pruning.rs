//! Removing what a search wrote for clusters that have been deleted since.

use ekstoken_base::iam::ClusterArn;

use crate::placement::Placement;
use crate::search_record::{SearchCommand, SearchRecord};
use crate::store::KubeconfigSet;

/// A context that a search wrote.
pub struct RecordedContext {
    pub name: String,
    /// The index of its file in the set.
    pub file: usize,
    pub cluster: ClusterArn,
    record: SearchRecord,
}

/// The contexts that this search wrote, in every file.
pub fn recorded_contexts(
    search: &SearchCommand,
    kubeconfigs: &KubeconfigSet,
) -> Vec<RecordedContext> {
    let mut contexts = Vec::new();
    for (file, kubeconfig) in kubeconfigs.files.iter().enumerate() {
        for item in kubeconfig.items("contexts") {
            if let Some(name) = item.get_str("name")
                && let Some(record) = SearchRecord::written_by(search, item)
                && let Ok(cluster) = record.cluster.parse()
            {
                contexts.push(RecordedContext {
                    name: name.to_owned(),
                    file,
                    cluster,
                    record,
                });
            }
        }
    }
    contexts
}

/// Removes these contexts, and those of their clusters and users that no other context refers to.
/// A context that the placement has given to another cluster stays, and is not returned.
pub fn prune(placement: &mut Placement, stale: Vec<RecordedContext>) -> Vec<RecordedContext> {
    let mut removed = Vec::new();
    let mut clusters = Vec::new();
    let mut users = Vec::new();
    for context in stale {
        clusters.push(context.record.cluster.clone());
        users.push(context.record.user.clone());
        let item = placement.item(context.file, "contexts", &context.name);
        if item["context"]["cluster"] == context.record.cluster {
            placement.remove(context.file, "contexts", &context.name);
            removed.push(context);
        }
    }

    let links = placement.remaining_links();
    clusters.retain(|cluster| !links.has_cluster(cluster));
    users.retain(|user| !links.has_user(user) && is_as_written(user, placement));
    for (list, names) in [("clusters", clusters), ("users", users)] {
        for name in names {
            if let Some(file) = placement.file_with(list, &name) {
                placement.remove(file, list, &name);
            }
        }
    }
    removed
}

/// Whether a user still has nothing but the exec entry that a search gave it.
fn is_as_written(name: &str, placement: &mut Placement) -> bool {
    let Some(file) = placement.file_with("users", name) else {
        return false;
    };
    let user = &placement.item(file, "users", name)["user"];
    let has_only_exec = user.as_object().is_some_and(|fields| fields.len() == 1);
    has_only_exec && user["exec"]["args"][0] == "token"
}
