//! Everything that a run learns from the machine, gathered at the edge and passed inward.

use std::path::PathBuf;
use std::sync::{LazyLock, OnceLock};

use chrono::Utc;

use super::env::Environment;
use super::process::Process;
use super::{process_table, terminal};
use crate::time::Clock;

/// The machine as this process sees it. Outside tests there is only one, and it cannot be changed,
/// so no module can show the guard other evidence.
pub struct Host {
    pub env: Environment,
    pub clock: Clock,
    /// What the Kubernetes client said about itself, when one started us.
    pub exec: Option<ExecInfo>,
    ancestors: OnceLock<Vec<Process>>,
}

impl Host {
    pub fn of_process() -> &'static Self {
        static HOST: LazyLock<Host> = LazyLock::new(|| Host::new(Environment::of_process()));
        &HOST
    }

    fn new(env: Environment) -> Self {
        Self {
            exec: ExecInfo::from_env(&env),
            env,
            clock: Clock(Utc::now),
            ancestors: OnceLock::new(),
        }
    }

    #[cfg(any(test, feature = "testing"))]
    pub fn simulated(variables: &[(&str, &str)], ancestors: Vec<Process>) -> Self {
        Self {
            ancestors: OnceLock::from(ancestors),
            ..Self::new(variables.iter().copied().collect())
        }
    }

    /// The processes that started this one, the parent first. They are read on first use.
    pub fn ancestors(&self) -> &[Process] {
        self.ancestors.get_or_init(|| {
            let entries = process_table::ancestors();
            entries.into_iter().map(Process::new).collect()
        })
    }

    /// The Kubernetes client that started us. The wrappers in between have its exec info too.
    pub fn client(&self) -> Option<&Process> {
        self.exec?;
        self.ancestors().iter().find(|process| {
            let env = process.environment();
            env.is_none_or(|env| env.get(EXEC_INFO_VARIABLE).is_none())
        })
    }

    pub fn api_version(&self) -> ApiVersion {
        self.exec.and_then(|exec| exec.version).unwrap_or_default()
    }

    /// Terraform gives its providers this variable, and everything that they start inherits it.
    pub fn is_under_provider(&self) -> bool {
        self.env.raw("TF_PLUGIN_MAGIC_COOKIE").is_some()
    }

    /// Whether someone is there to answer a prompt. A client's word is not enough, since some claim
    /// a terminal that they lack.
    pub fn is_interactive(&self) -> bool {
        let is_allowed = self.exec.is_none_or(|exec| exec.interactive);
        is_allowed && terminal::is_stdin_a_terminal() && !self.is_completing()
    }

    /// Whether the client was started by a shell's Tab key, and so holds up the line being typed.
    /// <https://github.com/spf13/cobra/blob/main/completions.go>
    fn is_completing(&self) -> bool {
        let mut args = self.client().into_iter().flat_map(Process::args);
        args.any(|arg| arg == "__complete" || arg == "__completeNoDesc")
    }

    /// Where the cache and the record of the last failure live.
    pub fn cache_folder(&self) -> Option<PathBuf> {
        if let Some(folder) = self.env.path("EKSTOKEN_CACHE_DIR") {
            return Some(folder);
        }
        let base = match self.env.path("XDG_CACHE_HOME") {
            Some(folder) if folder.is_absolute() => folder,
            _ if cfg!(windows) => self.env.path("LOCALAPPDATA")?,
            _ if cfg!(target_os = "macos") => self.env.home()?.join("Library/Caches"),
            _ => self.env.home()?.join(".cache"),
        };
        Some(base.join("ekstoken"))
    }
}

pub const EXEC_INFO_VARIABLE: &str = "KUBERNETES_EXEC_INFO";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ApiVersion {
    V1,
    /// Clients that send no exec info, such as the Java and JavaScript ones, expect this.
    #[default]
    V1Beta1,
    V1Alpha1,
}

impl ApiVersion {
    pub fn named(name: &serde_json::Value) -> Option<Self> {
        [Self::V1, Self::V1Beta1, Self::V1Alpha1]
            .into_iter()
            .find(|version| name == version.as_str())
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::V1 => "client.authentication.k8s.io/v1",
            Self::V1Beta1 => "client.authentication.k8s.io/v1beta1",
            Self::V1Alpha1 => "client.authentication.k8s.io/v1alpha1",
        }
    }
}

/// The part of `KUBERNETES_EXEC_INFO` that matters here.
#[derive(Clone, Copy, Debug)]
pub struct ExecInfo {
    /// `None` when the variable is malformed or names an unknown version.
    pub version: Option<ApiVersion>,
    pub interactive: bool,
}

impl ExecInfo {
    pub fn from_env(env: &Environment) -> Option<Self> {
        let json = raw_exec_info(env)?;
        Some(Self {
            version: ApiVersion::named(&json["apiVersion"]),
            interactive: json["spec"]["interactive"] != false,
        })
    }
}

/// The whole exec info, if the variable is set. Malformed JSON reads as null.
pub fn raw_exec_info(env: &Environment) -> Option<serde_json::Value> {
    let text = env.get(EXEC_INFO_VARIABLE)?;
    Some(serde_json::from_str(text).unwrap_or_default())
}
