//! The standard streams and the user's terminal.
#![expect(
    clippy::disallowed_methods,
    reason = "this is the home of the standard streams"
)]

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use secrecy::SecretString;

use super::process_table::ProcessId;
use super::subprocess;
use crate::text::{displayable, wrapped};

/// Whether [`warn`] leaves a full-screen program's display alone.
static SPARES_FULL_SCREEN: AtomicBool = AtomicBool::new(false);

static IS_MUTED: AtomicBool = AtomicBool::new(false);

/// Standard output, which drops colours unless it is a terminal. It belongs to the exec protocol,
/// so commands write to the stream that they are handed.
pub fn stdout() -> impl Write {
    anstream::stdout()
}

pub fn stdin() -> io::StdinLock<'static> {
    io::stdin().lock()
}

pub fn is_stdin_a_terminal() -> bool {
    io::stdin().is_terminal()
}

pub fn is_stdout_a_terminal() -> bool {
    io::stdout().is_terminal()
}

pub fn is_stderr_a_terminal() -> bool {
    io::stderr().is_terminal()
}

/// The columns of the terminal that stdout is. A pipe has none, whatever the other streams are.
pub fn stdout_width() -> Option<usize> {
    let (width, _height) = terminal_size::terminal_size_of(io::stdout())?;
    Some(width.0.into())
}

/// Whether a full-screen program, such as k9s, has the terminal. It takes every key, Ctrl-C
/// included, and any text of ours would land in the middle of its screen.
#[cfg(unix)]
pub fn is_full_screen() -> bool {
    use rustix::termios::{LocalModes, tcgetattr};

    let ordinary = LocalModes::ICANON | LocalModes::ISIG;
    tcgetattr(io::stdin()).is_ok_and(|terminal| !terminal.local_modes.intersects(ordinary))
}

/// Only Unix has terminal modes to tell by.
#[cfg(not(unix))]
pub fn is_full_screen() -> bool {
    false
}

/// From here on, [`warn`] writes nothing to a terminal that a full-screen program has.
pub fn spare_full_screen() {
    SPARES_FULL_SCREEN.store(true, Ordering::Relaxed);
}

/// From here on, [`warn`] writes nothing.
pub fn mute() {
    IS_MUTED.store(true, Ordering::Relaxed);
}

pub fn unmute() {
    IS_MUTED.store(false, Ordering::Relaxed);
}

/// Writes one line to stderr, wrapped if that is a terminal, and in one piece so that parallel
/// callers do not interleave.
pub fn warn(message: &str) {
    if SPARES_FULL_SCREEN.load(Ordering::Relaxed) && io::stderr().is_terminal() && is_full_screen()
    {
        return;
    }
    if IS_MUTED.load(Ordering::Relaxed) {
        return;
    }
    let mut line = format!("ekstoken: {}", displayable(message));
    if let Some((width, _height)) = terminal_size::terminal_size_of(io::stderr()) {
        line = wrapped(&line, width.0.into()).join("\n");
    }
    line.push('\n');
    // If stderr is closed, there is nowhere left to report that.
    let _ = write_to_stderr(&line);
}

pub fn write_to_stderr(text: &str) -> io::Result<()> {
    io::stderr().write_all(text.as_bytes())
}

/// Writes to the user's terminal, whatever the standard streams are.
pub fn write_to_terminal(text: &str) -> io::Result<()> {
    let device = if cfg!(windows) { "CONOUT$" } else { "/dev/tty" };
    let mut terminal = File::options().write(true).open(device)?;
    terminal.write_all(text.as_bytes())
}

/// Asks a question, and returns the line that is typed. Returns `None` if none comes in time.
pub fn prompt(question: &str, limit: Duration) -> Option<SecretString> {
    // Some clients capture stderr while they pass the terminal on as stdin.
    let is_shown = !io::stderr().is_terminal() && write_to_terminal(question).is_ok();
    if !is_shown && io::stderr().write_all(question.as_bytes()).is_err() {
        return None;
    }
    subprocess::within(limit, read_line)
}

/// The next line of stdin. It is empty at the end of the input, or if stdin cannot be read.
fn read_line() -> SecretString {
    match io::stdin().lines().next() {
        Some(Ok(line)) => line.into(),
        Some(Err(_)) | None => SecretString::default(),
    }
}

/// Writes to another process's stderr. It fails for a socket, which cannot be opened, and for a
/// file that is not open for appending, where that process's next write would land on ours.
#[cfg(target_os = "linux")]
pub fn write_to_stderr_of(process: ProcessId, text: &str) -> io::Result<()> {
    use std::os::unix::fs::OpenOptionsExt;

    use rustix::fs::OFlags;

    let path = format!("/proc/{}/fd/2", process.pid);
    if std::fs::metadata(&path)?.is_file() {
        let info = std::fs::read_to_string(format!("/proc/{}/fdinfo/2", process.pid))?;
        let octal = info.lines().find_map(|line| line.strip_prefix("flags:"));
        let flags = u32::from_str_radix(octal.unwrap_or_default().trim(), 8).unwrap_or(0);
        if !OFlags::from_bits_retain(flags).contains(OFlags::APPEND) {
            return Err(io::ErrorKind::Unsupported.into());
        }
    }
    // Without NONBLOCK, a pipe that nobody reads would hang us, and our parent with us.
    let flags = (OFlags::NONBLOCK | OFlags::NOCTTY).bits().cast_signed();
    let mut stream = File::options()
        .append(true)
        .custom_flags(flags)
        .open(path)?;
    stream.write_all(text.as_bytes())
}

/// Only Linux lets one process open another's streams.
#[cfg(not(target_os = "linux"))]
pub fn write_to_stderr_of(_process: ProcessId, _text: &str) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
