//! The names in the user's files that options can take. A file that cannot be read has none.

use std::ffi::OsString;
use std::path::PathBuf;

use ekstoken_base::os::host::Host;
use ekstoken_broker::SharedFiles;
use ekstoken_kubeconfig::{Access, KubeconfigSet, search_path};

#[derive(Clone)]
pub struct Names {
    host: &'static Host,
    /// The value of `--kubeconfig` on the line that is being completed.
    kubeconfig: Option<PathBuf>,
}

impl Names {
    pub fn new(words: &[OsString], host: &'static Host) -> Self {
        // The shell has not yet expanded `~` and variables.
        let kubeconfig = kubeconfig_flag(words).map(|path| host.env.expand(path));
        Self { host, kubeconfig }
    }

    pub fn profiles(&self) -> Vec<String> {
        let Ok(files) = SharedFiles::load(&self.host.env) else {
            return Vec::new();
        };
        files.profile_names()
    }

    pub fn sso_sessions(&self) -> Vec<String> {
        let Ok(files) = SharedFiles::load(&self.host.env) else {
            return Vec::new();
        };
        files.sso_session_names()
    }

    pub fn contexts(&self) -> Vec<String> {
        let paths = search_path(self.kubeconfig.as_deref(), &self.host.env);
        let Ok(kubeconfigs) = KubeconfigSet::open(&paths, Access::Read) else {
            return Vec::new();
        };
        let mut names: Vec<String> = Vec::new();
        for file in &kubeconfigs.files {
            for context in file.items("contexts") {
                names.extend(context.get_str("name").map(str::to_owned));
            }
        }
        names
    }
}

fn kubeconfig_flag(words: &[OsString]) -> Option<&str> {
    let mut words = words.iter().filter_map(|word| word.to_str());
    while let Some(word) = words.next() {
        if word == "--kubeconfig" {
            return words.next();
        }
        if let Some(path) = word.strip_prefix("--kubeconfig=") {
            return Some(path);
        }
    }
    None
}
