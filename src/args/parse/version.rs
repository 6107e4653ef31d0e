//! `version`, which like `--version` is answered while the arguments are read.

use clap::{ArgMatches, Args, Command};
use serde_json::json;

use crate::args::reporting::{ReportFormat, Reporting};

const NAME: &str = "version";
const VERSION: &str = env!("CARGO_PKG_VERSION");

pub fn command() -> Command {
    Reporting::augment_args(Command::new(NAME))
        .about("Print the version")
        .after_help("Example:\n  ekstoken version --output json")
}

/// What to print, if `matches` are those of this command.
pub fn text(matches: &ArgMatches) -> Option<String> {
    let format = matches.subcommand_matches(NAME)?.get_one("output")?;
    Some(match format {
        ReportFormat::Text => format!("ekstoken {VERSION}\n"),
        ReportFormat::Json => format!("{:#}\n", json!({ "version": VERSION })),
    })
}
