//! Which contexts depend on a user or a cluster, so that an addition can leave them as they are.

use std::collections::HashMap;
use std::path::PathBuf;

use ekstoken_base::os::host::Host;
use serde_json::Value;

use crate::options::Editing;
use crate::search_path;
use crate::store::{Access, KubeconfigSet};

/// The user and the cluster that each context refers to.
#[derive(Clone, Default)]
pub struct ContextLinks {
    by_user: Dependants,
    by_cluster: Dependants,
}

/// The contexts that refer to each name.
#[derive(Clone, Default)]
struct Dependants(HashMap<String, Vec<String>>);

impl Dependants {
    fn add(&mut self, name: &str, context: &str) {
        let contexts = self.0.entry(name.to_owned()).or_default();
        contexts.push(context.to_owned());
    }

    fn other_than(&self, name: &str, context: &str) -> Option<&str> {
        let mut contexts = self.0.get(name)?.iter().map(String::as_str);
        contexts.find(|&other| other != context)
    }
}

impl ContextLinks {
    /// Adds the contexts of these files. One that an earlier file hides counts too, since its own
    /// file may be used alone.
    pub fn extend(&mut self, kubeconfigs: &KubeconfigSet) {
        for file in &kubeconfigs.files {
            for item in file.items("contexts") {
                let Some(settings) = item.get("context") else {
                    continue;
                };
                self.link(
                    item.get_str("name").unwrap_or_default(),
                    settings.get_str("user").unwrap_or_default(),
                    settings.get_str("cluster").unwrap_or_default(),
                );
            }
        }
    }

    /// Adds the contexts of a file that has not been saved.
    pub(super) fn extend_with_data(&mut self, data: &Value) {
        for item in data["contexts"].as_array().into_iter().flatten() {
            let settings = &item["context"];
            self.link(
                item["name"].as_str().unwrap_or_default(),
                settings["user"].as_str().unwrap_or_default(),
                settings["cluster"].as_str().unwrap_or_default(),
            );
        }
    }

    pub(super) fn link(&mut self, context: &str, user: &str, cluster: &str) {
        self.by_user.add(user, context);
        self.by_cluster.add(cluster, context);
    }

    pub(super) fn has_user(&self, user: &str) -> bool {
        self.by_user.0.contains_key(user)
    }

    pub(super) fn has_cluster(&self, cluster: &str) -> bool {
        self.by_cluster.0.contains_key(cluster)
    }

    /// A context other than `context` that refers to this user, whether or not the user exists.
    pub(super) fn other_with_user(&self, user: &str, context: &str) -> Option<&str> {
        self.by_user.other_than(user, context)
    }

    /// A context other than `context` that refers to this cluster.
    pub(super) fn other_with_cluster(&self, cluster: &str, context: &str) -> Option<&str> {
        self.by_cluster.other_than(cluster, context)
    }
}

/// The name of a context's user.
pub(super) fn user_of<'a>(context: &str, kubeconfigs: &'a KubeconfigSet) -> Option<&'a str> {
    let (_, item) = kubeconfigs.find("contexts", context)?;
    item.get("context")?.get_str("user")
}

/// The contexts of the other files in `KUBECONFIG`, if `--kubeconfig` names one in that list. A
/// file that cannot be read has none.
pub fn links_of_other_files(editing: &Editing, paths: &[PathBuf], host: &Host) -> ContextLinks {
    let mut links = ContextLinks::default();
    if editing.kubeconfig.is_none() || host.env.get("KUBECONFIG").is_none() {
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
