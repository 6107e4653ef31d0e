//! What an `exec` runs, and whether it declares a role to the guard.

use std::collections::BTreeSet;

use super::commands::{method_of, token_makers, words};
use super::report::Method;
use super::trace::{Trace, Tracer};
use crate::source::{Exec, Setting};

const GUARD_OPTIONS: [&str; 3] = ["--plan-role", "--apply-role", "--expect-role"];
const GUARD_VARIABLES: [&str; 3] = [
    "EKSTOKEN_PLAN_ROLE",
    "EKSTOKEN_APPLY_ROLE",
    "EKSTOKEN_EXPECT_ROLE",
];

/// The programs that an `exec` can get its token from. A wrapper such as `sh -c` is seen through.
pub fn programs<'a>(exec: &Exec<'a>, tracer: &Tracer<'_, 'a>) -> BTreeSet<Method> {
    let command = trace_text(exec.command.as_ref(), tracer);
    let mut programs: BTreeSet<Method> = BTreeSet::new();
    for text in &command.texts {
        programs.insert(method_of(&text.value));
    }
    if programs.remove(&Method::OtherCommand) {
        let args = trace_text(exec.args.as_ref(), tracer);
        let args: Vec<&str> = args.texts.iter().map(|text| text.value.as_str()).collect();
        let wrapped = token_makers(&args.join(" "));
        if wrapped.is_empty() {
            programs.insert(Method::OtherCommand);
        }
        programs.extend(wrapped);
    }
    if command.is_open {
        // The texts are then only the arguments of some function.
        programs.remove(&Method::OtherCommand);
    }
    if command.is_open || programs.is_empty() {
        programs.insert(Method::Unknown);
    }
    programs
}

/// Whether its arguments or variables declare a role, whatever the module's variables are.
pub fn declares_role<'a>(exec: &Exec<'a>, tracer: &Tracer<'_, 'a>) -> bool {
    for text in trace_text(exec.args.as_ref(), tracer).texts {
        let mut words = words(&text.value);
        if text.is_certain && words.any(|word| GUARD_OPTIONS.contains(&word)) {
            return true;
        }
    }
    let Some(env) = &exec.env else {
        return false;
    };
    let env = tracer.objects(env);
    let objects = env.objects.iter().filter(|object| object.is_certain);
    let mut settings = objects.flat_map(|object| &object.section.settings);
    settings.any(|it| GUARD_VARIABLES.contains(&it.name) && !tracer.text(it).is_unset())
}

/// The setting in its `env` that would put a secret access key in a saved plan.
pub fn frozen_key<'a>(exec: &Exec<'a>, tracer: &Tracer<'_, 'a>) -> Option<Setting<'a>> {
    for object in tracer.objects(exec.env.as_ref()?).objects {
        if let Some(key) = object.section.get("AWS_SECRET_ACCESS_KEY") {
            let value = tracer.text(key);
            if !value.is_unset() && !value.is_ephemeral(tracer.module) {
                return Some(key.clone());
            }
        }
    }
    None
}

fn trace_text<'a>(setting: Option<&Setting<'a>>, tracer: &Tracer<'_, 'a>) -> Trace<'a> {
    setting.map(|it| tracer.text(it)).unwrap_or_default()
}
