//! Replacing a provider's `token` with an `exec` that signs as the same identity.

use ekstoken_base::lines::Splice;

use super::additions::{guard_arguments, verify_arguments};
use super::draft::{ProviderContext, ProviderDraft};
use super::outcome::Reason;
use super::token_source::TokenSource;
use super::value::SourceValue;
use super::{exec, layout, signer};
use crate::hcl::{Arguments, Block, Expression, exec_attributes_of};
use crate::source::{FileKind, ProviderKind, Section, Setting, Syntax, references};

/// A client runs no plugin when it has a certificate or a password. A kubeconfig's user may have
/// those or a token, and its plugin's variables are merged into the provider's.
const RIVAL_SETTINGS: [&str; 7] = [
    "client_certificate",
    "client_key",
    "config_path",
    "config_paths",
    "load_config_file",
    "password",
    "username",
];

const DEPENDS_ON_NOTE: &str = "A provider does not wait for the depends_on of the data source that \
    it used. If the order matters, put it on the resources";

pub fn replace<'a>(
    context: ProviderContext<'a>,
    token: &Setting<'a>,
) -> Result<ProviderDraft, Reason> {
    let source = TokenSource::of(context, SourceValue::of(token))?;
    check_rivals(context)?;
    if context.has_unread_source {
        return Err(Reason::UnreadFile);
    }
    let aws = signer::aws_block(context.module, source.lookup)?;
    check_origin(context, &source.lookup.block)?;
    match aws {
        Some(aws) => check_origin(context, aws)?,
        None if context.is_linked => return Err(Reason::SharedFile),
        None => {}
    }

    let mut draft = ProviderDraft::default();
    let mut arguments = request(context, &source, aws)?;
    if let Some(aws) = aws {
        arguments.extend(signer::identity(context, aws, &mut draft.notes)?);
    }
    arguments.push(guard_arguments(context, &[], &mut draft));
    arguments.push(verify_arguments(context, &mut draft));
    if source.lookup.block.get("depends_on").is_some() {
        draft.notes.push(DEPENDS_ON_NOTE);
    }

    let text = context.file().text();
    let exec = exec_text(context, &source.conditions, arguments);
    let splices = layout::replace_with_section(text, token.span.clone(), &exec);
    draft.splices.extend(splices.ok_or(Reason::Layout)?);
    draft.changes.push("from a token".to_owned());
    draft.replaced_token = Some(token.span.clone());
    remove_idle_execs(context, &source, &mut draft)?;
    Ok(draft)
}

fn check_rivals(context: ProviderContext) -> Result<(), Reason> {
    // The kubectl provider loads a kubeconfig unless it is told not to.
    if context.provider.kind == ProviderKind::Kubectl
        && context.setting("load_config_file").is_none()
    {
        return Err(Reason::RivalSetting("load_config_file"));
    }
    for name in RIVAL_SETTINGS {
        if let Some(value) = context.setting(name)
            && value.expression.as_bool() != Some(false)
        {
            return Err(Reason::RivalSetting(name));
        }
    }
    Ok(())
}

/// Checks that a block to copy from is the same wherever the provider is used.
fn check_origin(context: ProviderContext, block: &Section) -> Result<(), Reason> {
    let file = block.file;
    if block.is_overridden {
        return Err(Reason::Overridden);
    }
    if context.is_linked && file.path != context.file().path {
        return Err(Reason::SharedFile);
    }
    if file.kind == FileKind::Generated && file.text()[file.span.clone()].contains("%{") {
        return Err(Reason::Interpolated);
    }
    Ok(())
}

/// The command, the cluster and the region. `token` would heed the authenticator's `DEFAULT_ROLE`,
/// as the AWS provider does not, so the command is `eks get-token`.
fn request<'a>(
    context: ProviderContext<'a>,
    source: &TokenSource<'a>,
    aws: Option<&Section<'a>>,
) -> Result<Arguments, Reason> {
    let block = &source.lookup.block;
    let name = SourceValue::of(block.get("name").ok_or(Reason::OtherToken)?);
    let mut arguments = Arguments::default();
    arguments.push(vec![Expression::text("eks"), Expression::text("get-token")]);
    let name = source.copy(context, name)?;
    arguments.extend(Arguments::flag("--cluster-name", name));

    let of_provider = aws.and_then(|aws| aws.get("sts_region").or(aws.get("region")));
    if let Some(region) = block.get("region").or(of_provider).map(SourceValue::of) {
        let used = references(region.expression);
        if used
            .iter()
            .any(|it| it.names[0] == "each" || it.names[0] == "count")
        {
            arguments.extend(Arguments::flag("--region", source.copy(context, region)?));
        } else {
            arguments.extend(signer::region(context, region)?);
        }
    }
    Ok(arguments)
}

/// An `exec` in the provider's own syntax, which is there only when the conditions hold.
fn exec_text(context: ProviderContext, conditions: &[Expression], arguments: Arguments) -> String {
    let command = context.text(context.options.command);
    let attributes = exec_attributes_of(command, arguments.into_expression());
    let conditions: Vec<&str> = conditions.iter().map(Expression::as_str).collect();
    let condition = conditions.join(" && ");
    match (context.provider.syntax, conditions.is_empty()) {
        (Syntax::Blocks, true) => Block::new("exec", attributes).to_string(),
        (Syntax::Attributes, true) => Block::new("exec =", attributes).to_string(),
        (Syntax::Blocks, false) => {
            let for_each = Expression::source(format!("{condition} ? [\"exec\"] : []"));
            let dynamic = Block::new("dynamic \"exec\"", [("for_each", for_each)]);
            let content = Block::new("content", attributes);
            dynamic.around(content).to_string()
        }
        (Syntax::Attributes, false) => {
            let object = Block::new(format!("exec = {condition} ?"), attributes).to_string();
            format!("{} : null", object.trim_end())
        }
    }
}

/// Removes the `exec` beside a token that is always set. It has never run, so what it would sign
/// as does not count.
fn remove_idle_execs<'a>(
    context: ProviderContext<'a>,
    source: &TokenSource<'a>,
    draft: &mut ProviderDraft,
) -> Result<(), Reason> {
    let settings = context
        .provider
        .connection
        .iter()
        .flat_map(|it| &it.settings);
    for setting in settings {
        if setting.name == "exec" && setting.value.is_null() {
            return Err(Reason::Unfollowed("exec"));
        }
    }
    for idle in context.provider.execs() {
        if !source.conditions.is_empty() || !exec::is_replaceable(context, &idle) {
            return Err(Reason::TokenBesideExec);
        }
        let lines = layout::lines_to_remove(context.file().text(), idle.section.span.clone());
        let splice = Splice::new(lines.ok_or(Reason::Layout)?, "");
        draft.splices.push(splice);
        let change = "in place of an exec that never ran";
        draft.changes.push(change.to_owned());
    }
    Ok(())
}
