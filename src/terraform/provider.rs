//! The Terraform provider that started us, and stopping it if it is the helm provider.
//!
//! That provider takes any credential failure on read or delete for "the release is gone", and drops the release
//! from state while Terraform exits 0. Only its death makes Terraform keep the state and fail.

use std::io::Write;

use crate::os::ancestry::Process;
use crate::os::host::Host;

pub struct Provider<'a> {
    process: &'a Process,
    host: &'a Host,
}

impl<'a> Provider<'a> {
    /// The direct parent, if it is a provider that wants a credential and the user has not opted out.
    pub fn of(host: &'a Host) -> Option<Self> {
        let opted_out = host
            .env
            .get("EKSTOKEN_ON_FAILURE")
            .is_some_and(|value| value.trim().eq_ignore_ascii_case("exit"));
        host.exec.filter(|_| !opted_out)?;
        let process = host.ancestry.parent()?;
        process
            .running(|name| name.starts_with("terraform-provider-"))
            .map(|_| Self { process, host })
    }

    /// Goes by the executable alone, since a process can call itself anything.
    pub fn is_helm(&self) -> bool {
        let name = self.process.executable_name().unwrap_or_default();
        name.strip_prefix("terraform-provider-helm")
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('_'))
    }

    /// Shows `line`, then ends the provider. False if that could not be done.
    pub fn stop(&self, line: &str) -> bool {
        self.show(&format!("{line} Stopping the helm provider, which would otherwise drop its releases from state.\n"));
        kill_parent(self.process.id)
    }

    /// A dead provider prints nothing, so the reason needs another way out.
    fn show(&self, text: &str) {
        let terraform = self
            .host
            .ancestry
            .iter()
            .nth(1)
            .filter(|process| process.is_terraform());
        if terraform.is_some_and(|terraform| write_to_stderr_of(terraform.id, text).is_some()) {
            return;
        }
        // Terraform prints a dead provider's stderr from a line that starts this way. OpenTofu 1.11 does not.
        write_to_stderr_of(self.process.id, &format!("\npanic: {text}"));
        drop(
            crate::os::files::terminal()
                .and_then(|mut terminal| terminal.write_all(text.as_bytes())),
        );
    }
}

/// Fails for a socket, which cannot be opened, and for a file not opened for appending, where the process's next
/// write would land on ours.
#[cfg(target_os = "linux")]
fn write_to_stderr_of(process: u32, text: &str) -> Option<()> {
    use std::os::unix::fs::OpenOptionsExt;

    use rustix::fs::OFlags;

    let path = format!("/proc/{process}/fd/2");
    if std::fs::metadata(&path).ok()?.is_file() {
        let about = std::fs::read_to_string(format!("/proc/{process}/fdinfo/2")).ok()?;
        let flags = u32::from_str_radix(
            about
                .lines()
                .find_map(|line| line.strip_prefix("flags:"))?
                .trim(),
            8,
        )
        .ok()?;
        OFlags::from_bits_retain(flags)
            .contains(OFlags::APPEND)
            .then_some(())?;
    }
    // Without NONBLOCK, a pipe that nobody reads would hang us, and the provider with us.
    let flags = (OFlags::NONBLOCK | OFlags::NOCTTY).bits().cast_signed();
    std::fs::File::options()
        .append(true)
        .custom_flags(flags)
        .open(path)
        .ok()?
        .write_all(text.as_bytes())
        .ok()
}

/// Only Linux lets one process open another's streams.
#[cfg(not(target_os = "linux"))]
fn write_to_stderr_of(_process: u32, _text: &str) -> Option<()> {
    None
}

#[cfg(unix)]
fn kill_parent(id: u32) -> bool {
    // If it has ended since it was checked, we have another parent, and its ID may be a stranger's.
    let parent =
        rustix::process::getppid().filter(|parent| parent.as_raw_pid().cast_unsigned() == id);
    parent.is_none_or(|parent| {
        rustix::process::kill_process(parent, rustix::process::Signal::KILL).is_ok()
    })
}

#[cfg(not(unix))]
fn kill_parent(id: u32) -> bool {
    let (Ok(mut system), id) = (sysinfo::System::new(), sysinfo::Pid::from_u32(id)) else {
        return false;
    };
    system.refresh_processes(sysinfo::ProcessesToUpdate::Some(&[id]), false);
    system.process(id).is_none_or(sysinfo::Process::kill)
}
