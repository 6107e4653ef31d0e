//! What an `exec` runs, read as ekstoken would read it at apply.

use ekstoken_entry::{ExecEntry, TokenCall, TokenProgram, Unwrapped, WrapperEffect, program_of};

use super::functions::merge;
use super::value::{Data, HOLE, Value};
use super::verdict::Method;

/// One command line that an `exec` can run.
pub struct Plugin {
    pub method: Method,
    /// Whether a shell or a wrapper runs the program.
    pub is_wrapped: bool,
    /// Its request for a token, or why it is none.
    pub call: Result<TokenCall, String>,
    /// The long name and the value of each flag in that request.
    pub(super) flags: Vec<(String, Value)>,
    /// The unknown part of the command line, apart from flags' values.
    pub unread: Option<Value>,
    pub env: Value,
}

impl Plugin {
    /// The command lines of an `exec` block or object.
    pub fn all_of(exec: &Value) -> Vec<Self> {
        let setting = |name: &str| {
            exec.setting(name)
                .or(exec.unknown_rest())
                .unwrap_or(Data::Null.into())
        };
        let mut plugins: Vec<Self> = Vec::new();
        for command in setting("command").alternatives() {
            for args in setting("args").alternatives() {
                plugins.push(Self::new(&command, &args, setting("env")));
            }
        }
        plugins
    }

    /// The plugin that a text names, such as a script or a kubeconfig. Its arguments are not read.
    pub fn named_in(text: &str) -> Option<Self> {
        Some(Self {
            method: token_program(text)?.into(),
            is_wrapped: true,
            call: Err("it is inside a script or a kubeconfig".to_owned()),
            flags: Vec::new(),
            unread: None,
            env: Data::Null.into(),
        })
    }

    fn new(command: &Value, args: &Value, mut env: Value) -> Self {
        let program = program_of(command.sketch().unwrap_or(&HOLE.to_string()));
        let mut words = Words(args.known_items());
        let mut entry = words.entry(&program);
        let is_script = TokenProgram::named(&program).is_none();
        if let Some(simple) = words.of_simple_script(&program) {
            words = simple;
            entry = words.entry("env");
        }
        if let Ok(unwrapped) = Unwrapped::of(&entry) {
            for wrapper in &unwrapped.wrappers {
                if let WrapperEffect::Visible(changes) = &wrapper.effect {
                    let assignments = changes
                        .assignments()
                        .map(|(name, it)| (name.to_owned(), words.value_of(it)));
                    env = Value::combine(&[env, Value::map(assignments)], merge);
                }
            }
            entry = unwrapped.inner;
        }
        let call = TokenCall::partly_known(&entry, HOLE).map_err(|error| error.cause);
        let mut plugin = Self {
            method: Method::OtherCommand,
            is_wrapped: is_script,
            flags: Vec::new(),
            unread: args.unknown_rest(),
            env,
            call,
        };
        if let Some(known) = TokenProgram::named(&entry.command) {
            plugin.method = known.into();
        } else if entry.program().contains(HOLE) {
            plugin.method = Method::Unknown;
            plugin.unread = Some(command.clone());
        } else if let Some(known) = token_program(&entry.args.unwrap_or_default().join(" ")) {
            plugin.method = known.into();
        }
        for flag in plugin.call.iter().flat_map(TokenCall::flags) {
            match flag.name.as_str() {
                "" => plugin.unread = Some(words.value_of(&flag.value)),
                _ => plugin.flags.push((flag.name, words.value_of(&flag.value))),
            }
        }
        plugin
    }

    pub fn has_flag(&self, name: &str) -> bool {
        !self.flag(name).is_empty()
    }

    pub fn flag(&self, name: &str) -> Vec<Value> {
        let flags = self.flags.iter().filter(|(flag, _)| flag == name);
        flags.map(|(_, value)| value.clone()).collect()
    }

    /// Whether it tells ekstoken not to ask the cluster for the helm provider.
    pub fn turns_check_off(&self) -> bool {
        let says =
            |values: Vec<Value>, word: &str| values.iter().any(|it| it.as_text() == Some(word));
        says(self.flag("--verify"), "false") || says(self.variable("EKSTOKEN_ON_FAILURE"), "exit")
    }

    /// The values that its `env` can give a variable.
    pub fn variable(&self, name: &str) -> Vec<Value> {
        self.env
            .alternatives()
            .iter()
            .filter_map(|env| env.setting(name))
            .collect()
    }
}

/// The arguments of a command.
struct Words(Vec<Value>);

impl Words {
    /// A word that is not wholly known ends in its index between two holes.
    fn entry(&self, command: &str) -> ExecEntry {
        let word = |(index, word): (usize, &Value)| match word.to_text().as_text() {
            Some(text) => text.to_owned(),
            None => format!("{}{HOLE}{index}{HOLE}", word.sketch().unwrap_or_default()),
        };
        ExecEntry {
            command: command.to_owned(),
            args: Some(self.0.iter().enumerate().map(word).collect()),
            env: None,
        }
    }

    /// The value behind a word of [`Self::entry`], or behind the part of one after its `=`.
    fn value_of(&self, text: &str) -> Value {
        if let Some((start, index)) = text.strip_suffix(HOLE).and_then(|it| it.rsplit_once(HOLE))
            && let Some(word) = index
                .parse()
                .ok()
                .and_then(|index: usize| self.0.get(index))
        {
            return match word.data {
                Data::Text(_) => Value::text(start).with(word.all_sources()),
                _ => word.clone(),
            };
        }
        let givers = self
            .0
            .iter()
            .filter(|word| word.as_text().is_some_and(|it| it.ends_with(text)));
        givers.fold(Value::text(text), Value::chosen_by)
    }

    /// The words of `sh -c SCRIPT`, if the script is one plain command.
    fn of_simple_script(&self, program: &str) -> Option<Self> {
        let [option, script] = self.0.as_slice() else {
            return None;
        };
        let text = script.sketch()?.trim();
        let is_shell =
            matches!(program, "sh" | "bash" | "dash" | "zsh") && option.as_text() == Some("-c");
        if !is_shell || text.contains([';', '|', '&', '$', '`', '<', '>', '(', '\n']) {
            return None;
        }
        let words = shlex::split(text.trim_start_matches("exec "))?;
        Some(Self(
            words
                .iter()
                .map(|word| Value::text(word).with(script.all_sources()))
                .collect(),
        ))
    }
}

/// The program that some words have make a token, or write a kubeconfig entry that does.
fn token_program(text: &str) -> Option<TokenProgram> {
    let words: Vec<&str> = text
        .split(|c: char| c.is_whitespace() || "\"'`(){}[]=,;|&".contains(c))
        .collect();
    let has = |word: &str| words.contains(&word);
    let named = words.iter().find_map(|word| TokenProgram::named(word));
    if has("eks") && (has("get-token") || has("update-kubeconfig")) {
        return named.or(Some(TokenProgram::AwsCli));
    }
    named.filter(|program| *program != TokenProgram::AwsCli && has("token"))
}

/// Whether a script gets a token from a program that has no guard.
pub fn is_unguarded_script(script: &str) -> bool {
    let script = script.replace("\\\r\n", " ").replace("\\\n", " ");
    let lines = script
        .lines()
        .filter(|line| !line.trim_start().starts_with('#'));
    let mut programs = lines
        .flat_map(|line| line.split([';', '|', '&']))
        .filter_map(token_program);
    programs.any(|program| program != TokenProgram::Ekstoken)
}
