//! Reading processes on macOS and Windows, through the sysinfo crate.

use std::io;
use std::path::PathBuf;

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use super::{MAX_ANCESTORS, ProcessEntry, ProcessId};
use crate::os::env::Environment;

/// The parent comes first. The chain ends early where the system does not let us look further.
pub fn ancestors() -> Vec<ProcessEntry> {
    let mut chain: Vec<ProcessEntry> = Vec::new();
    let Ok(mut system) = System::new() else {
        return chain;
    };
    let details = ProcessRefreshKind::nothing()
        .with_exe(UpdateKind::Always)
        .with_cmd(UpdateKind::Always);
    let Some(own) = look_up(&mut system, std::process::id(), details) else {
        return chain;
    };
    let mut next = own.parent();
    let mut child_start_time = own.start_time();
    while let Some(pid) = next
        && chain.len() < MAX_ANCESTORS
        && let Some(process) = look_up(&mut system, pid.as_u32(), details)
    {
        // Windows keeps the ID of a parent that has ended. A younger process is a stranger.
        if cfg!(windows) && process.start_time() > child_start_time {
            break;
        }
        chain.push(entry(process));
        next = process.parent().filter(|&parent| parent != pid);
        child_start_time = process.start_time();
    }
    chain
}

pub fn environment(id: ProcessId) -> Option<Environment> {
    let Ok(mut system) = System::new() else {
        return None;
    };
    let details = ProcessRefreshKind::nothing().with_environ(UpdateKind::Always);
    let variables = look_up(&mut system, id.pid, details)?.environ();
    super::started_with(variables.iter().filter_map(|entry| entry.to_str()))
}

pub fn kill(id: ProcessId) -> io::Result<()> {
    let mut system = System::new().map_err(|_| io::ErrorKind::Unsupported)?;
    let Some(process) = look_up(&mut system, id.pid, ProcessRefreshKind::nothing()) else {
        return Ok(());
    };
    if process.start_time() != id.start_time || process.kill() {
        Ok(())
    } else {
        Err(io::ErrorKind::PermissionDenied.into())
    }
}

fn look_up(
    system: &mut System,
    pid: u32,
    details: ProcessRefreshKind,
) -> Option<&sysinfo::Process> {
    let pid = Pid::from_u32(pid);
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, details);
    system.process(pid)
}

fn entry(process: &sysinfo::Process) -> ProcessEntry {
    let args = process.cmd().iter();
    ProcessEntry {
        id: ProcessId {
            pid: process.pid().as_u32(),
            start_time: process.start_time(),
        },
        executable: process.exe().map(PathBuf::from),
        args: args.map(|arg| arg.to_string_lossy().into_owned()).collect(),
    }
}
