//! Where the helm provider keeps its releases.

use std::path::Path;

use ekstoken_base::os::env::Environment;
use ekstoken_base::os::files;

use crate::hcl::Dialect;
use crate::source::{Folder, MAX_FILE, ProviderKind};

/// Helm's storage driver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HelmDriver {
    Secrets,
    ConfigMaps,
    /// In memory or in a database, where the cluster has no say.
    OutsideCluster,
    Unknown,
}

impl HelmDriver {
    /// The provider tells its plugin nothing of `helm_driver`. But it runs in the root module's
    /// folder, where that setting can be read. Without the setting, `HELM_DRIVER` decides.
    pub fn of(root_module: &Path, env: &Environment) -> Self {
        let from_variable = env.get("HELM_DRIVER").map(Self::named);
        let folder = files_naming_helm(root_module);
        let mut drivers: Vec<Self> = Vec::new();
        for module in folder.modules() {
            let providers = module.providers.iter();
            for provider in providers.filter(|provider| provider.kind == ProviderKind::Helm) {
                drivers.push(match provider.block.get("helm_driver") {
                    Some(setting) => module
                        .resolve(setting)
                        .as_literal()
                        .map_or(Self::Unknown, Self::named),
                    None => from_variable.unwrap_or(Self::Secrets),
                });
            }
        }
        drivers.dedup();
        match drivers[..] {
            [driver] if folder.unreadable.is_empty() => driver,
            [] => from_variable.unwrap_or(Self::Unknown),
            _ => Self::Unknown,
        }
    }

    fn named(name: &str) -> Self {
        match name.to_ascii_lowercase().as_str() {
            "" | "secret" | "secrets" => Self::Secrets,
            "configmap" | "configmaps" => Self::ConfigMaps,
            "memory" | "sql" => Self::OutsideCluster,
            _ => Self::Unknown,
        }
    }
}

/// Only these files are parsed, since a provider is waiting.
fn files_naming_helm(root_module: &Path) -> Folder {
    let mut folder = Folder::default();
    for entry in root_module.read_dir().into_iter().flatten().flatten() {
        let path = entry.path();
        if matches!(Dialect::of(&path), Some(Dialect::Native | Dialect::Json))
            && path.is_file()
            && let Ok(bytes) = files::read(&path, MAX_FILE)
            && memchr::memmem::find(&bytes, b"helm").is_some()
        {
            folder.add(&path, bytes);
        }
    }
    folder
}

#[cfg(test)]
mod tests {
    use super::HelmDriver::{ConfigMaps, OutsideCluster, Secrets, Unknown};
    use super::*;

    #[test]
    fn the_setting_beats_the_variable_and_any_doubt_is_unknown() {
        let plain = "provider \"helm\" {}\n";
        let set =
            |value| format!("provider \"helm\" {{\nalias = \"a\"\nhelm_driver = {value}\n}}\n");
        for (source, variable, expected) in [
            (plain.to_owned(), "", Secrets),
            (plain.to_owned(), "ConfigMap", ConfigMaps),
            (set("\"configmap\""), "sql", ConfigMaps),
            (set("\"sql\""), "", OutsideCluster),
            (set("var.driver"), "secret", Unknown),
            (set("\"configmap\"") + plain, "", Unknown),
            (String::new(), "", Unknown),
            (String::new(), "configmap", ConfigMaps),
            ("provider \"helm\" {".to_owned(), "", Unknown),
        ] {
            let folder = tempfile::tempdir().unwrap();
            std::fs::write(folder.path().join("main.tf"), &source).unwrap();
            let env = Environment::from_iter([("HELM_DRIVER", variable)]);
            assert_eq!(HelmDriver::of(folder.path(), &env), expected, "{source}");
        }
    }
}
