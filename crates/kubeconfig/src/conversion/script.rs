//! Telling a script from the program whose name it has.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use ekstoken_args::Unwrapped;

/// How much of a command's file is read to tell what kind of script it is.
const MAX_HEAD_BYTES: u64 = 256;

/// Refuses the path of a script, which may be a wrapper with the real program's name.
pub fn refuse_wrapper_script(entry: &Unwrapped, kubeconfig: &Path) -> Result<(), String> {
    let command = &entry.inner.command;
    if !command.contains(std::path::is_separator) {
        return Ok(());
    }
    if !entry.wrappers.is_empty() && !Path::new(command).has_root() {
        return Err(format!(
            "{command} depends on the client's folder, and may be a script that chooses who signs"
        ));
    }
    // A client takes a relative path as relative to the kubeconfig.
    let path = kubeconfig.with_file_name("").join(command);
    if path.is_file() && read_head(&path).is_ok_and(|head| is_wrapper_script(command, &head)) {
        return Err(format!("{command} is a script, which may choose who signs"));
    }
    Ok(())
}

/// Whether a file that starts with `head` is a script. One that runs Python does not count, since
/// the AWS CLI itself may be one.
fn is_wrapper_script(command: &str, head: &str) -> bool {
    if command.to_ascii_lowercase().ends_with(".cmd") {
        return !head.to_ascii_lowercase().contains("python");
    }
    let first_line = head.lines().next().unwrap_or_default();
    first_line.starts_with("#!") && !first_line.contains("python")
}

fn read_head(path: &Path) -> io::Result<String> {
    let mut head = Vec::new();
    let file = File::open(path)?;
    file.take(MAX_HEAD_BYTES).read_to_end(&mut head)?;
    Ok(String::from_utf8_lossy(&head).into_owned())
}
