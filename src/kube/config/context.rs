//! Finding a context across the kubeconfig files, as kubectl merges them: the first file to name a thing wins.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::{ExecEntry, MAX_FILE};
use crate::base::error::{Kind, Result};
use crate::http::Roots;
use crate::kube::api::{self, Server};
use crate::os::env::Environment;
use crate::os::files;

pub struct Context {
    pub name: String,
    pub exec: ExecEntry,
    pub namespace: Option<String>,
    /// The name of its cluster entry, which the AWS CLI makes the cluster's ARN.
    pub cluster_entry: String,
    /// A setting of its user that makes kubectl act as someone other than the exec entry's identity.
    pub other_identity: Option<&'static str>,
    /// With the file that holds it.
    cluster: Option<(Cluster, PathBuf)>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Document {
    current_context: Option<String>,
    clusters: Option<Vec<Named>>,
    contexts: Option<Vec<Named>>,
    users: Option<Vec<Named>>,
}

/// An item of one of the lists. Only the field of its own list is there.
#[derive(Deserialize)]
struct Named {
    name: Option<String>,
    cluster: Option<Cluster>,
    context: Option<References>,
    user: Option<User>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Cluster {
    server: Option<String>,
    certificate_authority: Option<String>,
    certificate_authority_data: Option<String>,
    insecure_skip_tls_verify: Option<bool>,
    proxy_url: Option<String>,
    tls_server_name: Option<String>,
}

#[derive(Deserialize)]
struct References {
    cluster: Option<String>,
    namespace: Option<String>,
    user: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct User {
    exec: Option<ExecEntry>,
    token: Option<String>,
    #[serde(rename = "tokenFile")]
    token_file: Option<String>,
    client_certificate: Option<String>,
    client_certificate_data: Option<String>,
    r#as: Option<String>,
}

/// Each file with what it holds. A missing file holds nothing.
struct Documents<'a>(Vec<(&'a Path, Document)>);

/// The flag's file, else those in `KUBECONFIG`, else `~/.kube/config`.
pub fn search_path(flag: Option<&Path>, env: &Environment) -> Vec<PathBuf> {
    let listed = std::env::split_paths(env.raw("KUBECONFIG").unwrap_or_default())
        .filter(|path| !path.as_os_str().is_empty());
    let paths: Vec<PathBuf> = flag.map_or_else(|| listed.collect(), |path| vec![path.to_owned()]);
    if paths.is_empty() {
        vec![env.expand("~/.kube/config")]
    } else {
        paths
    }
}

/// kubectl takes an empty setting as unset.
fn filled(setting: &Option<String>) -> Option<&str> {
    setting.as_deref().filter(|text| !text.is_empty())
}

impl<'a> Documents<'a> {
    fn read(paths: &'a [PathBuf]) -> Result<Self> {
        let read = |path: &'a PathBuf| {
            let text = files::read_text(path, MAX_FILE)?.unwrap_or_default();
            Ok((
                path.as_path(),
                crate::kube::yaml::parse::<Option<Document>>(&text, path)?.unwrap_or_default(),
            ))
        };
        paths.iter().map(read).collect::<Result<_>>().map(Self)
    }

    fn current_context(&self) -> Option<&str> {
        self.0
            .iter()
            .find_map(|(_, document)| filled(&document.current_context))
    }

    fn item(
        &self,
        list: fn(&Document) -> &Option<Vec<Named>>,
        name: &str,
    ) -> Option<(&Named, &Path)> {
        self.0.iter().find_map(|(path, document)| {
            Some((
                list(document)
                    .iter()
                    .flatten()
                    .find(|item| item.name.as_deref() == Some(name))?,
                *path,
            ))
        })
    }
}

impl User {
    fn other_identity(&self) -> Option<&'static str> {
        let settings = [
            ("token", &self.token),
            ("tokenFile", &self.token_file),
            ("client-certificate", &self.client_certificate),
            ("client-certificate-data", &self.client_certificate_data),
            ("as", &self.r#as),
        ];
        settings
            .into_iter()
            .find_map(|(name, value)| filled(value).map(|_| name))
    }
}

impl Context {
    pub fn current_name(paths: &[PathBuf]) -> Result<Option<String>> {
        Ok(Documents::read(paths)?.current_context().map(str::to_owned))
    }

    /// The context called `name`, or the current one.
    pub fn find(name: Option<&str>, paths: &[PathBuf]) -> Result<Self> {
        let documents = Documents::read(paths)?;
        let place = paths
            .iter()
            .map(|path| path.display().to_string())
            .collect::<Vec<String>>()
            .join(" or ");
        let absent = |what: String| {
            Kind::Input.error(
                format!("there is no {what} in {place}"),
                "Choose one of `kubectl config get-contexts` with --context",
            )
        };

        let name = name
            .or(documents.current_context())
            .ok_or_else(|| absent("current context".to_owned()))?;
        let references = (documents.item(|document| &document.contexts, name))
            .and_then(|(item, _)| item.context.as_ref())
            .ok_or_else(|| absent(format!("context {name}")))?;
        let user = (documents.item(
            |document| &document.users,
            references.user.as_deref().unwrap_or_default(),
        ))
        .and_then(|(item, _)| item.user.as_ref());
        let exec = user
            .and_then(|user| user.exec.clone())
            .ok_or_else(|| absent(format!("exec entry for the user of context {name}")))?;
        let cluster_entry = references.cluster.clone().unwrap_or_default();
        Ok(Self {
            name: name.to_owned(),
            exec,
            namespace: filled(&references.namespace).map(str::to_owned),
            other_identity: user.and_then(User::other_identity),
            cluster: (documents.item(|document| &document.clusters, &cluster_entry))
                .and_then(|(item, path)| Some((item.cluster.clone()?, path.to_owned()))),
            cluster_entry,
        })
    }

    /// The name that kubectl expects in the server's certificate, in place of the server's own.
    pub fn tls_server_name(&self) -> Option<&str> {
        filled(&self.cluster.as_ref()?.0.tls_server_name)
    }

    /// Apart from `find`, so that a command that needs only the exec entry works whatever the cluster entry holds.
    pub fn server(&self) -> Result<Server> {
        let broken = |problem: &str| {
            Kind::Input.error(
                format!("the cluster of context {} {problem}", self.name),
                "Correct the kubeconfig",
            )
        };
        let (cluster, file) = self
            .cluster
            .as_ref()
            .ok_or_else(|| broken("is not among the kubeconfig's clusters"))?;
        let server = filled(&cluster.server)
            .ok_or_else(|| broken("has no server"))?
            .trim();
        let url = if server.contains("://") {
            server.parse()
        } else {
            format!("https://{server}").parse()
        };

        let named_by = |setting: &str| format!("the {setting} of context {}", self.name);
        let is_unverified = cluster.insecure_skip_tls_verify == Some(true);
        let roots = match (
            filled(&cluster.certificate_authority_data),
            filled(&cluster.certificate_authority),
        ) {
            (None, None) if is_unverified => Roots::Unverified,
            (None, None) => Roots::System,
            _ if is_unverified => {
                return Err(broken(
                    "has both a certificate authority and insecure-skip-tls-verify, which kubectl refuses",
                ));
            }
            (Some(data), _) => api::authority(data, named_by("certificate-authority-data"))?,
            (None, Some(path)) => Roots::File {
                path: file.parent().unwrap_or(file).join(path),
                named_by: named_by("certificate-authority"),
            },
        };
        Ok(Server {
            url: url.map_err(|rule: String| broken(&format!("has an invalid server: {rule}")))?,
            roots,
            proxy_url: filled(&cluster.proxy_url).map(str::to_owned),
        })
    }
}
