//! Switching the command of an `exec` that runs the AWS CLI or the authenticator.

use ekstoken_args::Flag;
use ekstoken_base::lines::Splice;
use ekstoken_entry::TokenProgram;

use super::additions::given_arguments;
use super::draft::{ProviderContext, ProviderDraft};
use super::helm::{CheckSettings, add_presence_check};
use super::layout;
use super::outcome::Reason;
use crate::analysis::{Evaluator, Method, Plugin, Value};
use crate::hcl::{Block, Code, Form, Node};

const UNFOLLOWED_ARGS: Reason = Reason::Unfollowed("exec's args");

/// The provider's `exec` blocks. Each object in `exec = on ? { ... } : null` is one.
pub fn written_execs(context: ProviderContext) -> Vec<Block> {
    let mut execs: Vec<Block> = Vec::new();
    for exec in context.connection.nested("exec") {
        if let Form::Computed(value) = &exec.form
            && let Node::Conditional([_, branches @ ..]) = value.node()
        {
            let objects = branches.iter().filter(|branch| !branch.is_null());
            execs
                .extend(objects.map(|object| Block::of_expression(object).unwrap_or(exec.clone())));
        } else {
            execs.push(exec);
        }
    }
    execs
}

/// Every command line that an `exec` can run, and the one program that they all do.
pub fn read(context: ProviderContext, exec: &Block) -> Result<(TokenProgram, Vec<Plugin>), Reason> {
    exec.get("command").ok_or(Reason::Unfollowed("exec"))?;
    let mut evaluator = Evaluator::new(context.configuration, None);
    let scope = evaluator.scope("").ok_or(Reason::UnreadFile)?;
    let instances = evaluator.instances(&scope, exec).alternatives();
    let instances = instances.iter().flat_map(Value::known_items);
    let plugins: Vec<Plugin> = instances
        .flat_map(|instance| Plugin::all_of(&instance))
        .collect();
    let mut methods: Vec<Method> = plugins.iter().map(|plugin| plugin.method).collect();
    methods.dedup();
    let program = match methods[..] {
        [Method::Unknown] | [] | [_, _, ..] => return Err(Reason::Unfollowed("exec's command")),
        _ if plugins.iter().any(|plugin| plugin.is_wrapped) => return Err(Reason::OtherProgram),
        [Method::Ekstoken] => TokenProgram::Ekstoken,
        [Method::AwsCli] => TokenProgram::AwsCli,
        [_] => TokenProgram::Authenticator,
    };
    Ok((program, plugins))
}

/// Has an `exec` run ekstoken with the given flags. On an error, the draft is unchanged.
pub fn switch(
    context: ProviderContext,
    exec: &Block,
    draft: &mut ProviderDraft,
) -> Result<(), Reason> {
    let (program, plugins) = read(context, exec)?;
    let runs_ekstoken = program == TokenProgram::Ekstoken;
    let has_given_flags = !given_arguments(context, &[], draft).is_empty();
    let written = exec.get("command").zip(exec.written("args"));
    let present = flags_of(program, &plugins);
    let ((command, args), present) = match (written, present) {
        (Some(written), Ok(present)) => (written, present),
        _ if runs_ekstoken && !has_given_flags => return Ok(()),
        (None, _) => return Err(UNFOLLOWED_ARGS),
        (_, Err(reason)) => return Err(reason),
    };

    let mut added = given_arguments(context, &present, draft);
    let check = CheckSettings::of(context, &plugins, draft);
    let new_command = if runs_ekstoken {
        if !added.is_empty() {
            draft.changes.push("with the given options".to_owned());
        }
        if !check.is_empty() {
            draft
                .changes
                .push("with what the check of its cluster needs".to_owned());
        }
        context.copy(command).ok()
    } else {
        let ours = context.escaped(Code::command(context.options.command));
        draft
            .splices
            .push(Splice::new(command.place().span.clone(), ours.as_str()));
        draft.changes.push(format!("from {}", program.name()));
        Some(ours)
    };
    added.extend(check.arguments);
    draft.splices.extend(layout::append(&args.value, added));
    draft
        .splices
        .extend(layout::add_to_env(exec, args, &check.variables));

    let written_exec = context.connection.nested("exec");
    let is_always_there = written_exec
        .iter()
        .all(|it| matches!(it.form, Form::Object));
    if let Some(command) = new_command.filter(|_| is_always_there) {
        add_presence_check(context, command, draft);
    }
    Ok(())
}

/// The flags of every command line, if each is a plain request that ekstoken reads the same way.
fn flags_of(program: TokenProgram, plugins: &[Plugin]) -> Result<Vec<Flag>, Reason> {
    let mut flags: Vec<Flag> = Vec::new();
    for plugin in plugins {
        if plugin.unread.is_some() {
            return Err(UNFOLLOWED_ARGS);
        }
        let call = plugin.call.clone().map_err(Reason::Arguments)?;
        if program != TokenProgram::Ekstoken {
            call.check_shared_with(program).map_err(Reason::Arguments)?;
        }
        flags.extend(call.flags());
    }
    Ok(flags)
}
