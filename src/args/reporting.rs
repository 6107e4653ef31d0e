//! The output option of the commands that report and do not sign.

use clap::Args;

#[derive(Args)]
pub struct Reporting {
    /// Print the report as text or as JSON
    #[arg(
        short = 'o',
        long,
        value_enum,
        value_name = "FORMAT",
        default_value = "text",
        ignore_case = true
    )]
    pub output: ReportFormat,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum ReportFormat {
    Text,
    Json,
}
