//! The rest of the AWS CLI's and the authenticator's flags, so that their command lines work
//! unchanged. Those with a leading underscore concern that program's own pager, prompts, colours
//! and logs, and are ignored.

use clap::Args;

use super::group::SwitchArg;

#[derive(Args, Clone, Debug, Default)]
pub struct CompatArgs {
    #[arg(long, hide = true)]
    pub no_verify_ssl: bool,
    #[arg(long, hide = true)]
    pub cli_connect_timeout: Option<u16>,
    #[arg(long, hide = true)]
    pub cli_read_timeout: Option<u16>,
    #[arg(long = "color", hide = true, value_parser = ["on", "off", "auto"])]
    _color: Option<String>,
    #[arg(long = "no-paginate", hide = true)]
    _no_paginate: bool,
    #[arg(long = "no-cli-pager", hide = true)]
    _no_cli_pager: bool,
    #[arg(long = "no-cli-auto-prompt", hide = true)]
    _no_cli_auto_prompt: bool,
    #[arg(long = "cli-binary-format", hide = true)]
    _cli_binary_format: Option<String>,
    #[arg(long = "cli-error-format", hide = true)]
    _cli_error_format: Option<String>,
    // Sessions are cached whether or not it is given.
    #[arg(long, hide = true, go_style_switch = "BOOL")]
    pub cache: Option<bool>,
    #[arg(short = 'l', long = "log-format", hide = true)]
    _log_format: Option<String>,
    #[arg(short = 'v', long = "log-verbosity", hide = true)]
    _log_verbosity: Option<String>,
    #[arg(long = "feature-gates", hide = true)]
    _feature_gates: Option<String>,
}
