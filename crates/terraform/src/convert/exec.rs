//! Switching the command of an `exec` that runs the AWS CLI or the authenticator.

use ekstoken_args::Flag;
use ekstoken_base::lines::Splice;
use ekstoken_entry::TokenProgram;

use super::additions::{given_arguments, verify_arguments};
use super::draft::{ProviderContext, ProviderDraft};
use super::layout;
use super::outcome::Reason;
use crate::analysis::{Evaluator, Method, Plugin, Value};
use crate::hcl::{Block, Code, Form, Node};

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
    if runs_ekstoken && given_arguments(context, &[], draft).is_empty() {
        return Ok(());
    }
    let unfollowed = Reason::Unfollowed("exec's args");
    let (command, args) = exec
        .get("command")
        .zip(exec.get("args"))
        .ok_or(unfollowed.clone())?;
    let mut present: Vec<Flag> = Vec::new();
    for plugin in plugins {
        if plugin.unread.is_some() {
            return Err(unfollowed);
        }
        let call = plugin.call.map_err(Reason::Arguments)?;
        if !runs_ekstoken {
            call.check_shared_with(program).map_err(Reason::Arguments)?;
        }
        present.extend(call.flags());
    }
    let mut added = given_arguments(context, &present, draft);
    if !runs_ekstoken {
        added.extend(verify_arguments(context, draft));
        let ours = context.escaped(Code::command(context.options.command));
        draft
            .splices
            .push(Splice::new(command.place().span.clone(), ours.as_str()));
        draft.changes.push(format!("from {}", program.name()));
    } else if !added.is_empty() {
        draft.changes.push("with the given options".to_owned());
    }
    draft.splices.extend(layout::append(args, added));
    Ok(())
}
