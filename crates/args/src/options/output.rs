//! The flags of one run, which are never carried into an `exec` entry.

use clap::{Args, ValueEnum};

use super::CommandHelp;
use super::group::SwitchArg;

const OUTPUT: &str = "Output";

const TOKEN_ONLY: CommandHelp =
    CommandHelp::unused_by(&["credentials", "whoami", "doctor", "login", "add", "snippet"]);

const FORMAT_HELP: CommandHelp = CommandHelp {
    unused_by: &["credentials", "login", "add", "snippet"],
    described: &[("whoami", REPORT_FORMAT), ("doctor", REPORT_FORMAT)],
};
const REPORT_FORMAT: &str = "Print the report as text, as JSON, or not at all";

#[derive(Args, Clone, Debug, Default)]
pub struct OutputOptions {
    /// The output's form
    #[arg(short = 'o', long = "output", value_enum, value_name = "FORMAT")]
    #[arg(ignore_case = true, help_heading = OUTPUT, add = FORMAT_HELP)]
    pub format: Option<OutputFormat>,

    /// Print one field of the ExecCredential, such as status.token
    #[arg(long, value_name = "PATH", help_heading = OUTPUT, add = TOKEN_ONLY)]
    pub query: Option<String>,

    /// Print the bare token
    #[arg(long, go_style_switch = "BOOL", help_heading = OUTPUT, add = TOKEN_ONLY)]
    pub token_only: Option<bool>,

    /// Say on stderr where the credentials came from
    #[arg(long, help_heading = OUTPUT)]
    #[arg(add = CommandHelp::unused_by(&["whoami", "doctor", "login", "add", "snippet"]))]
    pub debug: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum OutputFormat {
    Json,
    Text,
    Yaml,
    Off,
}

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
