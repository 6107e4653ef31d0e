//! Wrappers: programs such as `env` and `aws-vault exec`, which set variables and then run the
//! command in their further arguments.

mod known;
mod syntax;
#[cfg(test)]
mod tests;
mod variables;

pub use self::variables::{VariableChanges, WrapperEffect};
pub use self::variables::{Word, is_public_variable};
use crate::exec_entry::{ExecEntry, program_of};

/// One wrapper of an entry. It has no `Debug`: its variables may hold keys.
pub struct Wrapper {
    pub program: String,
    /// Its command, and its arguments up to the command that it runs.
    pub words: Vec<Word>,
    pub effect: WrapperEffect,
}

/// An entry, taken apart into its wrappers and the command inside them.
pub struct Unwrapped {
    /// Outermost first. A plain entry has none.
    pub wrappers: Vec<Wrapper>,
    /// The command inside and its arguments, with the `env` of the whole entry.
    pub inner: ExecEntry,
}

impl Unwrapped {
    /// The error says why a wrapper's arguments are not understood, and calls the entry "it".
    pub fn of(entry: &ExecEntry) -> Result<Self, String> {
        let mut wrappers = Vec::new();
        let mut command = &entry.command;
        let mut args = entry.args.as_deref().unwrap_or_default();
        while let Some(wrapper) = Wrapper::read(command, args)? {
            let own_arguments = wrapper.words.len() - 1;
            let Some((next, rest)) = args[own_arguments..].split_first() else {
                return Err(format!("it gives {} no command to run", wrapper.program));
            };
            (command, args) = (next, rest);
            wrappers.push(wrapper);
        }
        let inner = ExecEntry {
            command: command.clone(),
            args: Some(args.to_vec()),
            env: entry.env.clone(),
        };
        Ok(Self { wrappers, inner })
    }

    /// The index of the inner command in the entry's `args`, or `None` if there is no wrapper.
    pub fn command_index(&self) -> Option<usize> {
        self.wrapper_words().count().checked_sub(1)
    }

    /// The words before the inner command. The first is the entry's `command`.
    pub fn wrapper_words(&self) -> impl Iterator<Item = &Word> {
        self.wrappers.iter().flat_map(|wrapper| &wrapper.words)
    }

    /// The first wrapper that may set any variable.
    pub fn unknown_wrapper(&self) -> Option<&Wrapper> {
        let mut wrappers = self.wrappers.iter();
        wrappers.find(|wrapper| matches!(wrapper.effect, WrapperEffect::Unknown))
    }

    /// What the entry's `env` and its wrappers are known to do to the inner command's variables.
    /// The keys that a wrapper exports have made-up values.
    pub fn expected_variables(&self) -> VariableChanges {
        let mut changes = VariableChanges::of_entry(&self.inner);
        for wrapper in &self.wrappers {
            match &wrapper.effect {
                WrapperEffect::Visible(later) => changes.extend(later),
                WrapperEffect::ExportsKeys { replaced } => changes.export_made_up_keys(replaced),
                WrapperEffect::Unknown => {}
            }
        }
        changes
    }

    /// Whether a wrapper looks for the inner command in another `PATH` than the client's.
    pub fn changes_search_path(&self) -> bool {
        !self.wrappers.is_empty() && !self.expected_variables().inherits("PATH")
    }
}

impl Wrapper {
    /// The wrapper at the start of a command line, or `None` if the command is not one.
    fn read(command: &str, args: &[String]) -> Result<Option<Self>, String> {
        let program = program_of(command);
        let (arguments, effect) = if program == "env" {
            syntax::read_env(args)?
        } else if let Some(syntax) = known::syntax_of(&program) {
            syntax.read(&program, args)?
        } else {
            return Ok(None);
        };
        let mut words = vec![Word::public(command)];
        words.extend(arguments);
        Ok(Some(Self {
            program,
            words,
            effect,
        }))
    }
}
