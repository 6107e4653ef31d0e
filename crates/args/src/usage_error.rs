//! Turning clap's report of a mistake into one line.

use std::ffi::OsString;

use clap::error::ErrorKind;
use ekstoken_base::error::{Error, Kind};
use ekstoken_base::redact::Filter;
use ekstoken_base::text::shortened;

/// A long argument that is out of place may be a token of a kind that we do not recognise.
const FILTER: Filter = Filter {
    secrets: &[],
    longest_word: Some(100),
};

pub fn usage_error(error: &clap::Error, args: &[OsString]) -> Error {
    if matches!(
        error.kind(),
        ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand | ErrorKind::MissingSubcommand
    ) {
        return Kind::Usage.error(
            "the command is incomplete",
            "Add --help to see what can follow",
        );
    }
    let remedy = if args.iter().any(|arg| arg.is_empty()) {
        "Give it a value; under Terraform, an empty one may have been unknown at plan time"
    } else {
        "Add --help to see what is supported"
    };
    Kind::Usage.error(shortened(&cause(error), 400), remedy)
}

/// clap's first paragraphs say what is wrong and what may have been meant. The usage follows them.
fn cause(error: &clap::Error) -> String {
    let rendered = error.render().to_string();
    let mut paragraphs: Vec<String> = Vec::new();
    for paragraph in rendered.trim_start_matches("error: ").split("\n\n") {
        if paragraph.starts_with("Usage:") || paragraph.starts_with("For more") {
            break;
        }
        paragraphs.push(FILTER.apply(paragraph));
    }
    paragraphs.join("; ")
}
