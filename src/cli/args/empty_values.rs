//! Empty values under `eks`. The AWS CLI takes an empty `--profile` as unset, and scripts rely on
//! that. An empty `--region`, which it rejects, is treated alike.

use std::ffi::OsString;

use super::words::CommandLine;

/// Under `eks`, removes each of those flags whose last value is empty.
pub fn drop_empty_values(line: &mut CommandLine) {
    if line.words.first().is_none_or(|word| word != "eks") {
        return;
    }
    for flag in ["--profile", "--region"] {
        if values_of(flag, &line.rest).last() == Some(&"") {
            line.rest = without_flag(flag, &line.rest);
        }
    }
}

/// The values given to a flag, read without the parser, which may reject the arguments.
pub fn values_of<'a>(flag: &str, args: &'a [OsString]) -> Vec<&'a str> {
    let mut values: Vec<&str> = Vec::new();
    for (index, arg) in args.iter().enumerate() {
        match arg.to_str().and_then(|arg| arg.strip_prefix(flag)) {
            Some("") => values.extend(args.get(index + 1).and_then(|next| next.to_str())),
            Some(joined) => values.extend(joined.strip_prefix('=')),
            None => {}
        }
    }
    values
}

fn without_flag(flag: &str, args: &[OsString]) -> Vec<OsString> {
    let joined = format!("{flag}=");
    let mut kept: Vec<OsString> = Vec::new();
    let mut args = args.iter();
    while let Some(arg) = args.next() {
        if arg == flag {
            args.next();
        } else if !arg.to_string_lossy().starts_with(&joined) {
            kept.push(arg.clone());
        }
    }
    kept
}
