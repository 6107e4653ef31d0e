//! The system's table of processes. Linux reads `/proc`, which is faster than the portable reader.

#[cfg(any(test, not(target_os = "linux")))]
mod portable;
#[cfg(target_os = "linux")]
mod procfs;

use std::fmt;
use std::path::PathBuf;

use super::env::Environment;

#[cfg(not(target_os = "linux"))]
pub use self::portable::{ancestors, environment, kill};
#[cfg(target_os = "linux")]
pub use self::procfs::{ancestors, environment, kill};

/// Far deeper than any real chain. It ends a loop, which reused process IDs can make on Windows.
pub const MAX_ANCESTORS: usize = 1024;

/// Names one process. Its number alone may pass to a stranger once it has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct ProcessId {
    pub pid: u32,
    /// In the system's own unit.
    pub start_time: u64,
}

/// The form that the names of markers have.
impl fmt::Display for ProcessId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.pid, self.start_time)
    }
}

/// It has no `Debug`, because arguments hold secrets.
pub struct ProcessEntry {
    pub id: ProcessId,
    pub executable: Option<PathBuf>,
    /// The first is the name that the program was called by.
    pub args: Vec<String>,
}

/// The variables among a process's entries, or `None` if they are hidden. There are no entries if
/// the process has ended or the system withholds them. A process that sets its own title
/// overwrites them, which leaves empty entries or no `=` at all.
fn started_with<'a>(entries: impl Iterator<Item = &'a str>) -> Option<Environment> {
    let mut variables: Vec<(&str, &str)> = Vec::new();
    for entry in entries {
        if entry.is_empty() {
            return None;
        }
        variables.extend(entry.split_once('='));
    }
    (!variables.is_empty()).then(|| variables.into_iter().collect())
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::os::unix::process::ExitStatusExt;

    use super::*;
    use crate::os::process::file_program_name;

    #[test]
    fn both_readers_see_the_same_chain() {
        let outline = |entries: Vec<ProcessEntry>| {
            let described = entries
                .into_iter()
                .map(|e| (e.id.pid, e.executable.as_deref().map(file_program_name)));
            described.collect::<Vec<_>>()
        };
        let parent = procfs::ancestors().remove(0);
        assert_eq!(parent.id.pid, std::os::unix::process::parent_id());
        assert_eq!(portable::ancestors()[0].args, parent.args);
        assert_eq!(outline(portable::ancestors()), outline(procfs::ancestors()));

        let [ours, theirs] = [procfs::environment, portable::environment].map(|f| f(parent.id));
        assert_eq!(ours.unwrap().get("PATH"), theirs.unwrap().get("PATH"));
    }

    #[test]
    fn overwritten_variables_count_as_hidden() {
        let read = |block: &str| started_with(block.split_terminator('\0'));
        for block in ["", "\0\0\0\0", "     \0", "title a=b\0\0\0", "\0\0A=b\0"] {
            assert!(read(block).is_none(), "{block:?}");
        }
        assert_eq!(read("odd\0A=b=c\0").unwrap().get("A"), Some("b=c"));
    }

    #[test]
    fn a_stranger_with_the_same_number_is_not_killed() {
        let mut child = std::process::Command::new("sleep")
            .arg("600")
            .spawn()
            .unwrap();
        let earlier = ProcessId {
            pid: child.id(),
            start_time: 1,
        };
        procfs::kill(earlier).unwrap();
        portable::kill(earlier).unwrap();

        let pid = rustix::process::Pid::from_child(&child);
        rustix::process::kill_process(pid, rustix::process::Signal::TERM).unwrap();
        assert_eq!(child.wait().unwrap().signal(), Some(15));
    }
}
