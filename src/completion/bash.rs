//! Completion in bash, which clap's own script does not serve.
//!
//! bash splits words at `:`, `=` and `@`, which most contexts have in their names, and it inserts a
//! completion without quoting it. So the script sends the whole line, and it is split here.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;

use clap::Command;
use clap_complete::engine;

pub const SCRIPT: &str = r#"_ekstoken() {
    local reply
    COMPREPLY=()
    while IFS= read -r reply; do
        COMPREPLY+=("$reply")
    done <<<"$(EKSTOKEN_COMPLETE=bash ekstoken -- "${COMP_LINE:0:COMP_POINT}" "$2" 2>/dev/null)"
    if [[ -z ${COMPREPLY[0]} ]]; then
        COMPREPLY=()
    elif [[ ${COMPREPLY[0]} == */ ]]; then
        compopt -o nospace 2>/dev/null
    fi
}
complete -o bashdefault -F _ekstoken ekstoken
"#;

/// Marks the cursor, so that an empty last word survives the splitting.
const CURSOR: char = '_';

/// A command line, up to the cursor.
pub struct Line {
    /// The last is the one to complete.
    pub words: Vec<OsString>,
    /// The start of the last word, which bash takes for other words and leaves in place.
    kept: String,
    /// The quote that is open at the cursor.
    quote: Option<char>,
}

impl Line {
    /// `args` are the line, and the end of it that bash will replace.
    pub fn read(args: &[OsString]) -> Option<Self> {
        let [line, replaced] = args else {
            return None;
        };
        let (line, replaced) = (line.to_str()?, replaced.to_str()?);
        let (words, quote) = split(line)?;
        let (mut kept_words, _) = split(line.strip_suffix(replaced)?)?;
        Some(Self {
            words: words.into_iter().map(OsString::from).collect(),
            kept: kept_words.pop()?,
            quote,
        })
    }

    pub fn write_completions(
        &self,
        root: &mut Command,
        folder: Option<&Path>,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let index = self.words.len() - 1;
        for candidate in engine::complete(root, self.words.clone(), index, folder)? {
            let word = candidate.get_value().to_string_lossy();
            if let Some(rest) = word.strip_prefix(&self.kept) {
                writeln!(out, "{}", self.escaped(rest))?;
            }
        }
        Ok(())
    }

    /// The text as it must be typed at the cursor.
    fn escaped(&self, text: &str) -> String {
        let special = match self.quote {
            Some('\'') => return text.replace('\'', r"'\''"),
            Some(_) => "\"\\$`",
            None => " \t\"'\\$`&|;<>()*?[]{}!#",
        };
        let mut escaped = String::new();
        for character in text.chars() {
            if special.contains(character) {
                escaped.push('\\');
            }
            escaped.push(character);
        }
        escaped
    }
}

/// The words of an unfinished line, and the quote that it leaves open.
fn split(line: &str) -> Option<(Vec<String>, Option<char>)> {
    for quote in [None, Some('"'), Some('\'')] {
        let mut finished = format!("{line}{CURSOR}");
        finished.extend(quote);
        if let Some(mut words) = shlex::split(&finished) {
            words.last_mut()?.pop();
            return Some((words, quote));
        }
    }
    None
}
