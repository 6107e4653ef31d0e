//! Completing a command line for a shell.
//!
//! The script that a shell loads only calls ekstoken back, as `EKSTOKEN_COMPLETE=SHELL ekstoken --
//! WORDS`. The answer comes from the argument definitions and local files, with no call to AWS.

mod bash;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;

use clap::{Arg, Command};
use clap_complete::Shell;
use clap_complete::engine::{ArgValueCandidates, CompletionCandidate};
use clap_complete::env::Shells;
use ekstoken_base::os::host::Host;
use ekstoken_broker::SharedFiles;
use ekstoken_kubeconfig::{Access, KubeconfigSet, search_path};

use crate::args::Cli;

const VARIABLE: &str = "EKSTOKEN_COMPLETE";
/// The scripts are packaged, so they find ekstoken on `PATH`.
const PROGRAM: &str = "ekstoken";

/// When zsh loads the script from `fpath`, that is already its first request for completions.
const ZSH_FIRST_REQUEST: &str = r#"
if [[ ${funcstack[1]} == _ekstoken ]]; then
    _clap_dynamic_completer_ekstoken "$@"
fi
"#;

/// A shell's request for completions.
pub struct Completion<'a> {
    shell: &'a str,
    words: &'a [OsString],
}

pub fn write_script(shell: Shell, out: &mut dyn Write) -> io::Result<()> {
    if shell == Shell::Bash {
        return out.write_all(bash::SCRIPT.as_bytes());
    }
    let shells = Shells::builtins();
    let Some(completer) = shells.completer(&shell.to_string()) else {
        return Err(io::ErrorKind::Unsupported.into());
    };
    completer.write_registration(VARIABLE, PROGRAM, PROGRAM, PROGRAM, out)?;
    if shell == Shell::Zsh {
        out.write_all(ZSH_FIRST_REQUEST.as_bytes())?;
    }
    Ok(())
}

impl<'a> Completion<'a> {
    /// The variable alone makes no request, since a client may pass it on to `token`. The arguments
    /// must also have a form that no command has.
    pub fn requested(args: &'a [OsString], host: &'a Host) -> Option<Self> {
        let (first, words) = args.split_first()?;
        if first != "--" || words.len() < 2 || host.exec.is_some() || host.is_under_provider() {
            return None;
        }
        let shell = host.env.get(VARIABLE)?;
        Some(Self { shell, words })
    }

    pub fn write(&self, host: &'static Host, out: &mut dyn Write) -> io::Result<()> {
        let folder = std::env::current_dir().ok();
        if self.shell == "bash" {
            let Some(line) = bash::Line::read(self.words) else {
                return Ok(());
            };
            let mut root = completed(&line.words, host);
            return line.write_completions(&mut root, folder.as_deref(), out);
        }
        let shells = Shells::builtins();
        let Some(completer) = shells.completer(self.shell) else {
            return Ok(());
        };
        let mut root = completed(self.words, host);
        completer.write_complete(&mut root, self.words.to_vec(), folder.as_deref(), out)
    }
}

/// The commands, with the names that their options can take.
fn completed(words: &[OsString], host: &'static Host) -> Command {
    let root = Cli::documented(Cli::accepted());
    with_candidates(root, &Names::new(words, host))
}

fn with_candidates(command: Command, names: &Names) -> Command {
    command
        .mut_args(|option| option_with_candidates(option, names))
        .mut_subcommands(|subcommand| with_candidates(subcommand, names))
}

fn option_with_candidates(option: Arg, names: &Names) -> Arg {
    // The engine offers a hidden option when nothing else matches, unless it has no name.
    if option.is_hide_set() {
        return option.long(None).short(None);
    }
    let list: fn(&Names) -> Vec<String> = match option.get_long() {
        Some("profile" | "profiles") => Names::profiles,
        Some("sso-session") => Names::sso_sessions,
        Some("context") => Names::contexts,
        _ => return option,
    };
    let names = names.clone();
    option.add(ArgValueCandidates::new(move || candidates(list(&names))))
}

/// A name with a control character would break the list that the shell reads.
fn candidates(mut names: Vec<String>) -> Vec<CompletionCandidate> {
    names.retain(|name| !name.contains(char::is_control));
    names.sort();
    names.dedup();
    names.into_iter().map(CompletionCandidate::new).collect()
}

#[derive(Clone)]
pub struct Names {
    host: &'static Host,
    /// The value of `--kubeconfig` on the line that is being completed.
    kubeconfig: Option<PathBuf>,
}

impl Names {
    pub fn new(words: &[OsString], host: &'static Host) -> Self {
        // The shell has not yet expanded `~` and variables.
        let kubeconfig = kubeconfig_flag(words).map(|path| host.env.expand(path));
        Self { host, kubeconfig }
    }

    pub fn profiles(&self) -> Vec<String> {
        let Ok(files) = SharedFiles::load(&self.host.env) else {
            return Vec::new();
        };
        files.profile_names()
    }

    pub fn sso_sessions(&self) -> Vec<String> {
        let Ok(files) = SharedFiles::load(&self.host.env) else {
            return Vec::new();
        };
        files.sso_session_names()
    }

    pub fn contexts(&self) -> Vec<String> {
        let paths = search_path(self.kubeconfig.as_deref(), &self.host.env);
        let Ok(kubeconfigs) = KubeconfigSet::open(&paths, Access::Read) else {
            return Vec::new();
        };
        let mut names: Vec<String> = Vec::new();
        for file in &kubeconfigs.files {
            for context in file.items("contexts") {
                names.extend(context.get_str("name").map(str::to_owned));
            }
        }
        names
    }
}

fn kubeconfig_flag(words: &[OsString]) -> Option<&str> {
    let mut words = words.iter().filter_map(|word| word.to_str());
    while let Some(word) = words.next() {
        if word == "--kubeconfig" {
            return words.next();
        }
        if let Some(path) = word.strip_prefix("--kubeconfig=") {
            return Some(path);
        }
    }
    None
}
