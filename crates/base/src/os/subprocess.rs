//! Running a helper program or a blocking call, with limits on its time and its output.

use std::io::{self, Read};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use wait_timeout::ChildExt;

use super::env::{self, Environment};
use super::files::MIB;
use crate::text::digest_of;

pub const MAX_OUTPUT: u64 = MIB;
/// Set for every helper program, so that an ekstoken among them knows of those above it. A name
/// cannot tell that, since a package manager's shim is called ekstoken too.
pub const CALLERS_VARIABLE: &str = "EKSTOKEN_CALLERS";
/// With the arguments, these decide which profile a run reads.
const PROFILE_VARIABLES: [&str; 3] = ["AWS_PROFILE", "AWS_DEFAULT_PROFILE", "AWS_CONFIG_FILE"];
/// How long to wait for a failed program's stderr, which a child of its own may be holding open.
const STDERR_WAIT: Duration = Duration::from_millis(200);
/// wait-timeout wakes on SIGCHLD, which our parent may have left blocked. Waiting in slices this
/// long notices the exit all the same.
const WAIT_SLICE: Duration = Duration::from_millis(50);

/// Whether a person is at a terminal that a prompt or a helper program may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Terminal {
    Available,
    Unavailable,
}

/// Why a program gave no output. It has no `Debug`, because stderr may hold a secret.
pub enum RunError {
    NotStarted(io::Error),
    /// The program exited with a failure. `stderr` is empty if that went to the terminal.
    Failed {
        status: ExitStatus,
        stderr: Vec<u8>,
    },
    TooMuchOutput,
    TimedOut,
}

/// Whether a run of ekstoken above this one has the same arguments and reads the same profile.
pub fn is_called_by_itself(env: &Environment) -> bool {
    let callers = env.get(CALLERS_VARIABLE).unwrap_or_default();
    callers.contains(&request_digest(env))
}

/// The value of [`CALLERS_VARIABLE`] for a helper: the one that we were given, and this run.
pub fn callers_of_helper(env: &Environment) -> String {
    let callers = env.get(CALLERS_VARIABLE).unwrap_or_default();
    format!("{callers}{},", request_digest(env))
}

fn request_digest(env: &Environment) -> String {
    let mut parts = env::arguments();
    parts.extend(PROFILE_VARIABLES.map(|name| env.raw(name).unwrap_or_default().to_owned()));
    digest_of(parts.iter().map(|part| part.as_encoded_bytes()))
}

/// A program with its arguments, which no shell reads.
pub fn direct(program: &str, args: &[String]) -> Command {
    let mut command = match windows_script(program) {
        Some(script) => Command::new(script),
        None => Command::new(program),
    };
    command.args(args);
    command
}

/// The file that a Windows prompt would run for a name with no `.exe` behind it, such as
/// `helper.cmd` for `helper`. The Go SDK and aws-vault start their helpers through that prompt.
fn windows_script(program: &str) -> Option<PathBuf> {
    if !cfg!(windows) || which::which(format!("{program}.exe")).is_ok() {
        return None;
    }
    which::which(program).ok()
}

/// A command line for the system's shell.
#[cfg(not(windows))]
pub fn in_shell(line: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", line]);
    command
}

/// A command line for the system's shell, which does not follow the usual rules of quoting.
#[cfg(windows)]
pub fn in_shell(line: &str) -> Command {
    use std::os::windows::process::CommandExt;

    let mut command = Command::new("cmd.exe");
    command.raw_arg(format!("/D /S /C \"{line}\""));
    command
}

/// Runs a command, and returns what it printed on stdout.
///
/// With a terminal, the program shares our stdin and stderr so that it can prompt. Without one it
/// gets no stdin, because a pipe on ours holds data that is meant for someone else.
pub fn output(
    command: Command,
    terminal: Terminal,
    timeout: Duration,
) -> Result<Vec<u8>, RunError> {
    let deadline = Instant::now() + timeout;
    let mut child = spawn(command, terminal).map_err(RunError::NotStarted)?;
    let result = collect_output(&mut child, deadline);
    // This does nothing to a program that has already exited.
    if child.kill().is_ok() {
        let _ = child.wait();
    }
    result
}

fn spawn(mut command: Command, terminal: Terminal) -> io::Result<Child> {
    // Our parent may have left SIGCHLD ignored. The system would then discard the exit status, and
    // wait-timeout's handler would crash by calling SIG_IGN. Any handler of ours replaces that.
    #[cfg(unix)]
    signal_hook::flag::register(signal_hook::consts::SIGCHLD, std::sync::Arc::default())?;

    let (stdin, stderr) = match terminal {
        Terminal::Available => (Stdio::inherit(), Stdio::inherit()),
        Terminal::Unavailable => (Stdio::null(), Stdio::piped()),
    };
    command
        .stdin(stdin)
        .stdout(Stdio::piped())
        .stderr(stderr)
        .spawn()
}

fn collect_output(child: &mut Child, deadline: Instant) -> Result<Vec<u8>, RunError> {
    let stdout = read_in_background(child.stdout.take());
    let stderr = read_in_background(child.stderr.take());

    let printed = stdout.recv_timeout(time_until(deadline));
    if let Ok(bytes) = &printed
        && bytes.len() as u64 > MAX_OUTPUT
    {
        return Err(RunError::TooMuchOutput);
    }
    let status = wait_until(child, deadline).ok_or(RunError::TimedOut)?;
    if !status.success() {
        let stderr = stderr.recv_timeout(STDERR_WAIT).unwrap_or_default();
        return Err(RunError::Failed { status, stderr });
    }
    printed.map_err(|_| RunError::TimedOut)
}

/// The exit status, if the program has exited by the deadline.
fn wait_until(child: &mut Child, deadline: Instant) -> Option<ExitStatus> {
    loop {
        match child.wait_timeout(time_until(deadline).min(WAIT_SLICE)) {
            Ok(Some(status)) => return Some(status),
            Ok(None) if Instant::now() < deadline => {}
            Ok(None) | Err(_) => return None,
        }
    }
}

fn time_until(deadline: Instant) -> Duration {
    deadline.saturating_duration_since(Instant::now())
}

/// Reads a stream on another thread, to its end or to one byte past [`MAX_OUTPUT`].
fn read_in_background(stream: Option<impl Read + Send + 'static>) -> Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::channel();
    if let Some(mut stream) = stream {
        std::thread::spawn(move || {
            let mut bytes = Vec::new();
            let _ = stream.by_ref().take(MAX_OUTPUT + 1).read_to_end(&mut bytes);
            let _ = sender.send(bytes);
            // The rest is discarded, because a full pipe would block the program.
            let _ = io::copy(&mut stream, &mut io::sink());
        });
    }
    receiver
}

/// Runs `work` on another thread. If it is late, that thread is left to end with the process.
pub fn within<T: Send + 'static>(
    limit: Duration,
    work: impl FnOnce() -> T + Send + 'static,
) -> Option<T> {
    let (sender, receiver) = mpsc::channel::<T>();
    // If no thread can be started, the sender is dropped, and the wait ends at once.
    let _ = std::thread::Builder::new().spawn(move || sender.send(work()));
    receiver.recv_timeout(limit).ok()
}
