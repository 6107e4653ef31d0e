//! Finding where a wrapper's own arguments end.
//!
//! Only listed options are read. Any other may take a value, or change what the wrapper does.

use super::variables::{VariableChanges, Word, WrapperEffect, split_option};

const SEPARATOR: &str = "--";

/// The command line of a wrapper.
pub struct WrapperSyntax {
    /// What follows the program's name, for messages.
    pub usage: &'static str,
    /// The spellings of the subcommand that runs a command, if the wrapper has subcommands.
    pub subcommands: &'static [&'static str],
    pub command_follows: CommandFollows,
    pub switches: &'static [&'static str],
    pub options_with_value: &'static [&'static str],
    pub options_with_secret: &'static [&'static str],
    /// Options that give the command as one string.
    pub shell_options: &'static [&'static str],
    /// Those of the switches and options with which the effect is [`WrapperEffect::Unknown`].
    pub options_with_unknown_effect: &'static [&'static str],
    pub effect: WrapperEffect,
}

/// What comes between a wrapper's subcommand and the command that it runs, besides options.
#[derive(Clone, Copy)]
pub enum CommandFollows {
    /// This many operands.
    Operands(usize),
    /// This many operands, and `--`. A further operand would itself be the command.
    OperandsAndSeparator(usize),
    /// Any number of operands, and `--`.
    Separator,
}

impl WrapperSyntax {
    /// The arguments before the command, and what they do.
    pub fn read(
        &self,
        program: &str,
        args: &[String],
    ) -> Result<(Vec<Word>, WrapperEffect), String> {
        let mut words = Vec::new();
        let mut effect = self.effect.clone();
        let mut lacks_subcommand = !self.subcommands.is_empty();
        let mut operands = 0;
        while let Some(word) = args.get(words.len()) {
            if word == SEPARATOR {
                if lacks_subcommand || !self.takes_separator_after(operands) {
                    break;
                }
                words.push(Word::public(word));
                return Ok((words, effect));
            }
            if word.starts_with('-') {
                let (name, _) = split_option(word);
                if self.options_with_unknown_effect.contains(&name) {
                    effect = WrapperEffect::Unknown;
                }
                words.extend(self.read_option(program, word, args.get(words.len() + 1))?);
                continue;
            }
            if lacks_subcommand {
                if !self.subcommands.contains(&word.as_str()) {
                    break;
                }
                lacks_subcommand = false;
            } else if matches!(self.command_follows, CommandFollows::Operands(n) if n == operands) {
                return Ok((words, effect));
            } else {
                operands += 1;
            }
            words.push(Word::public(word));
        }
        let usage = self.usage;
        Err(format!("it runs {program}, but not as `{program} {usage}`"))
    }

    fn takes_separator_after(&self, operands: usize) -> bool {
        match self.command_follows {
            CommandFollows::Operands(_) => false,
            CommandFollows::OperandsAndSeparator(count) => operands == count,
            CommandFollows::Separator => true,
        }
    }

    /// The option, and the `next` argument if that is its value.
    fn read_option(
        &self,
        program: &str,
        option: &str,
        next: Option<&String>,
    ) -> Result<Vec<Word>, String> {
        let (name, joined_value) = split_option(option);
        if self.shell_options.contains(&name) {
            return Err(shell_string(program, name));
        }
        if self.switches.contains(&option) {
            return Ok(vec![Word::public(option)]);
        }
        let is_secret = self.options_with_secret.contains(&name);
        if !is_secret && !self.options_with_value.contains(&name) {
            return Err(unknown_option(program, name));
        }
        Ok(match (joined_value, next) {
            (Some(value), _) if is_secret => {
                vec![Word::secret_after(&option[..option.len() - value.len()])]
            }
            (None, Some(_)) if is_secret => vec![Word::public(option), Word::secret_after("")],
            (None, Some(value)) => vec![Word::public(option), Word::public(value)],
            _ => vec![Word::public(option)],
        })
    }
}

pub fn shell_string(program: &str, option: &str) -> String {
    format!("it gives its command to `{program} {option}` as one string")
}

pub fn unknown_option(program: &str, option: &str) -> String {
    format!("it runs {program} with {option} in a way that ekstoken does not know")
}

/// The arguments of `env` before its command, as far as GNU's and BSD's read them alike.
pub fn read_env(args: &[String]) -> Result<(Vec<Word>, WrapperEffect), String> {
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
