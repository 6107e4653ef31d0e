//! Running the command, passing signals on to it, and ending as it ended.

use std::io::ErrorKind;
use std::process::{Command, ExitStatus};

use ekstoken_base::error::{Error, Result};
use ekstoken_base::os::terminal::warn;

use self::signals::Relay;

/// The exit codes that a shell gives.
const NOT_FOUND: i32 = 127;
const NOT_EXECUTABLE: i32 = 126;

/// While it exists, no signal that asks for an end stops this process.
pub struct Supervisor(Relay);

pub enum Ending {
    Exited(ExitStatus),
    NotStarted(i32),
}

impl Supervisor {
    pub fn new() -> Result<Self> {
        Relay::new().map(Self).map_err(Error::internal)
    }

    pub fn run(self, mut command: Command) -> Ending {
        let error = match command.spawn().and_then(|child| self.0.wait_for(child)) {
            Ok(status) => return Ending::Exited(status),
            Err(error) => error,
        };
        let program = command.get_program().display();
        warn(&format!(
            "cannot run {program}: {error}. Check its name, and PATH."
        ));
        match error.kind() {
            ErrorKind::NotFound => Ending::NotStarted(NOT_FOUND),
            _ => Ending::NotStarted(NOT_EXECUTABLE),
        }
    }
}

impl Ending {
    pub fn repeat(self) -> ! {
        let code = match self {
            Self::Exited(status) => status.code().unwrap_or_else(|| signals::die_of(status)),
            Self::NotStarted(code) => code,
        };
        std::process::exit(code)
    }
}

#[cfg(unix)]
mod signals {
    use std::io;
    use std::os::unix::process::ExitStatusExt;
    use std::process::{Child, ExitStatus, Stdio};
    use std::thread;
    use std::time::Duration;

    use ekstoken_base::os::env::Environment;
    use ekstoken_base::os::signals::terminating;
    use rustix::process::{Pid, Signal, getpgid, getpgrp, kill_process};
    use signal_hook::consts::{SIGCHLD, SIGUSR1, SIGUSR2};
    use signal_hook::iterator::Signals;
    use signal_hook::low_level::emulate_default_handler;

    use crate::commands::target::this_program;

    /// How long the witness has to die of a signal that was sent to the whole group.
    const WITNESS_WAIT: Duration = Duration::from_millis(100);

    pub struct Relay(Signals);

    impl Relay {
        pub fn new() -> io::Result<Self> {
            // If our parent left SIGCHLD ignored, the system would discard the exit status.
            signal_hook::flag::register(SIGCHLD, std::sync::Arc::default())?;
            Signals::new(terminating().chain([SIGUSR1, SIGUSR2])).map(Self)
        }

        pub fn wait_for(self, mut child: Child) -> io::Result<ExitStatus> {
            let pid = Pid::from_child(&child);
            thread::Builder::new().spawn(move || self.pass_on(pid))?;
            child.wait()
        }

        /// Ctrl-C, and many CI runners, signal the whole process group, so that the command has the
        /// signal already. Terraform takes a second one as an order to stop without saving its
        /// state. A witness in the group tells that case from a signal to this process alone.
        fn pass_on(mut self, command: Pid) {
            let mut witness = start_witness();
            for number in self.0.forever() {
                thread::sleep(WITNESS_WAIT);
                let was_for_group = witness
                    .as_mut()
                    .is_some_and(|it| matches!(it.try_wait(), Ok(Some(_))));
                if was_for_group {
                    witness = start_witness();
                }
                let has_it = was_for_group && getpgid(Some(command)) == Ok(getpgrp());
                if let Some(signal) = Signal::from_named_raw(number).filter(|_| !has_it) {
                    // It fails only if the command has ended.
                    let _ = kill_process(command, signal);
                }
            }
        }
    }

    /// A process that does nothing, and ends with this one.
    fn start_witness() -> Option<Child> {
        let mut command = this_program(&Environment::default()).ok()?;
        command.args(["internal", "wait"]).stdin(Stdio::piped());
        command
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .ok()
    }

    /// Ends this process by the signal that ended the command, or else gives a shell's code for it.
    pub fn die_of(status: ExitStatus) -> i32 {
        let signal = status.signal().unwrap_or_default();
        let _ = emulate_default_handler(signal);
        128 + signal
    }
}

/// Windows sends Ctrl-C to every process of a console, so there is nothing to pass on.
#[cfg(windows)]
mod signals {
    use std::io;
    use std::process::{Child, ExitStatus};

    use ekstoken_base::os::signals::on_termination;

    pub struct Relay;

    impl Relay {
        pub fn new() -> io::Result<Self> {
            on_termination(|_| {}).map(|()| Self)
        }

        pub fn wait_for(self, mut child: Child) -> io::Result<ExitStatus> {
            child.wait()
        }
    }

    /// On Windows, every status has a code.
    pub fn die_of(_status: ExitStatus) -> i32 {
        1
    }
}
