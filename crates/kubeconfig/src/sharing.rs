//! Which contexts depend on a user or a cluster, so that an addition can leave them as they are.

use serde_json::Value;

use crate::store::KubeconfigSet;

/// The user and the cluster that each context refers to.
#[derive(Clone, Default)]
pub struct ContextLinks(Vec<Link>);

#[derive(Clone)]
struct Link {
    context: String,
    user: String,
    cluster: String,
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
        self.0.push(Link {
            context: context.to_owned(),
            user: user.to_owned(),
            cluster: cluster.to_owned(),
        });
    }

    pub(super) fn has_user(&self, user: &str) -> bool {
        self.0.iter().any(|link| link.user == user)
    }

    pub(super) fn has_cluster(&self, cluster: &str) -> bool {
        self.0.iter().any(|link| link.cluster == cluster)
    }

    /// A context other than `context` that refers to this user, whether or not the user exists.
    pub(super) fn other_with_user(&self, user: &str, context: &str) -> Option<&str> {
        let link = self.others(context).find(|link| link.user == user)?;
        Some(&link.context)
    }

    /// A context other than `context` that refers to this cluster.
    pub(super) fn other_with_cluster(&self, cluster: &str, context: &str) -> Option<&str> {
        let link = self.others(context).find(|link| link.cluster == cluster)?;
        Some(&link.context)
    }

    fn others<'a>(&'a self, context: &str) -> impl Iterator<Item = &'a Link> {
        self.0.iter().filter(move |link| link.context != context)
    }
}

/// The name of a context's user.
pub(super) fn user_of<'a>(context: &str, kubeconfigs: &'a KubeconfigSet) -> Option<&'a str> {
    let (_, item) = kubeconfigs.find("contexts", context)?;
    item.get("context")?.get_str("user")
}
