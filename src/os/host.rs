//! Everything that a run learns from the machine, gathered at the edge and passed inward.

use std::cell::LazyCell;
use std::path::PathBuf;

use chrono::{DateTime, Utc};

use crate::os::ancestry::Ancestry;
use crate::os::env::Environment;
use crate::os::exec_info::{ApiVersion, ExecInfo};

#[derive(Clone, Copy)]
pub struct Clock(pub fn() -> DateTime<Utc>);

impl Clock {
    pub fn now(self) -> DateTime<Utc> {
        (self.0)()
    }
}

pub struct Host {
    pub env: Environment,
    pub clock: Clock,
    /// What the Kubernetes client said about itself, when one started us.
    pub exec: Option<ExecInfo>,
    /// Read on first use: a token with no guard never needs it.
    pub ancestry: LazyCell<Ancestry>,
}

impl Host {
    pub fn of_process() -> Self {
        let env = Environment::of_process();
        Self {
            exec: ExecInfo::from_env(&env),
            env,
            clock: Clock(Utc::now),
            ancestry: LazyCell::new(Ancestry::of_process),
        }
    }

    pub fn api_version(&self) -> ApiVersion {
        self.exec.and_then(|exec| exec.version).unwrap_or_default()
    }

    /// Terraform gives its providers this variable, and everything that they start inherits it.
    pub fn is_under_provider(&self) -> bool {
        self.env.get("TF_PLUGIN_MAGIC_COOKIE").is_some()
    }

    /// Whether someone is there to answer. A client's word is not enough: some claim a terminal that they lack.
    pub fn is_interactive(&self) -> bool {
        self.exec.as_ref().is_none_or(|exec| exec.interactive)
            && std::io::IsTerminal::is_terminal(&std::io::stdin())
    }

    /// Where the cache and the record of the last failure live.
    pub fn cache_folder(&self) -> Option<PathBuf> {
        let system = || match std::env::consts::OS {
            "windows" => self.env.path("LOCALAPPDATA"),
            "macos" => Some(self.env.home()?.join("Library/Caches")),
            _ => Some(self.env.home()?.join(".cache")),
        };
        self.env.path("EKSTOKEN_CACHE_DIR").or_else(|| {
            let base = self
                .env
                .path("XDG_CACHE_HOME")
                .filter(|folder| folder.is_absolute())
                .or_else(system)?;
            Some(base.join("ekstoken"))
        })
    }
}
