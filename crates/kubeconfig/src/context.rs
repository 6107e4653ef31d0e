//! One context of the kubeconfig, with its user's exec entry and its cluster.
//!
//! None of these types has `Debug`, since they may hold secrets.

use std::path::{Path, PathBuf, is_separator};

use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::http::{self, Roots, Server};
use ekstoken_base::names::ClusterName;
use ekstoken_base::os::env::Environment;
use ekstoken_base::os::host::ApiVersion;
use ekstoken_entry::{ExecEntry, TokenCall, Unwrapped};
use ekstoken_yaml::{Document, Node};
use serde::Deserialize;

use crate::search_path;
use crate::store::read_document;

/// A context whose user has an exec entry.
pub struct Context {
    pub name: String,
    pub exec: ExecEntry,
    pub namespace: Option<String>,
    /// The name of its cluster in the kubeconfig. The AWS CLI uses the cluster's ARN.
    pub cluster_entry: String,
    /// A setting of its user that makes kubectl act as someone other than the exec entry does.
    pub other_identity: Option<&'static str>,
    cluster: Option<ClusterInFile>,
    pub user: String,
    protocol: ExecProtocol,
    /// The file that holds its user.
    user_file: PathBuf,
}

/// The settings of an exec entry that only the client reads.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct ExecProtocol {
    api_version: Option<String>,
    interactive_mode: Option<String>,
}

#[derive(Deserialize)]
struct ExecSettings {
    #[serde(flatten)]
    entry: ExecEntry,
    #[serde(flatten)]
    protocol: ExecProtocol,
}

/// A cluster's settings, and the file that its relative paths start from.
struct ClusterInFile {
    settings: ClusterSettings,
    file: PathBuf,
}

impl Context {
    /// The name of the current context, if any file chooses one.
    pub fn current_name(paths: &[PathBuf]) -> Result<Option<String>> {
        let config = MergedConfig::read(paths)?;
        Ok(config.current_context().map(str::to_owned))
    }

    /// The context called `name`, or else the current one.
    pub fn find(name: Option<&str>, paths: &[PathBuf]) -> Result<Self> {
        let config = MergedConfig::read(paths)?;
        let Some(name) = name.or(config.current_context()) else {
            return Err(not_found("current context", paths));
        };
        let item = config.find("contexts", name)?;
        let Some(settings) = item.and_then(|(item, _)| item.context) else {
            return Err(not_found(&format!("context {name}"), paths));
        };

        let user_name = settings.user.unwrap_or_default();
        let (user, user_file) = find_user(&config, &user_name)?;
        let other_identity = user.other_identity();
        let Some(exec) = user.exec else {
            let what = format!("exec entry for the user of context {name}");
            return Err(not_found(&what, paths));
        };

        let cluster_entry = settings.cluster.unwrap_or_default();
        let cluster = find_cluster(&config, &cluster_entry)?;
        Ok(Self {
            name: name.to_owned(),
            exec: exec.entry,
            protocol: exec.protocol,
            user: user_name,
            namespace: non_empty(&settings.namespace).map(str::to_owned),
            cluster_entry,
            other_identity,
            cluster,
            user_file: user_file.to_owned(),
        })
    }

    /// Why kubectl would not run its entry at all, if it would not.
    /// <https://github.com/kubernetes/client-go/blob/master/tools/clientcmd/validation.go>
    pub fn refusal(&self) -> Option<Error> {
        let version = non_empty(&self.protocol.api_version);
        let has_mode = non_empty(&self.protocol.interactive_mode).is_some();
        let problem = match ApiVersion::named(&version.into()) {
            Some(ApiVersion::V1Beta1) => return None,
            Some(ApiVersion::V1) if has_mode => return None,
            Some(ApiVersion::V1) => "asks for v1 and has no interactiveMode".to_owned(),
            _ => format!("has the apiVersion {:?}", version.unwrap_or_default()),
        };
        Some(Kind::Input.error(
            format!(
                "kubectl refuses the exec entry of user {}, which {problem}",
                self.user
            ),
            format!(
                "In {}, set its apiVersion to {}",
                self.user_file.display(),
                ApiVersion::V1Beta1.as_str()
            ),
        ))
    }

    /// The names of the contexts that reach its cluster as another user.
    pub fn others_for_cluster(&self, paths: &[PathBuf]) -> Vec<String> {
        let files = MergedConfig::read(paths).map(|config| config.files);
        let mut names = Vec::new();
        for (_, document) in files.iter().flatten() {
            for item in document
                .root()
                .get("contexts")
                .into_iter()
                .flat_map(Node::items)
            {
                let setting = |key| item.get("context")?.get_str(key);
                if setting("cluster") == Some(&self.cluster_entry)
                    && setting("user") != Some(&self.user)
                {
                    names.extend(item.get_str("name").map(str::to_owned));
                }
            }
        }
        names
    }

    /// Whether its entry signs for this cluster. With `None`, any will do.
    pub fn is_for(&self, cluster: Option<&ClusterName>) -> bool {
        cluster.is_none()
            || TokenCall::of(&self.exec).is_ok_and(|call| call.options.cluster() == cluster)
    }

    /// The current context, if its entry asks for an EKS token. A kubeconfig that cannot be
    /// used has none, since that is no reason to fail a command that did not name it.
    pub fn current_if_eks(env: &Environment) -> Option<Self> {
        let context = Self::find(None, &search_path(None, env)).ok()?;
        TokenCall::of(&Unwrapped::of(&context.exec).ok()?.inner).ok()?;
        Some(context)
    }

    /// The entry's command. A client takes a relative path as relative to the kubeconfig.
    pub fn command(&self) -> PathBuf {
        let command = &self.exec.command;
        if command.contains(is_separator) {
            self.user_file.with_file_name("").join(command)
        } else {
            PathBuf::from(command)
        }
    }

    /// How to reach the cluster's API server.
    ///
    /// [`Self::find`] does not check this, so that a command that needs only the exec entry works
    /// whatever the cluster's settings are.
    pub fn server(&self) -> Result<Server> {
        let Some(cluster) = &self.cluster else {
            return Err(self.cluster_error("is not among the kubeconfig's clusters"));
        };
        let Some(address) = non_empty(&cluster.settings.server) else {
            return Err(self.cluster_error("has no server"));
        };
        let roots = self.roots(cluster)?;
        let url = http::server_url(address.trim())
            .map_err(|rule| self.cluster_error(&format!("has an invalid server: {rule}")))?;
        let proxy_url = non_empty(&cluster.settings.proxy_url)
            .map(str::parse)
            .transpose();
        let proxy_url = proxy_url
            .map_err(|rule| self.cluster_error(&format!("has an invalid proxy-url: {rule}")))?;
        Ok(Server {
            url,
            roots,
            proxy_url,
            tls_server_name: non_empty(&cluster.settings.tls_server_name).map(str::to_owned),
        })
    }

    /// The certificate authorities to trust for the cluster.
    fn roots(&self, cluster: &ClusterInFile) -> Result<Roots> {
        let data = non_empty(&cluster.settings.certificate_authority_data);
        let path = non_empty(&cluster.settings.certificate_authority);
        if cluster.settings.insecure_skip_tls_verify == Some(true) {
            if data.is_some() || path.is_some() {
                return Err(self.cluster_error(
                    "has both a certificate authority and insecure-skip-tls-verify, \
                     which kubectl refuses",
                ));
            }
            return Ok(Roots::Unverified);
        }
        if let Some(data) = data {
            return http::authority(data, self.describe_setting("certificate-authority-data"));
        }
        if let Some(path) = path {
            let folder = cluster.file.parent().unwrap_or(&cluster.file);
            return Ok(Roots::File {
                path: folder.join(path),
                named_by: self.describe_setting("certificate-authority"),
            });
        }
        Ok(Roots::System)
    }

    fn describe_setting(&self, setting: &str) -> String {
        format!("the {setting} of context {}", self.name)
    }

    fn cluster_error(&self, problem: &str) -> Error {
        Kind::Input.error(
            format!("the cluster of context {} {problem}", self.name),
            "Correct the kubeconfig",
        )
    }
}

/// A user's settings, and the file that holds them. A user that is missing has none set.
fn find_user<'a>(config: &MergedConfig<'a>, name: &str) -> Result<(UserSettings, &'a Path)> {
    match config.find("users", name)? {
        Some((item, file)) => Ok((item.user.unwrap_or_default(), file)),
        None => Ok((UserSettings::default(), Path::new(""))),
    }
}

fn find_cluster(config: &MergedConfig, name: &str) -> Result<Option<ClusterInFile>> {
    let Some((item, file)) = config.find("clusters", name)? else {
        return Ok(None);
    };
    Ok(item.cluster.map(|settings| ClusterInFile {
        settings,
        file: file.to_owned(),
    }))
}

fn not_found(what: &str, paths: &[PathBuf]) -> Error {
    let names: Vec<String> = paths
        .iter()
        .map(|path| path.display().to_string())
        .collect();
    Kind::Input.error(
        format!("there is no {what} in {}", names.join(" or ")),
        "Choose one of `kubectl config get-contexts` with --context",
    )
}

/// The files of a search path, for reading only. A missing file counts as empty.
pub struct MergedConfig<'a> {
    files: Vec<(&'a Path, Document)>,
}

impl<'a> MergedConfig<'a> {
    pub fn read(paths: &'a [PathBuf]) -> Result<Self> {
        let mut files = Vec::new();
        for path in paths {
            files.push((path.as_path(), read_document(path)?));
        }
        Ok(Self { files })
    }

    pub fn current_context(&self) -> Option<&str> {
        for (_, document) in &self.files {
            if let Some(name) = document.root().get_str("current-context")
                && !name.is_empty()
            {
                return Some(name);
            }
        }
        None
    }

    /// The first item of this name in one of the lists, and the file that holds it.
    pub fn find(&self, list: &str, name: &str) -> Result<Option<(NamedItem, &'a Path)>> {
        for (path, document) in &self.files {
            let mut items = document.root().get(list).into_iter().flat_map(Node::items);
            if let Some(item) = items.find(|item| item.get_str("name") == Some(name)) {
                return Ok(Some((ekstoken_yaml::from_node(item, path)?, path)));
            }
        }
        Ok(None)
    }
}

/// The lists of a kubeconfig, each with the key under which its items keep their settings.
pub const LISTS: [(&str, &str); 3] = [
    ("clusters", "cluster"),
    ("contexts", "context"),
    ("users", "user"),
];

/// An item of one of the lists. It has the settings of its own list only.
#[derive(Default, Deserialize)]
pub struct NamedItem {
    pub cluster: Option<ClusterSettings>,
    pub context: Option<ContextSettings>,
    pub user: Option<UserSettings>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct ClusterSettings {
    pub server: Option<String>,
    pub certificate_authority: Option<String>,
    pub certificate_authority_data: Option<String>,
    pub insecure_skip_tls_verify: Option<bool>,
    pub proxy_url: Option<String>,
    pub tls_server_name: Option<String>,
}

#[derive(Deserialize)]
pub struct ContextSettings {
    pub cluster: Option<String>,
    pub namespace: Option<String>,
    pub user: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct UserSettings {
    exec: Option<ExecSettings>,
    token: Option<String>,
    #[serde(rename = "tokenFile")]
    token_file: Option<String>,
    client_certificate: Option<String>,
    client_certificate_data: Option<String>,
    #[serde(rename = "as")]
    impersonate: Option<String>,
}

impl UserSettings {
    /// The first setting that makes kubectl act as someone other than the exec entry's identity.
    pub fn other_identity(&self) -> Option<&'static str> {
        let settings = [
            ("token", &self.token),
            ("tokenFile", &self.token_file),
            ("client-certificate", &self.client_certificate),
            ("client-certificate-data", &self.client_certificate_data),
            ("as", &self.impersonate),
        ];
        for (name, value) in settings {
            if non_empty(value).is_some() {
                return Some(name);
            }
        }
        None
    }
}

/// A setting's value. kubectl takes an empty one as unset.
pub fn non_empty(setting: &Option<String>) -> Option<&str> {
    setting.as_deref().filter(|text| !text.is_empty())
}
