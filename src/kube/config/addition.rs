//! The cluster, user and context of one EKS cluster, merged into what the files already hold.

use serde_json::{Value, json};

use super::conversion::without_record;
use super::exec_entry::INSTALL_HINT;
use super::{KubeconfigSet, Revision};
use crate::base::error::{Kind, Result};
use crate::kube::yaml::Spellings;
use crate::os::exec_info::ApiVersion;

/// A client uses these in place of an exec entry, or refuses to have both.
const OTHER_CREDENTIALS: [&str; 7] = [
    "token",
    "tokenFile",
    "password",
    "auth-provider",
    "client-key",
    "client-key-data",
    "client-certificate-data",
];
/// Left in `env` from an earlier entry, these would have someone else sign than the arguments say.
const IDENTITY_VARIABLES: [&str; 3] = ["AWS_PROFILE", "AWS_DEFAULT_PROFILE", "DEFAULT_ROLE"];

/// Has no `Debug`: the proxy may have a password.
pub struct Addition {
    pub cluster: String,
    pub user: String,
    pub context: String,
    pub server: String,
    pub authority_data: Option<String>,
    pub proxy_url: Option<String>,
    pub command: String,
    pub args: Vec<String>,
}

/// Additions being laid over the files of a store. Each item goes where kubectl will find it first.
pub struct Placement<'a> {
    store: &'a KubeconfigSet,
    /// The data that each file is to hold, for those that are affected.
    wanted: Vec<Option<Value>>,
}

impl Addition {
    pub fn is_in(&self, store: &KubeconfigSet) -> bool {
        let names = [
            ("clusters", &self.cluster),
            ("users", &self.user),
            ("contexts", &self.context),
        ];
        names
            .iter()
            .all(|(list, name)| store.find(list, name).is_some())
    }

    fn fill_cluster(&self, cluster: &mut Value) {
        if let Some(data) = &self.authority_data {
            cluster["certificate-authority-data"] = json!(data);
            // kubectl refuses either of these beside that.
            remove(cluster, "certificate-authority");
            remove(cluster, "insecure-skip-tls-verify");
        }
        cluster["server"] = json!(self.server);
        if let Some(url) = &self.proxy_url {
            cluster["proxy-url"] = json!(url);
        }
    }

    fn fill_user(&self, user: &mut Value) -> Result<()> {
        if let Some(key) = OTHER_CREDENTIALS
            .iter()
            .find(|key| !user[key].is_null() && user[key] != "")
        {
            let cause = format!(
                "the kubeconfig's user {} already signs in with its {key}",
                self.user
            );
            return Err(Kind::Input.error(
                cause,
                "Choose another name with --user-alias, or remove that user",
            ));
        }
        let exec = &mut user["exec"];
        exec["apiVersion"] = json!(ApiVersion::V1Beta1.as_str());
        exec["command"] = json!(self.command);
        exec["args"] = json!(self.args);
        exec["installHint"] = json!(INSTALL_HINT);
        let is_kept = |variable: &&Value| {
            !IDENTITY_VARIABLES
                .iter()
                .any(|name| variable["name"] == *name)
        };
        let env = exec["env"]
            .as_array()
            .map(|env| env.iter().filter(is_kept).cloned().collect());
        shorten(exec, "env", env.unwrap_or_default());
        // The arguments are no longer those of the program that the entry was converted from.
        shorten(user, "extensions", without_record(&user["extensions"]));
        Ok(())
    }
}

impl<'a> Placement<'a> {
    pub fn new(store: &'a KubeconfigSet) -> Self {
        Self {
            store,
            wanted: vec![None; store.files.len()],
        }
    }

    /// Gives the file that has the context, by its place in the store.
    pub fn add(&mut self, addition: &Addition) -> Result<usize> {
        let (home, cluster) = self.item("clusters", &addition.cluster, 0);
        addition.fill_cluster(&mut cluster["cluster"]);
        let (file, context) = self.item("contexts", &addition.context, home);
        context["context"]["cluster"] = json!(addition.cluster);
        context["context"]["user"] = json!(addition.user);
        addition.fill_user(&mut self.item("users", &addition.user, home).1["user"])?;
        Ok(file)
    }

    /// The first file that names a current context.
    pub fn file_with_current_context(&self) -> Option<usize> {
        let current = self
            .store
            .files
            .iter()
            .map(|file| file.document.root().text("current-context"));
        current
            .into_iter()
            .position(|name| name.is_some_and(|name| !name.is_empty()))
    }

    /// Makes a context of this file the current one, in an earlier file if that one would overrule it.
    pub fn select(&mut self, context: &str, file: usize) {
        self.data(
            self.file_with_current_context()
                .map_or(file, |chooser| chooser.min(file)),
        )["current-context"] = json!(context);
    }

    pub fn revisions(&self) -> Result<Vec<Revision<'a>>> {
        let affected = self.store.files.iter().zip(&self.wanted);
        affected
            .filter_map(|(file, wanted)| {
                file.revise(wanted.as_ref()?, &Spellings::new()).transpose()
            })
            .collect()
    }

    fn data(&mut self, file: usize) -> &mut Value {
        self.wanted[file].get_or_insert_with(|| {
            let mut data = self.store.files[file].document.root().value();
            for (key, value) in [("apiVersion", "v1"), ("kind", "Config")] {
                if data[key].is_null() {
                    data[key] = json!(value);
                }
            }
            data
        })
    }

    /// The item of this name and its file. A new one goes into `home`.
    fn item(&mut self, list: &str, name: &str, home: usize) -> (usize, &mut Value) {
        let file = self.store.find(list, name).map_or(home, |(file, _)| file);
        let list = &mut self.data(file)[list];
        let mut items = if let Value::Array(items) = list.take() {
            items
        } else {
            Vec::new()
        };
        let index = items
            .iter()
            .position(|item| item["name"] == name)
            .unwrap_or_else(|| {
                items.push(json!({ "name": name }));
                items.len() - 1
            });
        *list = Value::Array(items);
        (file, &mut list[index])
    }
}

fn remove(map: &mut Value, key: &str) {
    map.as_object_mut().map(|map| map.shift_remove(key));
}

/// Leaves only `kept` in a list, and drops the list if that empties it.
fn shorten(map: &mut Value, key: &str, kept: Vec<Value>) {
    match map[key]
        .as_array()
        .is_some_and(|items| items.len() > kept.len())
    {
        true if kept.is_empty() => remove(map, key),
        true => map[key] = kept.into(),
        false => {}
    }
}
