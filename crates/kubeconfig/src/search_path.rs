//! Which kubeconfig files a command uses.

use std::path::{Path, PathBuf};

use ekstoken_base::os::env::Environment;

/// The files to use: that of `--kubeconfig`, else those in `KUBECONFIG`, else `~/.kube/config`.
///
/// A shell leaves the `~` of `--kubeconfig=~/file` as it is. The AWS CLI expands it, and kubectl
/// does not. So it is expanded only if kubectl would find no file at all.
pub fn search_path(flag: Option<&Path>, env: &Environment) -> Vec<PathBuf> {
    let mut paths = named_paths(flag, env);
    if paths.is_empty() {
        return vec![default_path(env)];
    }
    if paths.iter().any(|path| path.exists()) {
        paths.retain(|path| !has_unexpanded_tilde(path));
        return paths;
    }
    for path in &mut paths {
        if let Ok(below_home) = path.strip_prefix("~") {
            *path = env.expand("~/").join(below_home);
        }
    }
    paths
}

/// The warning for a path that kubectl will not find, because it starts with `~`.
pub fn tilde_warning(flag: Option<&Path>, env: &Environment) -> Option<String> {
    let paths = named_paths(flag, env);
    let path = paths.iter().find(|path| has_unexpanded_tilde(path))?;
    Some(format!(
        "kubectl does not expand the ~ in {}, and will not find that file. Write $HOME instead.",
        path.display()
    ))
}

fn has_unexpanded_tilde(path: &Path) -> bool {
    path.starts_with("~") && !path.exists()
}

fn named_paths(flag: Option<&Path>, env: &Environment) -> Vec<PathBuf> {
    if let Some(path) = flag {
        return vec![path.to_owned()];
    }
    let list = env.raw("KUBECONFIG").unwrap_or_default();
    let mut paths: Vec<PathBuf> = std::env::split_paths(list).collect();
    paths.retain(|path| !path.as_os_str().is_empty());
    paths
}

fn default_path(env: &Environment) -> PathBuf {
    if cfg!(windows)
        && let Some(home) = windows_home(env, HomeState::of)
    {
        return config_in(&home);
    }
    env.expand("~/.kube/config")
}

fn config_in(home: &Path) -> PathBuf {
    home.join(".kube").join("config")
}

/// How fit a folder is to be kubectl's home, from worst to best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum HomeState {
    Missing,
    ReadOnly,
    Writable,
    HoldsKubeconfig,
}

impl HomeState {
    fn of(home: &Path) -> Self {
        if config_in(home).exists() {
            return Self::HoldsKubeconfig;
        }
        match home.metadata() {
            Ok(folder) if folder.is_dir() && !folder.permissions().readonly() => Self::Writable,
            Ok(_) => Self::ReadOnly,
            Err(_) => Self::Missing,
        }
    }
}

/// kubectl's home folder on Windows, where three variables may each name one.
fn windows_home(env: &Environment, state_of: impl Fn(&Path) -> HomeState) -> Option<PathBuf> {
    let home = env.path("HOME");
    let profile = env.path("USERPROFILE");
    let on_drive = match (env.get("HOMEDRIVE"), env.get("HOMEPATH")) {
        (Some(drive), Some(path)) => Some(PathBuf::from(format!("{drive}{path}"))),
        _ => None,
    };
    for folder in [&home, &on_drive, &profile].into_iter().flatten() {
        if state_of(folder) == HomeState::HoldsKubeconfig {
            return Some(folder.clone());
        }
    }
    // For a new file the order is another, and the first of the fittest folders wins.
    let folders = [home, profile, on_drive].into_iter().flatten();
    folders.min_by_key(|folder| std::cmp::Reverse(state_of(folder)))
}

#[cfg(test)]
mod tests {
    use super::HomeState::{HoldsKubeconfig, Missing, ReadOnly, Writable};
    use super::*;

    #[test]
    fn the_windows_home_is_kubectls() {
        let env = Environment::from_iter([
            ("HOME", "home"),
            ("HOMEDRIVE", "H:"),
            ("HOMEPATH", r"\me"),
            ("USERPROFILE", "profile"),
        ]);
        for (home, on_drive, profile, expected) in [
            (HoldsKubeconfig, HoldsKubeconfig, HoldsKubeconfig, "home"),
            (Writable, HoldsKubeconfig, HoldsKubeconfig, r"H:\me"),
            (Writable, Writable, HoldsKubeconfig, "profile"),
            (Writable, Writable, Writable, "home"),
            (ReadOnly, Writable, Writable, "profile"),
            (Missing, ReadOnly, Missing, r"H:\me"),
            (Missing, Missing, Missing, "home"),
        ] {
            let state_of = |folder: &Path| match folder.to_str().unwrap() {
                "home" => home,
                "profile" => profile,
                _ => on_drive,
            };
            assert_eq!(windows_home(&env, state_of), Some(expected.into()));
        }
        let half = Environment::from_iter([("HOMEDRIVE", "H:")]);
        assert_eq!(windows_home(&half, |_| Writable), None);
    }
}
