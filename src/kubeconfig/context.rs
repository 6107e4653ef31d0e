//! Finding a context across the kubeconfig files, as kubectl merges them: the first file to name a thing wins.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::ExecEntry;
use crate::environment::Environment;
use crate::error::{Kind, Result};
use crate::files::{self, MIB};

const LARGEST_FILE: u64 = 64 * MIB;

pub struct Context {
    pub name: String,
    pub exec: ExecEntry,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Document {
    current_context: Option<String>,
    contexts: Option<Vec<Named>>,
    users: Option<Vec<Named>>,
}

/// An item of one of the lists. Only the field of its own list is there.
#[derive(Deserialize)]
struct Named {
    name: Option<String>,
    context: Option<References>,
    user: Option<User>,
}

#[derive(Deserialize)]
struct References {
    user: Option<String>,
}

#[derive(Deserialize)]
struct User {
    exec: Option<ExecEntry>,
}

/// The flag's file, else those in `KUBECONFIG`, else `~/.kube/config`.
pub fn search_path(flag: Option<&Path>, env: &Environment) -> Vec<PathBuf> {
    let listed =
        std::env::split_paths(env.raw("KUBECONFIG").unwrap_or_default()).filter(|path| !path.as_os_str().is_empty());
    let paths: Vec<PathBuf> = flag.map_or_else(|| listed.collect(), |path| vec![path.to_owned()]);
    if paths.is_empty() { vec![env.expand("~/.kube/config")] } else { paths }
}

impl Context {
    /// The context called `name`, or the current one.
    pub fn find(name: Option<&str>, paths: &[PathBuf]) -> Result<Self> {
        let mut documents: Vec<Document> = Vec::new();
        for path in paths {
            let text = files::read_text(path, LARGEST_FILE)?.unwrap_or_default();
            documents.push(crate::yaml::parse::<Option<Document>>(&text, path)?.unwrap_or_default());
        }
        let place = paths.iter().map(|path| path.display().to_string()).collect::<Vec<String>>().join(" or ");
        let absent = |what: String| {
            Kind::Input.error(
                format!("there is no {what} in {place}"),
                "Choose one of `kubectl config get-contexts` with --context",
            )
        };
        let item = |list: fn(&Document) -> &Option<Vec<Named>>, name: &str| {
            documents
                .iter()
                .flat_map(|document| list(document).iter().flatten())
                .find(|item| item.name.as_deref() == Some(name))
        };

        let current = || {
            documents.iter().filter_map(|document| document.current_context.as_deref()).find(|name| !name.is_empty())
        };
        let name = name.or_else(current).ok_or_else(|| absent("current context".to_owned()))?;
        let references = item(|document| &document.contexts, name)
            .and_then(|item| item.context.as_ref())
            .ok_or_else(|| absent(format!("context {name}")))?;
        let user = item(|document| &document.users, references.user.as_deref().unwrap_or_default());
        let exec = user
            .and_then(|item| item.user.as_ref()?.exec.clone())
            .ok_or_else(|| absent(format!("exec entry for the user of context {name}")))?;
        Ok(Self { name: name.to_owned(), exec })
    }
}
