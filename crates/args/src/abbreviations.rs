//! The AWS CLI's abbreviations: under `eks`, any unique start of a flag's name stands for the flag.
//!
//! Only the flags listed here can be abbreviated. The lists are closed, so that a new flag cannot
//! make ambiguous an abbreviation that scripts already use.

use std::ffi::{OsStr, OsString};

const SHARED_FLAGS: &[&str] = &[
    "ca-bundle",
    "cache",
    "cache-store",
    "cli-binary-format",
    "cli-connect-timeout",
    "cli-error-format",
    "cli-read-timeout",
    "cluster-id",
    "cluster-name",
    "color",
    "config",
    "debug",
    "duration",
    "endpoint-url",
    "expect-role",
    "external-id",
    "feature-gates",
    "forward-session-name",
    "help",
    "log-format",
    "log-verbosity",
    "no-cli-auto-prompt",
    "no-cli-pager",
    "no-paginate",
    "no-verify-ssl",
    "oidc",
    "oidc-audience",
    "output",
    "phase",
    "plan-role",
    "apply-role",
    "profile",
    "query",
    "region",
    "role-arn",
    "session-name",
    "timeout",
    "token-only",
    "token-url",
];
const UPDATE_KUBECONFIG_FLAGS: &[&str] = &[
    "alias",
    "all",
    "assume-role-arn",
    "command",
    "dry-run",
    "kubeconfig",
    "name",
    "proxy-url",
    "user-alias",
    "verbose",
];

/// Spells out the abbreviated flags of `eks COMMAND`.
pub fn expand(command: &OsStr, args: &mut [OsString]) {
    let own_flags = match command.to_str() {
        Some("get-token") => &[],
        Some("update-kubeconfig") => UPDATE_KUBECONFIG_FLAGS,
        _ => return,
    };
    for arg in args {
        if let Some(expanded) = expanded(arg, own_flags) {
            *arg = expanded;
        }
    }
}

/// A whole name that also starts another, such as `--oidc`, matches two and stays as it is.
fn expanded(arg: &OsString, own_flags: &[&str]) -> Option<OsString> {
    let option = arg.to_str()?.strip_prefix("--")?;
    let (name, value) = option.split_at(option.find('=').unwrap_or(option.len()));
    let flags = SHARED_FLAGS.iter().chain(own_flags).copied();
    let matches: Vec<&str> = flags.filter(|flag| flag.starts_with(name)).collect();
    match matches.as_slice() {
        [flag] => Some(format!("--{flag}{value}").into()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use crate::command_line::CommandLine;
    use crate::options::Options;
    use clap::Args;

    use super::*;

    #[test]
    fn later_flags_take_no_abbreviation_away() {
        for (command, typed, meant) in [
            ("get-token", "--se=a", "--session-name=a"),
            ("get-token", "--ca-", "--ca-bundle"),
            ("get-token", "--role", "--role-arn"),
            ("get-token", "--oidc", "--oidc"),
            ("get-token", "--c", "--c"),
            ("update-kubeconfig", "--ver", "--verbose"),
            ("update-kubeconfig", "--nam", "--name"),
            ("update-kubeconfig", "--namespace", "--namespace"),
        ] {
            let line = CommandLine::new(vec!["eks".into(), command.into(), typed.into()]);
            assert_eq!(line.rest, [meant]);
        }
    }

    #[test]
    fn the_shared_list_holds_real_flags() {
        let mut command = Options::augment_args(clap::Command::new("token"));
        command.build();
        let flags: Vec<_> = command
            .get_arguments()
            .filter_map(|arg| arg.get_long())
            .collect();
        for listed in SHARED_FLAGS {
            assert!(flags.contains(listed), "{listed}");
        }
    }
}
