//! Switching the command of an `exec` that runs the AWS CLI or the authenticator.

use ekstoken_args::{ExecEntry, TokenCall, TokenProgram};
use ekstoken_base::lines::Splice;
use ekstoken_base::os::process::program_name;

use super::additions::{guard_arguments, verify_arguments};
use super::arguments::command_lines;
use super::draft::{ProviderContext, ProviderDraft};
use super::layout;
use super::outcome::Reason;
use super::value::SourceValue;
use crate::source::{Exec, Form, Section, Setting, span_of};

/// The provider's `exec` sections. Each object in `exec = on ? { ... } : null` is one.
pub fn written_execs(context: ProviderContext) -> Vec<Exec> {
    let mut execs: Vec<Exec> = Vec::new();
    for exec in context.provider.execs() {
        if exec.section.form == Form::Computed
            && let Some(setting) = &exec.section.source
            && let Some(conditional) = setting.value.as_conditional()
        {
            for value in [&conditional.true_expr, &conditional.false_expr] {
                if !value.is_null() {
                    let branch = Setting {
                        value,
                        ..setting.clone()
                    };
                    execs.push(Exec::new(Section::of_setting(&branch)));
                }
            }
        } else {
            execs.push(exec);
        }
    }
    execs
}

/// The name of the program that an `exec` runs.
pub fn program<'a>(context: ProviderContext<'a>, exec: &Exec<'a>) -> Option<String> {
    let command = SourceValue::of(exec.command.as_ref()?);
    command.literal(context.module).map(program_name)
}

/// Whether an `exec` runs a program that ekstoken stands in for.
pub fn is_replaceable<'a>(context: ProviderContext<'a>, exec: &Exec<'a>) -> bool {
    let known = program(context, exec).and_then(|name| TokenProgram::named(&name));
    matches!(
        known,
        Some(TokenProgram::AwsCli | TokenProgram::Authenticator)
    )
}

/// Has an `exec` run ekstoken with the guard's options. On an error, the draft is unchanged.
pub fn switch<'a>(
    context: ProviderContext<'a>,
    exec: &Exec<'a>,
    draft: &mut ProviderDraft,
) -> Result<(), Reason> {
    let Some(command) = &exec.command else {
        return Err(Reason::Unfollowed("exec"));
    };
    let program = program(context, exec).ok_or(Reason::Unfollowed("exec's command"))?;
    let runs_ekstoken = TokenProgram::named(&program) == Some(TokenProgram::Ekstoken);
    if runs_ekstoken && context.options.guard_arguments.is_empty() {
        return Ok(());
    }
    if !runs_ekstoken && !is_replaceable(context, exec) {
        return Err(Reason::OtherProgram);
    }
    let unfollowed = Reason::Unfollowed("exec's args");
    let args = SourceValue::of(exec.args.as_ref().ok_or(unfollowed.clone())?);
    let lines = command_lines(args, context.module).ok_or(unfollowed)?;
    if !runs_ekstoken {
        check_command_lines(&program, &lines)?;
    }

    let mut added = guard_arguments(context, &lines.concat(), draft);
    if !runs_ekstoken {
        added.extend(verify_arguments(context, draft));
        let ours = context.text(context.options.command);
        let splice = Splice::new(span_of(command.value), ours.as_str());
        draft.splices.push(splice);
        draft.changes.push(format!("from {program}"));
    } else if !added.is_empty() {
        draft.changes.push("with the guard's options".to_owned());
    }
    draft.splices.extend(layout::append(args, added));
    Ok(())
}

fn check_command_lines(program: &str, lines: &[Vec<String>]) -> Result<(), Reason> {
    for line in lines {
        let entry = ExecEntry {
            command: program.to_owned(),
            args: Some(line.clone()),
            env: None,
        };
        TokenCall::shared_with(program, &entry).map_err(Reason::Arguments)?;
    }
    Ok(())
}
