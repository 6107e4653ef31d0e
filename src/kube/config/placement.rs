//! Merging additions into the kubeconfig files, each item where kubectl will find it first.

use serde_json::{Value, json};

use super::addition::Addition;
use super::store::{Kubeconfig, KubeconfigSet, Revision};
use crate::base::error::Result;
use crate::kube::yaml::ExactTexts;

/// Changes to a set of files that are not yet saved. A file goes by its index in the set.
pub struct Placement<'a> {
    kubeconfigs: &'a KubeconfigSet,
    /// The data that each file is to hold, or `None` for a file that has not been touched.
    wanted: Vec<Option<Value>>,
}

impl<'a> Placement<'a> {
    pub fn new(kubeconfigs: &'a KubeconfigSet) -> Self {
        Self {
            kubeconfigs,
            wanted: vec![None; kubeconfigs.files.len()],
        }
    }

    /// Adds or updates the three items, and returns the file that has the context.
    ///
    /// A new cluster goes into the first file, and a new context or user goes beside its cluster.
    pub fn add(&mut self, addition: &Addition) -> Result<usize> {
        let cluster_file = self.file_with("clusters", &addition.cluster).unwrap_or(0);
        let item = self.item(cluster_file, "clusters", &addition.cluster);
        addition.fill_cluster(&mut item["cluster"]);

        let context_file = self
            .file_with("contexts", &addition.context)
            .unwrap_or(cluster_file);
        let item = self.item(context_file, "contexts", &addition.context);
        addition.fill_context(&mut item["context"]);

        let user_file = self
            .file_with("users", &addition.user)
            .unwrap_or(cluster_file);
        let item = self.item(user_file, "users", &addition.user);
        addition.fill_user(&mut item["user"])?;
        Ok(context_file)
    }

    /// The first file that names a current context.
    pub fn file_with_current_context(&self) -> Option<usize> {
        self.kubeconfigs.files.iter().position(has_current_context)
    }

    /// Makes a context the current one. That is written in the context's own file, unless an
    /// earlier file names a current context and would overrule it.
    pub fn select(&mut self, context: &str, context_file: usize) {
        let file = match self.file_with_current_context() {
            Some(other_file) => other_file.min(context_file),
            None => context_file,
        };
        self.data(file)["current-context"] = json!(context);
    }

    /// The new contents of the files that change.
    pub fn revisions(&self) -> Result<Vec<Revision<'a>>> {
        let mut revisions = Vec::new();
        for (file, wanted) in self.kubeconfigs.files.iter().zip(&self.wanted) {
            if let Some(wanted) = wanted
                && let Some(revision) = file.revise(wanted, &ExactTexts::new())?
            {
                revisions.push(revision);
            }
        }
        Ok(revisions)
    }

    fn file_with(&self, list: &str, name: &str) -> Option<usize> {
        let (file, _) = self.kubeconfigs.find(list, name)?;
        Some(file)
    }

    /// The data that a file is to hold, for changing.
    fn data(&mut self, file: usize) -> &mut Value {
        let kubeconfig = &self.kubeconfigs.files[file];
        self.wanted[file].get_or_insert_with(|| data_with_header(kubeconfig))
    }

    /// The item of this name in one of a file's lists. It is appended if it is not there.
    fn item(&mut self, file: usize, list: &str, name: &str) -> &mut Value {
        let list = &mut self.data(file)[list];
        let mut items = match list.take() {
            Value::Array(items) => items,
            _ => Vec::new(),
        };
        let index = match items.iter().position(|item| item["name"] == name) {
            Some(index) => index,
            None => {
                items.push(json!({ "name": name }));
                items.len() - 1
            }
        };
        *list = Value::Array(items);
        &mut list[index]
    }
}

fn has_current_context(file: &Kubeconfig) -> bool {
    let name = file.document.root().get_str("current-context");
    name.is_some_and(|name| !name.is_empty())
}

/// A file's data, with the `apiVersion` and `kind` that a new or empty file lacks.
fn data_with_header(file: &Kubeconfig) -> Value {
    let mut data = file.document.root().value();
    for (key, value) in [("apiVersion", "v1"), ("kind", "Config")] {
        if data[key].is_null() {
            data[key] = json!(value);
        }
    }
    data
}
