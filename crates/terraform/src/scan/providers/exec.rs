//! Reading a provider's `exec` as the plugin would read it at apply.

use std::collections::BTreeSet;

use ekstoken_args::{ExecEntry, Options, TokenCall};
use ekstoken_base::iam::RolePattern;

use crate::scan::value::{Data, Gap, Value};

/// The flags whose values have no bearing on which role signs. They are often unknown in a plan.
const NEUTRAL_FLAGS: [&str; 10] = [
    "--cluster-name",
    "--cluster-id",
    "-i",
    "--region",
    "--server",
    "--ca-data",
    "--namespace",
    "-n",
    "--session-name",
    "--external-id",
];

pub(super) struct PlannedExec {
    pub command: Value,
    pub env: Value,
    /// The name of the program, if the command is known.
    pub program: Option<String>,
    /// `None` when the arguments could not be read as a token request.
    pub request: Option<Options>,
    /// Why some arguments that may choose the signer are unknown.
    pub gaps: BTreeSet<Gap>,
    arguments: Vec<Value>,
}

impl PlannedExec {
    pub fn new(block: &Value) -> Self {
        let arguments: Vec<Value> = block.blocks("args").iter().flat_map(Value::items).collect();
        let mut words: Vec<String> = Vec::new();
        let mut gaps: BTreeSet<Gap> = BTreeSet::new();
        let mut previous: Option<&str> = None;
        for argument in &arguments {
            if let Some(word) = argument.as_text() {
                words.push(word.to_owned());
            } else {
                // An unknown value is left out together with its flag.
                let flag = previous.filter(|word| takes_value(word));
                if flag.is_some() {
                    words.pop();
                }
                if !flag.is_some_and(|flag| NEUTRAL_FLAGS.contains(&flag)) {
                    gaps.insert(argument.gap().cloned().unwrap_or(Gap::Missing));
                }
            }
            previous = argument.as_text();
        }
        let command = block.get("command");
        let entry = command.as_text().map(|command| ExecEntry {
            command: command.to_owned(),
            args: Some(words),
            env: None,
        });
        let call = entry.as_ref().and_then(|entry| TokenCall::of(entry).ok());
        Self {
            env: (block.setting("env")).unwrap_or_else(|| Data::Map([].into()).into()),
            program: entry.as_ref().map(ExecEntry::program),
            request: call.map(|call| call.options),
            command,
            gaps,
            arguments,
        }
    }

    /// The value `text`, with the origin of the argument that gave it.
    pub fn argument(&self, text: &str) -> Value {
        let with_equals = format!("={text}");
        let gives_text = |argument: &&Value| {
            let word = argument.as_text().unwrap_or_default();
            argument.origin.is_some() && (word == text || word.ends_with(&with_equals))
        };
        let argument = self.arguments.iter().find(gives_text);
        Value::text(text).or_from(argument.and_then(|argument| argument.origin.as_ref()))
    }

    /// The plan roles that its arguments and its `env` declare to the guard.
    pub fn plan_roles(&self) -> Vec<RolePattern> {
        let mut roles: Vec<RolePattern> = Vec::new();
        if let Some(request) = &self.request {
            roles.extend(request.guard.plan_role.iter().cloned());
        }
        if let Some(list) = self.env.get("EKSTOKEN_PLAN_ROLE").as_text() {
            roles.extend(list.split(',').flat_map(|role| role.trim().parse()));
        }
        roles
    }
}

/// Whether a word is a flag that the next word may belong to.
fn takes_value(word: &str) -> bool {
    word.starts_with('-') && !word.contains('=')
}
