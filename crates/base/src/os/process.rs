//! Another process, and which program it runs.
//!
//! The kernel reports the emulator as the executable. The real program is among the arguments, as
//! in `qemu-x86_64 /path/terraform terraform apply`.

use std::io;
use std::path::Path;
use std::sync::OnceLock;

use super::env::Environment;
use super::process_table::{self, ProcessEntry, ProcessId};

/// An ancestor of this process. It has no `Debug`, because arguments hold secrets.
pub struct Process {
    entry: ProcessEntry,
    /// Read on first use. It is `None` where the system does not show it.
    environment: OnceLock<Option<Environment>>,
    names: OnceLock<ProgramNames>,
}

/// The names that a process's program may go by.
struct ProgramNames {
    binary: Option<String>,
    called_by: Option<String>,
    /// The first argument, if it is a path, with its index.
    script: Option<(usize, String)>,
}

/// A program that a process runs.
pub struct Invocation<'a> {
    pub name: String,
    pub args: &'a [String],
    /// The process's own program, if the name was only its first argument, as a script's is.
    pub interpreter: Option<String>,
}

impl Process {
    pub(super) fn new(entry: ProcessEntry) -> Self {
        Self {
            entry,
            environment: OnceLock::new(),
            names: OnceLock::new(),
        }
    }

    pub fn id(&self) -> ProcessId {
        self.entry.id
    }

    /// The variables that the process started with, unless they cannot be read.
    pub fn environment(&self) -> Option<&Environment> {
        self.environment
            .get_or_init(|| process_table::environment(self.id()))
            .as_ref()
    }

    /// The binary whose code runs: the executable, or the program that an emulator was given.
    /// Unlike the name in its arguments, a process cannot choose this.
    pub fn binary(&self) -> Option<&Path> {
        let executable = self.entry.executable.as_deref()?;
        if is_emulator(&file_program_name(executable)) {
            return self.command().first().map(Path::new);
        }
        Some(executable)
    }

    /// The program that this process runs, if its name passes `is_wanted`. The name may be the
    /// binary's, the one that it was called by, or that of a script under its interpreter.
    pub fn running(&self, is_wanted: fn(&str) -> bool) -> Option<Invocation<'_>> {
        let names = self.names.get_or_init(|| self.find_names());
        let args = self.command().get(1..).unwrap_or_default();
        let mut own = [&names.binary, &names.called_by].into_iter().flatten();
        if let Some(name) = own.find(|name| is_wanted(name)) {
            return Some(Invocation {
                name: name.clone(),
                args,
                interpreter: None,
            });
        }
        let (index, name) = names.script.as_ref().filter(|(_, name)| is_wanted(name))?;
        Some(Invocation {
            name: name.clone(),
            args: &args[index + 1..],
            interpreter: names.called_by.clone(),
        })
    }

    fn find_names(&self) -> ProgramNames {
        let command = self.command();
        let called_by = command.first().map(|path| program_name(path));
        let args = command.get(1..).unwrap_or_default();
        // An emulator repeats the interpreter's name before the script.
        let index = args
            .iter()
            .position(|arg| Some(program_name(arg)) != called_by);
        let index = index.filter(|&index| args[index].contains(std::path::is_separator));
        ProgramNames {
            binary: self.binary().map(file_program_name),
            script: index.map(|index| (index, program_name(&args[index]))),
            called_by,
        }
    }

    /// The program and its arguments, as the process was started.
    pub fn args(&self) -> &[String] {
        &self.entry.args
    }

    /// Ends the process at once. One that has ended already counts as a success.
    pub fn kill(&self) -> io::Result<()> {
        process_table::kill(self.id())
    }

    /// The program and its arguments, without an emulator in front.
    fn command(&self) -> &[String] {
        match self.entry.args.split_first() {
            Some((program, args)) if is_emulator(&program_name(program)) => guest_command(args),
            _ => &self.entry.args,
        }
    }
}

/// A program's name in lower case. It leaves out the folder, `.exe`, and the mark that Linux adds
/// once the file has been replaced.
pub fn program_name(path: &str) -> String {
    let separator = memchr::memrchr2(b'/', b'\\', path.as_bytes());
    let mut name = path[separator.map_or(0, |index| index + 1)..].to_ascii_lowercase();
    for suffix in [" (deleted)", ".exe"] {
        if name.ends_with(suffix) {
            name.truncate(name.len() - suffix.len());
        }
    }
    name
}

/// Whether a program's name is ours: the usual one, or the one that this copy has been given.
pub fn is_this_program(name: &str) -> bool {
    name == "ekstoken" || std::env::current_exe().is_ok_and(|path| file_program_name(&path) == name)
}

pub fn file_program_name(path: &Path) -> String {
    program_name(&path.to_string_lossy())
}

#[cfg(any(test, feature = "testing"))]
impl Process {
    /// A process whose executable is the first word of `command`, and whose variables are hidden.
    pub fn typed(command: &str) -> Self {
        let args: Vec<String> = command.split(' ').map(str::to_owned).collect();
        let entry = ProcessEntry {
            id: ProcessId {
                pid: 7,
                start_time: 0,
            },
            executable: Some(args[0].clone().into()),
            args,
        };
        Self {
            entry,
            environment: OnceLock::from(None),
            names: OnceLock::new(),
        }
    }

    pub fn with_executable(mut self, executable: &str) -> Self {
        self.entry.executable = Some(executable.into());
        self
    }

    pub fn with_variables(mut self, variables: &[(&str, &str)]) -> Self {
        self.environment = OnceLock::from(Some(variables.iter().copied().collect()));
        self
    }
}

/// The options of qemu-user that take no value. All its others take one.
const QEMU_SWITCHES: [&str; 5] = [
    "-strace",
    "-singlestep",
    "-one-insn-per-tb",
    "-perfmap",
    "-jitdump",
];

/// `name` is a program's name in lower case.
pub fn is_emulator(name: &str) -> bool {
    // Debian's binfmt links are called like `x86_64-binfmt-P`, and BuildKit has a copy of its own.
    name.starts_with("qemu-")
        || name.contains("-binfmt")
        || matches!(
            name,
            "rosetta" | "box64" | "fex" | "fexinterpreter" | ".buildkit_qemu_emulator"
        )
}

/// The emulated program and its arguments. `args` are those that follow the emulator's name.
pub fn guest_command(mut args: &[String]) -> &[String] {
    while let Some(option) = args.first()
        && option.starts_with('-')
    {
        let is_switch = option == "--" || QEMU_SWITCHES.contains(&option.as_str());
        let length = if is_switch { 1 } else { 2 };
        args = args.get(length..).unwrap_or_default();
    }
    args
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_binary_of_an_emulated_process_is_the_guest() {
        for (executable, command) in [
            ("/usr/bin/qemu-x86_64", "qemu-x86_64 /bin/guest guest a"),
            ("/usr/bin/qemu-arm", "qemu-arm -strace -L /root /bin/guest"),
            ("/usr/bin/qemu-x86_64-static", "/x86_64-binfmt-P /bin/guest"),
            ("/run/rosetta/rosetta", "/run/rosetta/rosetta /bin/guest a"),
            ("/run/rosetta/rosetta", "/bin/guest guest a"),
        ] {
            let process = Process::typed(command).with_executable(executable);
            assert_eq!(process.binary(), Some(Path::new("/bin/guest")), "{command}");
        }
    }

    #[test]
    fn a_process_cannot_choose_its_binary_by_its_arguments() {
        let process = Process::typed("qemu-x86_64 /bin/guest").with_executable("/bin/sh");
        assert_eq!(process.binary(), Some(Path::new("/bin/sh")));
    }
}
