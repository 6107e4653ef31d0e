//! The flags that shape one run's output. They are never carried into an `exec` entry.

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
