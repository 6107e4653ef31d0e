//! The cluster, user and context that `kubeconfig add` writes for one EKS cluster.

use ekstoken_base::error::{Kind, Result};
use ekstoken_base::names::Namespace;
use ekstoken_base::os::host::ApiVersion;
use ekstoken_entry::{EntryCommand, INSTALL_HINT};
use serde_json::{Value, json};

use crate::cluster_settings::ClusterUpdate;
use crate::conversion::without_record;
use crate::search_record::{SearchCommand, SearchRecord};
use crate::sharing::user_of;
use crate::store::KubeconfigSet;

/// Settings of a user that a client prefers to an exec entry, or refuses to have beside one.
const OTHER_CREDENTIALS: [&str; 7] = [
    "token",
    "tokenFile",
    "password",
    "auth-provider",
    "client-key",
    "client-key-data",
    "client-certificate-data",
];
/// Variables that choose who signs. Left over in `env`, they could contradict the new arguments.
const IDENTITY_VARIABLES: [&str; 3] = ["AWS_PROFILE", "AWS_DEFAULT_PROFILE", "DEFAULT_ROLE"];

/// The names and settings of the three items. It has no `Debug`: the proxy may have a password.
#[derive(Clone)]
pub struct Addition {
    pub cluster: String,
    /// The user's name, unless other contexts depend on a user of that name.
    pub user: String,
    pub context: String,
    pub cluster_update: ClusterUpdate,
    pub command: EntryCommand,
    pub entry: EntryUpdate,
    /// With none, a context keeps the namespace that it has.
    pub namespace: Option<Namespace>,
    /// With none, a context loses its record, so that no search will prune it.
    pub search: Option<SearchCommand>,
}

/// What becomes of the user's exec entry.
#[derive(Clone, PartialEq, Eq)]
pub enum EntryUpdate {
    /// These arguments alone say who signs.
    New(Vec<String>),
    /// It gets these arguments, and keeps its variables.
    SameSigner(Vec<String>),
    /// The user and the context stay as they are.
    Kept,
}

impl Addition {
    /// Whether the files have the cluster, the context and its user, going by their names.
    pub fn is_in(&self, kubeconfigs: &KubeconfigSet) -> bool {
        let Some(user) = user_of(&self.context, kubeconfigs) else {
            return false;
        };
        kubeconfigs.find("clusters", &self.cluster).is_some()
            && kubeconfigs.find("users", user).is_some()
    }

    /// The cluster that a context of this name has, if it is another one with another server.
    pub fn displaced_cluster<'a>(&self, kubeconfigs: &'a KubeconfigSet) -> Option<&'a str> {
        let (_, context) = kubeconfigs.find("contexts", &self.context)?;
        let name = context.get("context")?.get_str("cluster")?;
        let (_, cluster) = kubeconfigs.find("clusters", name)?;
        let server = cluster.get("cluster")?.get_str("server")?;
        if name == self.cluster || server.eq_ignore_ascii_case(&self.cluster_update.endpoint) {
            return None;
        }
        Some(name)
    }

    pub(super) fn fill_context(&self, context: &mut Value, user: &str) {
        context["cluster"] = json!(self.cluster);
        context["user"] = json!(user);
        if let Some(namespace) = &self.namespace {
            context["namespace"] = json!(namespace.as_str());
        }

        let mut extensions = context["extensions"]
            .as_array()
            .cloned()
            .unwrap_or_default();
        let Some(search) = &self.search else {
            extensions.retain(|item| !SearchRecord::is_extension(item));
            return shorten_list(context, "extensions", extensions);
        };
        let record = SearchRecord::new(search, &self.cluster, user).to_extension();
        match extensions.iter().position(SearchRecord::is_extension) {
            Some(index) => extensions[index] = record,
            None => extensions.push(record),
        }
        context["extensions"] = Value::Array(extensions);
    }

    pub(super) fn fill_user(&self, user: &mut Value) -> Result<()> {
        let (EntryUpdate::New(args) | EntryUpdate::SameSigner(args)) = &self.entry else {
            return Ok(());
        };
        let keeps_signer = matches!(self.entry, EntryUpdate::SameSigner(_));
        if !keeps_signer {
            self.refuse_other_credentials(user)?;
        }
        let exec = &mut user["exec"];
        if !keeps_signer || exec["apiVersion"] != ApiVersion::V1.as_str() {
            exec["apiVersion"] = json!(ApiVersion::V1Beta1.as_str());
        }
        let old_command = exec["command"].as_str().unwrap_or_default();
        if !keeps_signer || !self.command.is_served_by(old_command) {
            exec["command"] = json!(self.command.replacing(old_command));
        }
        exec["args"] = json!(args);
        if keeps_signer {
            return Ok(());
        }
        exec["installHint"] = json!(INSTALL_HINT);
        let mut variables = exec["env"].as_array().cloned().unwrap_or_default();
        variables.retain(|variable| !chooses_identity(variable));
        shorten_list(exec, "env", variables);

        // A revert would hand the new arguments to a program that does not take them.
        let extensions = without_record(&user["extensions"]);
        shorten_list(user, "extensions", extensions);
        Ok(())
    }

    fn refuse_other_credentials(&self, user: &Value) -> Result<()> {
        for key in OTHER_CREDENTIALS {
            if !user[key].is_null() && user[key] != "" {
                let name = &self.user;
                return Err(Kind::Input.error(
                    format!("the kubeconfig's user {name} already signs in with its {key}"),
                    "Choose another name with --user-alias, or remove that user",
                ));
            }
        }
        Ok(())
    }
}

fn chooses_identity(variable: &Value) -> bool {
    let name = variable["name"].as_str().unwrap_or_default();
    IDENTITY_VARIABLES.contains(&name)
}

pub(crate) fn remove_key(map: &mut Value, key: &str) {
    if let Value::Object(entries) = map {
        entries.shift_remove(key);
    }
}

/// Leaves only `kept` in the list at `key`. If that empties the list, the key goes too.
fn shorten_list(map: &mut Value, key: &str, kept: Vec<Value>) {
    let old_length = map[key].as_array().map_or(0, Vec::len);
    if kept.len() == old_length {
        return;
    }
    if kept.is_empty() {
        remove_key(map, key);
    } else {
        map[key] = Value::Array(kept);
    }
}
