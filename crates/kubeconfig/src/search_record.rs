//! The record of which search wrote a context, and removing what it wrote for deleted clusters.
//!
//! It is kept among the context's `extensions`, which kubectl preserves when it rewrites a file.

use clap::{Args, FromArgMatches};
use ekstoken_args::{Flag, Options};
use ekstoken_base::error::Result;
use ekstoken_base::iam::ClusterArn;
use ekstoken_base::names::ProfileName;
use ekstoken_base::text::shell_word;
use ekstoken_broker::RegionChoice;
use ekstoken_entry::TokenCall;
use ekstoken_yaml::Node;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::options::Add;
use crate::placement::{ContextPlace, Placement, UnusedUsers};
use crate::store::KubeconfigSet;

const EXTENSION_NAME: &str = "ekstoken/search";
/// Version 1 has only the search's key as its command.
const VERSION: u64 = 2;
const COMMAND_START: &str = "kubeconfig add --all";

/// A search, as a command line.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct SearchCommand(pub String);

impl SearchCommand {
    fn append(&mut self, flag: &str, values: &[impl ToString]) {
        for value in values {
            self.append_flag(Flag::new(flag.to_owned(), &value.to_string()));
        }
    }

    fn append_flag(&mut self, flag: Flag) {
        for argument in flag.into_arguments() {
            self.0 += &format!(" {}", shell_word(&argument));
        }
    }

    fn parse(&self) -> Option<Add> {
        let arguments = shlex::split(self.0.strip_prefix("kubeconfig ")?)?;
        let parser = Add::augment_args(clap::Command::new("add"));
        let add = Add::from_arg_matches(&parser.try_get_matches_from(arguments).ok()?).ok()?;
        add.all.then_some(add)
    }
}

impl Add {
    /// What tells one search from another. Regions and `--account` are left out: they only decide
    /// how much of a search one run covers.
    pub(crate) fn key(&self) -> SearchCommand {
        let identity = &self.options.identity;
        let mut key = self.naming();
        if self.profiles.is_empty() {
            key.append("--profile", identity.profile.as_slice());
        }
        key.append("--sso-session", identity.sso_session.as_slice());
        key.append("--sso-role", &identity.sso_role);
        key.append("--role-arn", identity.role_arn.as_slice());
        key
    }

    /// The command that repeats the search.
    pub(crate) fn command(&self) -> Result<SearchCommand> {
        let mut command = self.naming();
        command.append("--regions", &self.regions);
        command.append("--assume-role-arn", self.assume_role_arn.as_slice());
        let mut options = self.options.clone();
        if let Some(url) = options.verify.proxy_url.take() {
            command.append("--proxy-url", &[url.expose()]);
        }
        command.append("--command", self.editing.given_command()?.as_slice());
        for flag in options.flags()? {
            if self.profiles.is_empty() || flag.name != "--profile" {
                command.append_flag(flag);
            }
        }
        Ok(command)
    }

    /// The start of both, which says where to look and what to call the entries.
    fn naming(&self) -> SearchCommand {
        let mut command = SearchCommand(COMMAND_START.to_owned());
        let mut patterns = self.profiles.clone();
        patterns.sort();
        command.append("--profiles", &patterns);
        command.append("--alias", self.alias.as_slice());
        command.append("--user-alias", self.user_alias.as_slice());
        command.append(
            "--endpoint-url",
            self.options.network.endpoint_url.as_slice(),
        );
        command
    }
}

/// What a search wrote for one context. Kubeconfigs hold this format, so it must not change.
#[derive(Clone, Serialize, Deserialize)]
pub struct SearchRecord {
    version: u64,
    command: SearchCommand,
    /// The cluster's name in the kubeconfig, which is its ARN.
    pub cluster: String,
    pub user: String,
}

impl SearchRecord {
    pub fn new(command: &SearchCommand, cluster: &str, user: &str) -> Self {
        Self {
            version: VERSION,
            command: command.clone(),
            cluster: cluster.to_owned(),
            user: user.to_owned(),
        }
    }

    /// The record of an item of `contexts`. A record that is damaged or of a later version does not
    /// count, nor one whose context has been pointed elsewhere since.
    fn of(item: Node) -> Option<Self> {
        let context = item.get("context")?;
        let mut extensions = context.get("extensions")?.items();
        let found = extensions.find(|found| found.get_str("name") == Some(EXTENSION_NAME))?;
        let Ok(record) = serde_json::from_value::<Self>(found.get("extension")?.value()) else {
            return None;
        };
        let is_as_written = context.get_str("cluster") == Some(&record.cluster)
            && context.get_str("user") == Some(&record.user);
        if !(1..=VERSION).contains(&record.version) || !is_as_written {
            return None;
        }
        Some(record)
    }

    /// The record as an item of `extensions`.
    pub fn to_extension(&self) -> Value {
        json!({ "name": EXTENSION_NAME, "extension": self })
    }

    pub fn is_extension(item: &Value) -> bool {
        item["name"] == EXTENSION_NAME
    }
}

/// A context that a search wrote.
#[derive(Clone)]
pub struct RecordedContext {
    pub name: String,
    /// The index of its file in the set.
    pub file: usize,
    pub cluster: ClusterArn,
    pub search: Add,
    /// That search's key.
    pub key: SearchCommand,
    /// The profile that its entry names.
    pub profile: Option<ProfileName>,
    record: SearchRecord,
}

/// What one search found as one profile. It tells a context from any other, whatever its name.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Find {
    pub search: SearchCommand,
    /// The cluster's ARN.
    pub cluster: String,
    pub profile: Option<String>,
}

impl RecordedContext {
    pub fn find(&self) -> Find {
        Find {
            search: self.key.clone(),
            cluster: self.record.cluster.clone(),
            profile: self.profile.as_ref().map(ToString::to_string),
        }
    }

    fn of(item: Node, file: usize, kubeconfigs: &KubeconfigSet) -> Option<Self> {
        let record = SearchRecord::of(item)?;
        let cluster: ClusterArn = record.cluster.parse().ok()?;
        let mut search = record.command.parse()?;
        let mut entry = entry_options(&record.user, kubeconfigs).unwrap_or_default();
        let profile = entry.identity.profile.clone();
        // What version 1 does not record is taken from the entry that the search wrote.
        if record.version == 1 {
            (
                entry.identity.cluster_name,
                entry.identity.cluster_id,
                entry.identity.region,
            ) = (None, None, None);
            if entry.identity.sso_session.is_some() {
                entry.guard.account = None;
            }
            if !search.profiles.is_empty() {
                entry.identity.profile = None;
            }
            search.options = search.options.added_to(entry);
            search.regions = vec![RegionChoice::Named(cluster.region.clone())];
        }
        Some(Self {
            name: item.get_str("name")?.to_owned(),
            file,
            cluster,
            key: search.key(),
            search,
            profile,
            record,
        })
    }
}

fn entry_options(user: &str, kubeconfigs: &KubeconfigSet) -> Option<Options> {
    let (_, entry) = kubeconfigs.exec_entry(user)?;
    Some(TokenCall::of(&entry).ok()?.options)
}

/// The contexts that searches wrote, in every file.
pub fn recorded_contexts(kubeconfigs: &KubeconfigSet) -> Vec<RecordedContext> {
    let mut contexts: Vec<RecordedContext> = Vec::new();
    for (file, kubeconfig) in kubeconfigs.files.iter().enumerate() {
        let items = kubeconfig.items("contexts");
        contexts.extend(items.filter_map(|item| RecordedContext::of(item, file, kubeconfigs)));
    }
    contexts
}

/// Removes these contexts, and those of their clusters and users that no other context refers to.
/// A context that the placement has given to another cluster stays, and is not returned.
pub fn prune(placement: &mut Placement, stale: Vec<RecordedContext>) -> Vec<RecordedContext> {
    let all = places_of(&stale);
    let mut removed = stale;
    removed.retain(|context| {
        let item = placement.item(context.file, "contexts", &context.name);
        item["context"]["cluster"] == context.record.cluster
    });
    placement.remove_contexts(&places_of(&removed));
    placement.remove_unused(&all, UnusedUsers::AsWritten);
    removed
}

fn places_of(contexts: &[RecordedContext]) -> Vec<ContextPlace> {
    contexts
        .iter()
        .map(|it| (it.file, it.name.clone()))
        .collect()
}
