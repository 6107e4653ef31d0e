//! The chain of processes that started this one.

use std::path::PathBuf;

use crate::guard::is_terraform;

/// Far deeper than any real chain. It ends a loop, which reused process IDs can make on Windows.
const MAX_ANCESTORS: usize = 1024;

/// Has no `Debug`: arguments hold secrets.
#[derive(Clone)]
pub struct Process {
    pub id: u32,
    /// The program as the kernel knows it. Unlike the arguments, the process cannot choose it.
    pub executable: Option<PathBuf>,
    pub args: Vec<String>,
    /// `TF_CLI_ARGS` as Terraform itself has it, where that could be read.
    pub terraform_args: Option<String>,
}

impl Process {
    /// If this process runs a program whose name passes `is_wanted`: that name, and the program's arguments.
    /// The name may be the executable's, the one it was called by, or that of a script under its interpreter.
    pub fn running(&self, is_wanted: fn(&str) -> bool) -> Option<(String, &[String])> {
        let script = self
            .args
            .get(1)
            .filter(|path| path.contains(std::path::is_separator));
        let names = [
            (self.executable_name(), 1),
            (self.args.first().map(|path| program_name(path)), 1),
            (script.map(|path| program_name(path)), 2),
        ];
        names.into_iter().find_map(|(name, skip)| {
            Some((
                name.filter(|name| is_wanted(name))?,
                self.args.get(skip..).unwrap_or_default(),
            ))
        })
    }

    pub fn executable_name(&self) -> Option<String> {
        self.executable
            .as_ref()
            .map(|path| program_name(&path.to_string_lossy()))
    }

    pub fn is_terraform(&self) -> bool {
        self.running(is_terraform).is_some()
    }

    #[cfg(test)]
    pub fn typed(command: &str) -> Self {
        Self {
            id: 7,
            executable: None,
            args: command.split(' ').map(str::to_owned).collect(),
            terraform_args: None,
        }
    }
}

/// A program's name in lower case, without its folder, `.exe`, or the mark Linux adds once the file is replaced.
pub fn program_name(path: &str) -> String {
    let file = path
        .rsplit(['/', '\\'])
        .next()
        .unwrap_or_default()
        .to_ascii_lowercase();
    file.trim_end_matches(" (deleted)")
        .trim_end_matches(".exe")
        .to_owned()
}

/// The parent first. It ends early where the system does not let us look further.
#[derive(Default)]
pub struct Ancestry(Vec<Process>);

impl Ancestry {
    pub fn of_process() -> Self {
        #[cfg(target_os = "linux")]
        return from_proc();
        #[cfg(not(target_os = "linux"))]
        return from_sysinfo();
    }

    pub fn iter(&self) -> impl Iterator<Item = &Process> {
        self.0.iter()
    }

    pub fn parent(&self) -> Option<&Process> {
        self.0.first()
    }
}

impl FromIterator<Process> for Ancestry {
    fn from_iter<I: IntoIterator<Item = Process>>(processes: I) -> Self {
        Self(processes.into_iter().take(MAX_ANCESTORS).collect())
    }
}

#[cfg(target_os = "linux")]
fn from_proc() -> Ancestry {
    use std::io::Read;

    // These files report no size, so `fs::read` would feel its way with several small reads.
    let read = |id: u32, file: &str| -> Option<String> {
        let mut bytes = Vec::with_capacity(1024);
        std::fs::File::open(format!("/proc/{id}/{file}"))
            .ok()?
            .take(u64::MAX)
            .read_to_end(&mut bytes)
            .ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    };
    // The name in `stat` may hold spaces and brackets, so fields are counted from the last bracket.
    let parent_of = |&id: &u32| -> Option<u32> {
        read(id, "stat")?
            .rsplit_once(')')?
            .1
            .split_whitespace()
            .nth(1)?
            .parse()
            .ok()
    };
    let describe = |id: u32| -> Process {
        let args = read(id, "cmdline")
            .unwrap_or_default()
            .split_terminator('\0')
            .map(str::to_owned)
            .collect();
        let mut process = Process {
            id,
            executable: std::fs::read_link(format!("/proc/{id}/exe")).ok(),
            args,
            terraform_args: None,
        };
        if process.is_terraform() {
            process.terraform_args =
                read(id, "environ").and_then(|all| terraform_args(all.split('\0')));
        }
        process
    };
    let ids = std::iter::successors(Some(std::os::unix::process::parent_id()), |id| {
        (*id > 1).then(|| parent_of(id))?
    });
    ids.take_while(|&id| id != 0).map(describe).collect()
}

#[cfg(any(test, not(target_os = "linux")))]
fn from_sysinfo() -> Ancestry {
    use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind::Always};

    let details = ProcessRefreshKind::nothing()
        .with_exe(Always)
        .with_cmd(Always)
        .with_environ(Always);
    let Ok(mut system) = System::new() else {
        return Ancestry::default();
    };
    let mut next = Some((Pid::from_u32(std::process::id()), u64::MAX));
    let chain = std::iter::from_fn(|| {
        let (id, child_started) = next.take()?;
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), false, details);
        // Windows keeps the ID of a parent that has ended. A younger process with that ID is a stranger.
        let found = system
            .process(id)
            .filter(|found| !cfg!(windows) || found.start_time() <= child_started)?;
        next = found
            .parent()
            .filter(|&parent| parent != id)
            .map(|parent| (parent, found.start_time()));
        Some(Process {
            id: id.as_u32(),
            executable: found.exe().map(PathBuf::from),
            args: found
                .cmd()
                .iter()
                .map(|arg| arg.to_string_lossy().into_owned())
                .collect(),
            terraform_args: terraform_args(
                found
                    .environ()
                    .iter()
                    .filter_map(|variable| variable.to_str()),
            ),
        })
    });
    chain.skip(1).collect()
}

fn terraform_args<'a>(mut variables: impl Iterator<Item = &'a str>) -> Option<String> {
    variables
        .find_map(|variable| variable.strip_prefix("TF_CLI_ARGS="))
        .map(str::to_owned)
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn the_reader_for_other_systems_sees_the_same_chain() {
        let outline = |ancestry: Ancestry| {
            ancestry
                .iter()
                .map(|process| (process.id, process.executable_name()))
                .collect::<Vec<_>>()
        };
        assert_eq!(
            from_proc().parent().unwrap().id,
            std::os::unix::process::parent_id()
        );
        assert_eq!(
            from_sysinfo().parent().unwrap().args,
            from_proc().parent().unwrap().args
        );
        assert_eq!(outline(from_sysinfo()), outline(from_proc()));
    }
}
