//! Whether a person has a browser on this machine, and starting it.

use std::io;
use std::path::Path;
use std::process::Stdio;

use ekstoken_base::os::env::Environment;
use ekstoken_base::os::subprocess;

/// Variables that CI systems set in their jobs. Most set the first.
const CI_VARIABLES: &[&str] = &[
    "CI",
    "GITHUB_ACTIONS",
    "GITLAB_CI",
    "BUILDKITE",
    "TF_BUILD",
    "JENKINS_URL",
    "TEAMCITY_VERSION",
    "CODEBUILD_BUILD_ID",
    "TF_IN_AUTOMATION",
];

pub fn is_in_ci(env: &Environment) -> bool {
    let mut values = CI_VARIABLES.iter().filter_map(|name| env.get(name));
    values.any(|value| value != "0" && !value.eq_ignore_ascii_case("false"))
}

/// Whether the person's browser runs on this machine, and so can reach its loopback ports.
pub fn has_desktop(env: &Environment) -> bool {
    let ssh = env.first(&["SSH_CONNECTION", "SSH_CLIENT", "SSH_TTY"]);
    if ssh.is_some() || is_in_ci(env) {
        return false;
    }
    cfg!(any(windows, target_os = "macos")) || env.first(&["DISPLAY", "WAYLAND_DISPLAY"]).is_some()
}

/// Starts the first browser in the list `BROWSER` that can be started, or without that variable the
/// system's. It gets none of our streams, and is not waited for.
pub fn open(url: &str, env: &Environment) -> io::Result<()> {
    let Some(list) = env.get("BROWSER") else {
        return open::that_detached(url);
    };
    for entry in std::env::split_paths(list) {
        if start(&entry, url).is_ok() {
            return Ok(());
        }
    }
    Err(io::ErrorKind::NotFound.into())
}

fn start(entry: &Path, url: &str) -> io::Result<()> {
    let words = command_line(entry, url);
    let (program, args) = words.split_first().ok_or(io::ErrorKind::NotFound)?;
    let mut command = subprocess::direct(program, args);
    command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    // In a process group of its own, the browser survives Ctrl-C.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    command.spawn().map(drop)
}

/// An entry of `BROWSER` is a program, or a command in which `%s` may stand for the address.
fn command_line(entry: &Path, url: &str) -> Vec<String> {
    let text = entry.to_string_lossy().into_owned();
    if entry.is_file() {
        return vec![text, url.to_owned()];
    }
    let mut words = shlex::split(&text).unwrap_or_default();
    if !words.is_empty() && !text.contains("%s") {
        words.push("%s".to_owned());
    }
    words.iter().map(|word| word.replace("%s", url)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_address_is_one_argument() {
        let line = |entry: &str| command_line(Path::new(entry), "u r&l");
        assert_eq!(line("made-up"), ["made-up", "u r&l"]);
        assert_eq!(line("made-up -P 'a b'"), ["made-up", "-P", "a b", "u r&l"]);
        assert_eq!(
            line("made-up --url=%s -n"),
            ["made-up", "--url=u r&l", "-n"]
        );
        assert!(line("").is_empty());
    }
}
