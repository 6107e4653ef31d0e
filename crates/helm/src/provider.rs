//! The Terraform provider that runs ekstoken as its exec plugin.

use std::path::Path;

use ekstoken_base::os::host::{EXEC_INFO_VARIABLE, Host};
use ekstoken_base::os::process::{Process, file_program_name};
use ekstoken_base::os::subprocess::CALLERS_VARIABLE;
use ekstoken_guard::is_provider;

/// The helm provider keeps its releases unaided up to this major version.
const LAST_SAFE_HELM_VERSION: u32 = 2;

/// A provider that is waiting for a credential from us, or from a wrapper around us.
pub struct Provider<'a> {
    host: &'a Host,
    /// Its place among the ancestors. The parent is 0.
    depth: usize,
}

impl<'a> Provider<'a> {
    /// Returns `None` if there is no such provider, or if the user has turned off the special
    /// handling of failures.
    pub fn of(host: &'a Host) -> Option<Self> {
        let on_failure = host.env.get("EKSTOKEN_ON_FAILURE").unwrap_or_default();
        if on_failure.trim().eq_ignore_ascii_case("exit") {
            return None;
        }
        Self::find(host)
    }

    /// The provider, whatever is done on failure.
    pub(crate) fn find(host: &'a Host) -> Option<Self> {
        let ancestors = host.ancestors();
        let depth = ancestors
            .iter()
            .position(|process| process.running(is_provider).is_some())?;
        let provider = Self { host, depth };
        let inherited = |name: &str| provider.process().environment()?.get(name);
        // If we are the helper program of another ekstoken, the provider is that one's business.
        if host.env.get(CALLERS_VARIABLE) != inherited(CALLERS_VARIABLE) {
            return None;
        }
        // A provider gives its exec plugin the exec info. Its other children, such as a
        // post-renderer, only inherit what the provider has.
        let given = provider.exec_info_of_child();
        let is_plugin = given.is_some() && (depth == 0 || given != inherited(EXEC_INFO_VARIABLE));
        is_plugin.then_some(provider)
    }

    /// Where the child's variables are hidden, the first process below it that shows them has
    /// inherited them.
    fn exec_info_of_child(&self) -> Option<&'a str> {
        let mut downwards = self.host.ancestors()[..self.depth].iter().rev();
        let env = downwards.find_map(Process::environment);
        env.unwrap_or(&self.host.env).get(EXEC_INFO_VARIABLE)
    }

    /// As [`Self::of`], but not behind a wrapper, which may use ekstoken in any way that it likes.
    pub fn as_parent(host: &'a Host) -> Option<Self> {
        host.exec?;
        Self::of(host).filter(Self::is_parent)
    }

    /// Whether it started ekstoken itself, and so reads what ekstoken prints.
    pub fn is_parent(&self) -> bool {
        self.depth == 0
    }

    /// Whether a credential failure would make it drop releases from state. This goes by the binary
    /// alone, since a process can call itself anything.
    pub fn drops_releases(&self) -> bool {
        self.process().binary().is_some_and(is_faulty_helm_provider)
    }

    /// Whether it is the helm provider, of any version.
    pub(crate) fn is_helm(&self) -> bool {
        self.process().running(is_helm).is_some()
    }

    /// The program that the provider started as its plugin, unless that is ekstoken.
    pub(crate) fn wrapper(&self) -> Option<&'a Process> {
        self.host.ancestors()[..self.depth].last()
    }

    pub(crate) fn process(&self) -> &'a Process {
        &self.host.ancestors()[self.depth]
    }

    /// The provider's own parent, which is usually Terraform.
    pub(crate) fn parent(&self) -> Option<&'a Process> {
        self.host.ancestors().get(self.depth + 1)
    }
}

fn is_helm(name: &str) -> bool {
    name.split('_').next() == Some("terraform-provider-helm")
}

/// A version that cannot be told is taken to have the fault.
fn is_faulty_helm_provider(binary: &Path) -> bool {
    let name = file_program_name(binary);
    if !is_helm(&name) {
        return false;
    }
    let version = match name.split_once('_') {
        Some((_, version)) => major_version(version),
        None => version_in_folder(binary),
    };
    version.is_none_or(|major| major > LAST_SAFE_HELM_VERSION)
}

/// OpenTofu's builds have no version in their name, but are installed in `helm/VERSION/PLATFORM`.
fn version_in_folder(binary: &Path) -> Option<u32> {
    let version_folder = binary.ancestors().nth(2)?;
    if version_folder.parent()?.file_name()? != "helm" {
        return None;
    }
    major_version(version_folder.file_name()?.to_str()?)
}

/// Development builds call themselves 0.x, which says nothing of their code.
fn major_version(version: &str) -> Option<u32> {
    let (major, _) = version.trim_start_matches('v').split_once('.')?;
    major.parse().ok().filter(|&major| major > 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrapper_whose_variables_are_hidden_is_seen_through() {
        let exec_info = [(EXEC_INFO_VARIABLE, "{}")];
        let provider = || Process::typed("terraform-provider-helm").with_variables(&[("A", "b")]);
        let wrapped = vec![Process::typed("sh wrapper"), provider()];
        assert!(Provider::of(&Host::simulated(&exec_info, wrapped)).is_some());

        let kubectl = Process::typed("kubectl get").with_variables(&[("A", "b")]);
        let rendering = vec![kubectl, Process::typed("sh post-renderer"), provider()];
        assert!(Provider::of(&Host::simulated(&exec_info, rendering)).is_none());
    }

    #[test]
    fn only_helm_from_version_3_is_faulty() {
        for (binary, expected) in [
            ("terraform-provider-helm_v3.1.2_x5", true),
            ("terraform-provider-helm_v20.0.0", true),
            ("terraform-provider-helm_v0.0.1", true),
            ("/go/2.1/bin/terraform-provider-helm", true),
            ("/x/helm/3.1.2/linux_amd64/terraform-provider-helm", true),
            ("/x/helm/2.17.0/linux_amd64/terraform-provider-helm", false),
            ("terraform-provider-helm_v2.17.0_x5.exe", false),
            ("terraform-provider-helmfile_v3.0.0", false),
            ("terraform-provider-kubernetes_v3.1.0", false),
        ] {
            assert_eq!(
                is_faulty_helm_provider(binary.as_ref()),
                expected,
                "{binary}"
            );
        }
    }
}
