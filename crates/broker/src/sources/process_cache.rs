//! Caching what a `credential_process` prints, for `--cache-process`.
//!
//! A helper may choose its identity by anything that it can see. So the key holds all that we can
//! see too, except what is known to change from one command to the next without mattering.

use std::ffi::OsStr;
use std::path::{Path, is_separator};

use ekstoken_base::error::Result;
use ekstoken_base::os::env::{self, Environment};
use ekstoken_base::os::host::Host;
use ekstoken_base::text::digest_of;
use ekstoken_guard::TerraformCommand;

use super::process::{HelperCommand, Interaction};
use crate::aws::AwsClient;
use crate::cache::{Cache, CacheKey, Cached, Exchange, HelperEntry, Presented, Route};

/// The variables that shells, prompts, terminals, editors and Kubernetes clients keep for
/// themselves. A `*` stands for any ending. Terraform changes `PLUGIN_CLIENT_CERT` for each provider.
const BOOKKEEPING: &str = "_ PWD OLDPWD SHLVL LINES COLUMNS PS1 PROMPT* RPROMPT CMD_DURATION* \
    ATUIN_* STARSHIP_* DIRENV_* MCFLY_* POSH_* P9K_* _P9K_* __MISE_* \
    TERM TERM_* COLORTERM ITERM_* WT_* WINDOW WINDOWID TMUX TMUX_PANE STY ZELLIJ* KITTY_* \
    WEZTERM_* ALACRITTY_* GHOSTTY_* KONSOLE_* GNOME_TERMINAL_* VTE_VERSION SHELL_SESSION_ID \
    VSCODE_* GIT_ASKPASS NVIM* INSIDE_EMACS SSH_TTY SSH_CLIENT SSH_CONNECTION GPG_TTY \
    XDG_SESSION_ID KUBECONFIG KUBERNETES_EXEC_INFO PLUGIN_CLIENT_CERT EKSTOKEN_INTERNAL_RERUN";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ProcessCaching {
    On,
    #[default]
    Off,
}

/// The helper's credentials, from the cache if they are there.
pub fn credentials(
    command: &HelperCommand,
    interaction: Interaction,
    aws: &AwsClient,
    cache: &Cache,
) -> Result<Cached<HelperEntry>> {
    let settings = aws.settings();
    let mut inputs = vec![
        settings.profile.name.to_string(),
        // The command is in one of these, and many helpers read their own settings from them.
        settings.files.config.digest(),
        settings.files.credentials.digest(),
        variables_digest(settings.env),
        working_folder_if_used(command),
    ];
    inputs.extend(terraform_runs(interaction.host));
    let key = CacheKey {
        exchange: Exchange::CredentialProcess,
        subject: command.name(),
        presented: Presented::Nothing,
        inputs,
    };
    let route = Route::of(aws).after_prompt(interaction.timeout);
    cache.obtain(&key, route, || {
        command.credentials(interaction).map(HelperEntry)
    })
}

fn variables_digest(env: &Environment) -> String {
    let mut variables: Vec<(&OsStr, &OsStr)> = env.iter().collect();
    let bookkeeping: Vec<&str> = BOOKKEEPING.split(' ').collect();
    variables.retain(|(name, _)| !bookkeeping.iter().any(|known| is_named(name, known)));
    variables.sort_by_key(|(name, _)| *name);
    let texts = variables
        .into_iter()
        .flat_map(|(name, value)| [name, value]);
    digest_of(texts.map(OsStr::as_encoded_bytes))
}

fn is_named(name: &OsStr, pattern: &str) -> bool {
    match pattern.strip_suffix('*') {
        Some(start) => name.as_encoded_bytes().starts_with(start.as_bytes()),
        None => name == pattern,
    }
}

/// The working folder if the command may hold a relative path, and otherwise nothing. The path may
/// be part of a word, as in `--config=FILE` or the script of `sh -c`.
fn working_folder_if_used(command: &HelperCommand) -> String {
    let is_boundary = |c: char| c.is_whitespace() || "=,;<>|&()'\"`".contains(c);
    let mut parts = command.words().flat_map(|word| word.split(is_boundary));
    let mut words = command.words().map(String::as_str);
    if !words.any(may_be_relative_path) && !parts.any(may_be_relative_path) {
        return String::new();
    }
    format!("{:?}", env::working_folder())
}

fn may_be_relative_path(word: &str) -> bool {
    let path = Path::new(word);
    path.is_relative() && (word.contains(is_separator) || path.exists())
}

/// The Terraform commands that this process runs under. A helper can tell a plan from an apply by
/// them, as `ekstoken credentials` does, so what it gave one run must not serve another.
fn terraform_runs(host: &Host) -> Vec<String> {
    let commands = TerraformCommand::above(host);
    commands.iter().map(TerraformCommand::describe).collect()
}
