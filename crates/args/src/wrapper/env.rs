//! The arguments of `env`, as far as GNU's and BSD's read them alike.

use super::syntax::{shell_string, unknown_option};
use super::variables::{VariableChanges, WrapperEffect};
use super::word::{Word, split_option};

/// The arguments before the command, and what they do.
pub fn read(args: &[String]) -> Result<(Vec<Word>, WrapperEffect), String> {
    let mut words = Vec::new();
    let mut changes = VariableChanges::default();
    let mut rest = args.iter().peekable();
    while let Some(option) = rest.next_if(|word| word.starts_with('-')) {
        words.push(Word::public(option));
        match split_option(option) {
            ("--", None) => break,
            ("-", None) => {
                changes.unset_all();
                break;
            }
            ("-i" | "--ignore-environment", None) => changes.unset_all(),
            ("-u" | "--unset", Some(name)) => changes.unset(name),
            ("-u" | "--unset", None) => {
                if let Some(name) = rest.next() {
                    words.push(Word::public(name));
                    changes.unset(name);
                }
            }
            (name @ ("-S" | "--split-string"), _) => return Err(shell_string("env", name)),
            (name, _) => return Err(unknown_option("env", name)),
        }
    }
    for word in rest {
        let Some((name, value)) = word.split_once('=') else {
            if word.starts_with('-') {
                return Err("it gives env an option where env expects the command".to_owned());
            }
            break;
        };
        words.push(Word::assignment(name, value));
        changes.set(name, value);
    }
    Ok((words, WrapperEffect::Visible(changes)))
}
