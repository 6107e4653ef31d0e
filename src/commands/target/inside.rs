//! Getting inside a wrapper whose variables cannot be known without running it. We never run one:
//! it may prompt, open a browser or load a project's scripts. The user is given the command.

use std::path::PathBuf;

use ekstoken_base::error::{Error, Kind};
use ekstoken_base::os::env;
use ekstoken_base::redact::{HIDDEN, redact};
use ekstoken_base::text::shell_word;
use ekstoken_entry::{Word, Wrapper};
use ekstoken_kubeconfig::Context;

use crate::args::Target;

/// Names the context inside whose wrappers this process runs.
pub const INSIDE_VARIABLE: &str = "EKSTOKEN_INSIDE";
/// A full path, since a wrapper may change `PATH`.
const ENV: &str = "/usr/bin/env";

/// The error that says how to run this same command inside `wrappers`. The last of them is one
/// whose variables we cannot see.
pub fn must_run_inside(
    wrappers: &[Wrapper],
    context: &Context,
    target: &Target,
    kubeconfigs: &[PathBuf],
) -> Error {
    let mut words = wrapper_words(wrappers, context);

    // These come last, so that no wrapper can unset them or lead to another kubeconfig.
    words.push(ENV.to_owned());
    words.push(assignment(INSIDE_VARIABLE, &context.name));
    if target.kubeconfig.is_none()
        && let Ok(list) = std::env::join_paths(kubeconfigs)
    {
        words.push(assignment("KUBECONFIG", &list.to_string_lossy()));
    }
    let own_path = std::env::current_exe().unwrap_or_else(|_| "ekstoken".into());
    words.push(shell_word(&own_path.to_string_lossy()).into_owned());
    for argument in env::arguments() {
        words.push(shell_word(&argument.to_string_lossy()).into_owned());
    }

    let command = words.join(" ");
    let remedy = if redact(&command).contains(HIDDEN) {
        format!("Put the kubeconfig's value in place of each {HIDDEN}, and run `{command}`")
    } else {
        format!("Run `{command}`")
    };
    let name = &context.name;
    let program = wrappers.last().map_or("", |wrapper| &wrapper.program);
    let cause = format!("context {name} signs inside {program}, whose variables are not set here");
    Kind::Input.error(cause, remedy)
}

/// The entry's `env` and its wrappers, as words for a shell.
fn wrapper_words(wrappers: &[Wrapper], context: &Context) -> Vec<String> {
    let mut words = Vec::new();
    for (name, value) in context.exec.variables() {
        words.push(quoted(&Word::assignment(name, value)));
    }
    if !words.is_empty() {
        words.insert(0, ENV.to_owned());
    }
    words.push(shell_word(&context.command().to_string_lossy()).into_owned());
    let arguments = wrappers.iter().flat_map(|wrapper| &wrapper.words).skip(1);
    words.extend(arguments.map(quoted));
    words
}

fn quoted(word: &Word) -> String {
    match word {
        Word::Public(text) => match text.split_once('=') {
            Some((name, value)) => assignment(name, value),
            None => shell_word(text).into_owned(),
        },
        Word::Secret { prefix } if prefix.is_empty() => HIDDEN.to_owned(),
        Word::Secret { prefix } => match prefix.strip_suffix('=') {
            Some(name) => format!("{}={HIDDEN}", shell_word(name)),
            None => format!("{}{HIDDEN}", shell_word(prefix)),
        },
    }
}

/// `NAME=VALUE`, with each side quoted only if it needs to be.
fn assignment(name: &str, value: &str) -> String {
    format!("{}={}", shell_word(name), shell_word(value))
}
