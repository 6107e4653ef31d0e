//! Seeing through user-mode emulators, such as qemu-user and Rosetta.
//!
//! The kernel reports the emulator as the executable. The real program is among the arguments, as
//! in `qemu-x86_64 /path/terraform terraform apply`.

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
