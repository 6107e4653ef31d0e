//! One context of the kubeconfig, with its user's exec entry and its cluster.

use std::path::{Path, PathBuf, is_separator};

use ekstoken_args::ExecEntry;
use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::http::{self, Roots, Server};

use crate::merged::MergedConfig;
use crate::schema::{ClusterSettings, UserSettings, non_empty};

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
    /// The file that holds its user.
    user_file: PathBuf,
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

        let (user, user_file) = find_user(&config, &settings.user.unwrap_or_default())?;
        let other_identity = user.other_identity();
        let Some(exec) = user.exec else {
            let what = format!("exec entry for the user of context {name}");
            return Err(not_found(&what, paths));
        };

        let cluster_entry = settings.cluster.unwrap_or_default();
        let cluster = find_cluster(&config, &cluster_entry)?;
        Ok(Self {
            name: name.to_owned(),
            exec,
            namespace: non_empty(&settings.namespace).map(str::to_owned),
            cluster_entry,
            other_identity,
            cluster,
            user_file: user_file.to_owned(),
        })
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

    /// The name that kubectl expects in the server's certificate, in place of the server's own.
    pub fn tls_server_name(&self) -> Option<&str> {
        let cluster = self.cluster.as_ref()?;
        non_empty(&cluster.settings.tls_server_name)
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
        Ok(Server {
            url,
            roots,
            proxy_url: non_empty(&cluster.settings.proxy_url).map(str::to_owned),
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
