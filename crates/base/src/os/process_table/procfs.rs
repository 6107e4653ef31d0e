//! Reading processes from Linux's `/proc`.

use std::fs::File;
use std::io::{self, Read};

use rustix::process::{Pid, Signal, kill_process};

use super::{MAX_ANCESTORS, ProcessEntry, ProcessId};
use crate::os::env::Environment;

const FIRST_READ: usize = 1024;

/// The fields of `/proc/PID/stat` that we use.
struct Stat {
    parent: u32,
    start_time: u64,
}

/// The parent comes first. The chain ends early where the system does not let us look further.
pub fn ancestors() -> Vec<ProcessEntry> {
    let mut chain: Vec<ProcessEntry> = Vec::new();
    let mut pid = std::os::unix::process::parent_id();
    while pid != 0 && chain.len() < MAX_ANCESTORS {
        let Some(Stat { parent, start_time }) = stat(pid) else {
            break;
        };
        let command_line = read(pid, "cmdline").unwrap_or_default();
        chain.push(ProcessEntry {
            id: ProcessId { pid, start_time },
            executable: std::fs::read_link(format!("/proc/{pid}/exe")).ok(),
            args: command_line
                .split_terminator('\0')
                .map(str::to_owned)
                .collect(),
        });
        pid = parent;
    }
    chain
}

pub fn environment(id: ProcessId) -> Option<Environment> {
    let variables = read(id.pid, "environ").unwrap_or_default();
    super::started_with(variables.split_terminator('\0'))
}

pub fn kill(id: ProcessId) -> io::Result<()> {
    let is_running = stat(id.pid).is_some_and(|stat| stat.start_time == id.start_time);
    match Pid::from_raw(id.pid.cast_signed()) {
        Some(pid) if is_running => Ok(kill_process(pid, Signal::KILL)?),
        _ => Ok(()),
    }
}

fn stat(pid: u32) -> Option<Stat> {
    let text = read(pid, "stat").unwrap_or_default();
    // The second field is a name in brackets, which may itself hold spaces and brackets.
    let (_, after_name) = text.rsplit_once(')')?;
    let field = |index: usize| after_name.split_ascii_whitespace().nth(index);
    match (field(1)?.parse(), field(19)?.parse()) {
        (Ok(parent), Ok(start_time)) => Some(Stat { parent, start_time }),
        _ => None,
    }
}

/// These files report no size, so `fs::read` would feel its way with several small reads. They
/// fill the buffer unless they end.
fn read(pid: u32, name: &str) -> io::Result<String> {
    let mut file = File::open(format!("/proc/{pid}/{name}"))?;
    let mut bytes: Vec<u8> = vec![0; FIRST_READ];
    let length = file.read(&mut bytes)?;
    bytes.truncate(length);
    if length == FIRST_READ {
        file.read_to_end(&mut bytes)?;
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
