//! Merging additions into the kubeconfig files, each item where kubectl will find it first.

use std::collections::{HashMap, HashSet};

use ekstoken_base::error::Result;
use ekstoken_entry::ExecEntry;
use serde_json::{Value, json};

use crate::Kubeconfig;
use crate::addition::{Addition, EntryUpdate};
use crate::patch::ExactTexts;
use crate::sharing::{ContextLinks, user_of};
use crate::store::{KubeconfigSet, Revision};

/// Changes to a set of files that are not yet saved. A file goes by its index in the set.
pub struct Placement<'a> {
    kubeconfigs: &'a KubeconfigSet,
    /// The data that each file is to hold, or `None` for a file that has not been touched.
    wanted: Vec<Option<Value>>,
    /// Where each item is in `wanted`, by its file and list, and then by its name.
    positions: HashMap<(usize, &'static str), HashMap<String, usize>>,
    /// The contexts in these files and in the further ones, and those placed so far.
    links: ContextLinks,
    /// The contexts of the further files alone.
    other_links: ContextLinks,
}

/// Where an addition went, and what it replaced.
pub struct Placed {
    pub context_file: usize,
    pub effect: Effect,
    /// The name of the context's user.
    pub user: String,
    /// The context because of which the user could not have the name that was asked for.
    pub name_kept_for: Option<String>,
    /// Another context whose server or proxy changes, since it has the same cluster.
    pub also_redirected: Option<String>,
    /// The settings of the user that the context had, or else of the user that is overwritten.
    old_user: Option<Value>,
    new_user: Value,
}

/// What an addition does to its context, counting the context's cluster and user.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Added,
    Updated,
    Unchanged,
}

/// A context that is to go, by its file and its name.
pub type ContextPlace = (usize, String);

/// Which of the users that no context is left to refer to go as well.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum UnusedUsers {
    All,
    /// Those that have nothing but an entry that runs `token`.
    AsWritten,
}

impl Placed {
    /// Whether a user with other settings was in use before.
    pub fn replaces_a_user(&self) -> bool {
        let old_user = self.old_user.as_ref();
        old_user.is_some_and(|old| *old != self.new_user)
    }

    pub fn old_entry(&self) -> Option<ExecEntry> {
        exec_entry(self.old_user.as_ref()?)
    }

    pub fn new_entry(&self) -> Option<ExecEntry> {
        exec_entry(&self.new_user)
    }

    /// Whether the old user had a setting that decides who acts, and the new one differs in it.
    pub fn changes_other_identity(&self) -> bool {
        let Some(old) = &self.old_user else {
            return false;
        };
        let keys = ["as", "token", "tokenFile", "client-key", "client-key-data"];
        keys.iter().any(|key| old[key] != self.new_user[key])
    }
}

fn exec_entry(user: &Value) -> Option<ExecEntry> {
    serde_json::from_value(user["exec"].clone()).ok()
}

impl<'a> Placement<'a> {
    /// `other_links` are those of any further files that clients read together with these.
    pub fn new(kubeconfigs: &'a KubeconfigSet, other_links: ContextLinks) -> Self {
        let mut links = other_links.clone();
        links.extend(kubeconfigs);
        Self {
            kubeconfigs,
            wanted: vec![None; kubeconfigs.files.len()],
            positions: HashMap::new(),
            links,
            other_links,
        }
    }

    /// Adds or updates the three items.
    ///
    /// A new cluster goes into the first file, and a new context or user goes beside its cluster.
    pub fn add(&mut self, addition: &Addition) -> Result<Placed> {
        let cluster_file = self.file_with("clusters", &addition.cluster).unwrap_or(0);
        if addition.entry == EntryUpdate::Kept {
            return Ok(self.keep(addition));
        }
        let also_redirected = self.place_cluster(addition, cluster_file);

        let present_user = user_of(&addition.context, self.kubeconfigs);
        let (user, name_kept_for) = self.choose_user(addition, present_user)?;
        let context_file = self
            .file_with("contexts", &addition.context)
            .unwrap_or(cluster_file);
        let old_user = self.user_settings(present_user.unwrap_or(&user));
        self.links.link(&addition.context, &user, &addition.cluster);
        let item = self.item(context_file, "contexts", &addition.context);
        addition.fill_context(&mut item["context"], &user);

        // A context that leaves a shared user takes a copy of it, and so keeps its `env`.
        let is_leaving = name_kept_for.is_some()
            && present_user == Some(&addition.user)
            && self.file_with("users", &user).is_none();
        let original = if is_leaving { &addition.user } else { &user };
        let user_file = self.file_with("users", original).unwrap_or(cluster_file);
        let mut new_user = self.user_settings(original).unwrap_or_default();
        addition.fill_user(&mut new_user)?;
        self.item(user_file, "users", &user)["user"] = new_user.clone();

        Ok(Placed {
            context_file,
            effect: self.effect(addition, &user),
            user,
            name_kept_for,
            also_redirected,
            old_user,
            new_user,
        })
    }

    /// Brings only the cluster's address up to date.
    fn keep(&mut self, addition: &Addition) -> Placed {
        let file = self.file_with("clusters", &addition.cluster);
        let also_redirected = file.and_then(|file| self.place_cluster(addition, file));
        let user = user_of(&addition.context, self.kubeconfigs).unwrap_or_default();
        let old_user = self.user_settings(user);
        Placed {
            context_file: self.file_with("contexts", &addition.context).unwrap_or(0),
            effect: self.effect(addition, user),
            user: user.to_owned(),
            name_kept_for: None,
            also_redirected,
            new_user: old_user.clone().unwrap_or_default(),
            old_user,
        }
    }

    fn effect(&self, addition: &Addition, user: &str) -> Effect {
        if self.file_with("contexts", &addition.context).is_none() {
            return Effect::Added;
        }
        let items = [
            ("clusters", addition.cluster.as_str()),
            ("contexts", &addition.context),
            ("users", user),
        ];
        for (list, name) in items {
            let stored = self.kubeconfigs.find(list, name).map(|(_, item)| item);
            if let Some(wanted) = self.touched_item(list, name)
                && !stored.is_some_and(|stored| stored.holds(wanted))
            {
                return Effect::Updated;
            }
        }
        Effect::Unchanged
    }

    /// The item as it is to be, if anything in its list has been touched.
    fn touched_item(&self, list: &'static str, name: &str) -> Option<&Value> {
        let own_file = self.file_with(list, name);
        let mut files = (0..self.wanted.len()).filter(|&it| own_file.is_none_or(|own| own == it));
        files.find_map(|file| {
            let position = *self.positions.get(&(file, list))?.get(name)?;
            Some(&self.wanted[file].as_ref()?[list][position])
        })
    }

    /// Fills in the cluster. If that moves it, returns another context that uses it.
    fn place_cluster(&mut self, addition: &Addition, file: usize) -> Option<String> {
        let cluster = &mut self.item(file, "clusters", &addition.cluster)["cluster"];
        let old = cluster.clone();
        addition.cluster_update.fill(cluster);
        let is_in_place = ["server", "proxy-url"]
            .iter()
            .all(|key| old[key] == cluster[key]);
        if old.is_null() || is_in_place {
            return None;
        }
        let (cluster, context) = (&addition.cluster, &addition.context);
        let other = self.links.other_with_cluster(cluster, context)?;
        Some(other.to_owned())
    }

    /// The name of the user to write. If it is not the one that was asked for, the context that
    /// depends on that one comes with it.
    fn choose_user(
        &self,
        addition: &Addition,
        present_user: Option<&str>,
    ) -> Result<(String, Option<String>)> {
        let Addition { user, context, .. } = addition;
        let Some(other) = self.links.other_with_user(user, context) else {
            return Ok((user.clone(), None));
        };
        let old_settings = self.user_settings(user).unwrap_or_default();
        let mut new_settings = old_settings.clone();
        addition.fill_user(&mut new_settings)?;
        if new_settings == old_settings {
            return Ok((user.clone(), None));
        }

        let stem = if context == user {
            user.clone()
        } else {
            format!("{context}@{user}")
        };
        let mut name = stem.clone();
        for number in 2.. {
            let is_free = present_user == Some(&name) || self.file_with("users", &name).is_none();
            if is_free && self.links.other_with_user(&name, context).is_none() {
                break;
            }
            name = format!("{stem}@{number}");
        }
        Ok((name, Some(other.to_owned())))
    }

    /// A user's settings, with the changes so far.
    fn user_settings(&self, name: &str) -> Option<Value> {
        if let Some(item) = self.touched_item("users", name) {
            return Some(item["user"].clone()).filter(|user| !user.is_null());
        }
        let (_, item) = self.kubeconfigs.find("users", name)?;
        let settings = item.get("user")?;
        if settings.is_null() {
            return None;
        }
        Some(settings.value())
    }

    /// The current context, as it is on disk.
    pub fn current_context(&self) -> Option<&'a str> {
        let file = &self.kubeconfigs.files[self.file_with_current_context()?];
        file.document.root().get_str("current-context")
    }

    /// The first file that names a current context.
    fn file_with_current_context(&self) -> Option<usize> {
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

    /// The contexts that there will be once the changes are saved.
    fn remaining_links(&self) -> ContextLinks {
        let mut links = self.other_links.clone();
        for (file, wanted) in self.kubeconfigs.files.iter().zip(&self.wanted) {
            match wanted {
                Some(data) => links.extend_with_data(data),
                None => links.extend_with_data(&file.document.root().value()),
            }
        }
        links
    }

    pub(super) fn remove_contexts(&mut self, contexts: &[ContextPlace]) {
        let places = contexts.iter().map(|(file, name)| (*file, name.as_str()));
        self.remove("contexts", &places.collect());
    }

    /// Removes the clusters and users that these contexts had, unless some context still has them.
    pub(super) fn remove_unused(&mut self, contexts: &[ContextPlace], unused_users: UnusedUsers) {
        let (mut clusters, mut users) = (HashSet::new(), HashSet::new());
        for (file, name) in contexts {
            let Some(item) = self.kubeconfigs.item_in(*file, "contexts", name) else {
                continue;
            };
            let setting = |key| item.get("context").and_then(|it| it.get_str(key));
            clusters.extend(setting("cluster"));
            users.extend(setting("user"));
        }
        let links = self.remaining_links();
        clusters.retain(|cluster| !links.has_cluster(cluster));
        users.retain(|user| {
            !links.has_user(user) && (unused_users == UnusedUsers::All || self.is_as_written(user))
        });
        for (list, names) in [("clusters", clusters), ("users", users)] {
            let places = names
                .into_iter()
                .filter_map(|name| Some((self.file_with(list, name)?, name)));
            self.remove(list, &places.collect());
        }
    }

    fn is_as_written(&self, user: &str) -> bool {
        let user = self.user_settings(user).unwrap_or_default();
        let has_only_exec = user.as_object().is_some_and(|fields| fields.len() == 1);
        has_only_exec && user["exec"]["args"][0] == "token"
    }

    /// Removes items from a list, each given by its file and its name.
    fn remove(&mut self, list: &'static str, places: &HashSet<(usize, &str)>) {
        let files: HashSet<usize> = places.iter().map(|&(file, _)| file).collect();
        for file in files {
            if let Some(Value::Array(items)) = self.data(file).get_mut(list) {
                items.retain(|item| !places.contains(&(file, name_of(item))));
            }
            self.positions.remove(&(file, list));
        }
    }

    pub(super) fn file_with(&self, list: &str, name: &str) -> Option<usize> {
        let (file, _) = self.kubeconfigs.find(list, name)?;
        Some(file)
    }

    /// The data that a file is to hold, for changing.
    pub(super) fn data(&mut self, file: usize) -> &mut Value {
        let kubeconfig = &self.kubeconfigs.files[file];
        self.wanted[file].get_or_insert_with(|| data_with_header(kubeconfig))
    }

    /// The item of this name in one of a file's lists. It is appended if it is not there.
    pub(super) fn item(&mut self, file: usize, list: &'static str, name: &str) -> &mut Value {
        let mut items = match self.data(file)[list].take() {
            Value::Array(items) => items,
            _ => Vec::new(),
        };
        let positions = self.positions.entry((file, list)).or_insert_with(|| {
            let names = items.iter().map(|item| name_of(item).to_owned());
            names.zip(0..).collect()
        });
        let position = *positions.entry(name.to_owned()).or_insert(items.len());
        if position == items.len() {
            items.push(json!({ "name": name }));
        }
        let list = &mut self.data(file)[list];
        *list = Value::Array(items);
        &mut list[position]
    }
}

fn name_of(item: &Value) -> &str {
    item["name"].as_str().unwrap_or_default()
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
