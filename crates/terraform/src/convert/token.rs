//! Replacing a provider's `token` with an `exec` that signs as the same identity.

use ekstoken_base::lines::Splice;
use ekstoken_base::redact::redacted;
use ekstoken_entry::TokenProgram;

use super::additions::given_arguments;
use super::draft::{ProviderContext, ProviderDraft};
use super::helm::{CheckSettings, add_presence_check};
use super::outcome::Reason;
use super::token_source::TokenSource;
use super::{exec, layout, signer};
use crate::hcl::{Arguments, Attribute, Block, BlockCode, Code, Dialect, exec_attributes};
use crate::source::ProviderKind;

/// A client runs no plugin when it has a certificate or a password. A kubeconfig's user may have
/// those or a token, and its plugin's variables are merged into the provider's.
const RIVAL_SETTINGS: [&str; 6] = [
    "client_certificate",
    "client_key",
    "config_path",
    "config_paths",
    "password",
    "username",
];

const DEPENDS_ON_NOTE: &str = "A provider does not wait for the depends_on of the data source that \
    it used. If the order matters, put it on the resources";

/// The providers of other kinds whose `exec` is known to be like the kubernetes provider's.
const LIKE_KUBERNETES: [&str; 2] = ["argocd", "flux"];

pub fn replace<'a>(
    context: ProviderContext<'a>,
    token: &'a Attribute,
) -> Result<ProviderDraft, Reason> {
    if let ProviderKind::Other(name) = &context.provider.kind
        && !(LIKE_KUBERNETES.contains(&name.as_str()) && context.connection.name == "kubernetes")
    {
        return Err(Reason::OtherShape);
    }
    let source = TokenSource::of(context, &token.value)?;
    check_rivals(context)?;
    if context.file().dialect == Dialect::Terramate {
        let aws = signer::aws_block(context, source.lookup).unwrap_or_default();
        let (exec, _) = new_exec(context, &source, aws, &mut ProviderDraft::default())?;
        return Err(Reason::Terramate(redacted(&exec)));
    }
    if context.has_unread_source {
        return Err(Reason::UnreadFile);
    }
    let aws = signer::aws_block(context, source.lookup)?;
    check_origin(context, source.lookup)?;
    match aws {
        Some(aws) => check_origin(context, aws)?,
        None if context.file().path.is_symlink() => return Err(Reason::SharedFile),
        None => {}
    }
    let mut draft = ProviderDraft::default();
    let (exec, command) = new_exec(context, &source, aws, &mut draft)?;
    let splices =
        layout::replace_with_section(&context.file().text, token.place.span.clone(), &exec);
    draft.splices.extend(splices.ok_or(Reason::Layout)?);
    draft.changes.push("from a token".to_owned());
    draft.replaced_token = Some(token.place.span.clone());
    remove_idle_execs(context, &source, &mut draft)?;
    if source.conditions.is_empty() {
        add_presence_check(context, command, &mut draft);
    }
    Ok(draft)
}

/// The text of the `exec` that signs as `aws` does, and its command.
fn new_exec<'a>(
    context: ProviderContext<'a>,
    source: &TokenSource<'a>,
    aws: Option<&'a Block>,
    draft: &mut ProviderDraft,
) -> Result<(String, Code), Reason> {
    let mut arguments = request(context, source, aws)?;
    if let Some(aws) = aws {
        signer::add_identity(context, aws, &mut arguments, &mut draft.notes)?;
    }
    arguments.push(given_arguments(context, &[], draft));
    let check = CheckSettings::of(context, &[], draft);
    arguments.push(check.arguments);
    if source.lookup.get("depends_on").is_some() {
        draft.notes.push(DEPENDS_ON_NOTE);
    }
    let command = context.escaped(Code::command(context.options.command));
    let mut attributes = exec_attributes(command.clone(), arguments.into_code());
    if !check.variables.is_empty() {
        attributes.push(("env", Code::object(&check.variables)));
    }
    Ok((exec_text(context, &source.conditions, attributes), command))
}

fn check_rivals(context: ProviderContext) -> Result<(), Reason> {
    let is_set = |name: &str| context.setting(name).is_some();
    let is_kubectl = context.provider.kind == ProviderKind::Kubectl;
    // The kubectl provider loads a kubeconfig unless it is told not to, or has an `exec`. Without
    // its own address, it needs that file.
    let has_address = is_set("host") && (is_set("cluster_ca_certificate") || is_set("insecure"));
    let loads_none = context
        .connection
        .get("load_config_file")
        .is_some_and(|it| it.is(false));
    if is_kubectl && !has_address && !loads_none {
        return Err(Reason::RivalSetting("load_config_file"));
    }
    if !is_kubectl && is_set("load_config_file") {
        return Err(Reason::RivalSetting("load_config_file"));
    }
    let rival = RIVAL_SETTINGS.into_iter().find(|name| is_set(name));
    rival.map_or(Ok(()), |name| Err(Reason::RivalSetting(name)))
}

/// Checks that a block to copy from is the same wherever the provider is used.
fn check_origin(context: ProviderContext, block: &Block) -> Result<(), Reason> {
    let file = &block.place.file;
    if block.is_overridden {
        return Err(Reason::Overridden);
    }
    if file.path != context.file().path && context.file().path.is_symlink() {
        return Err(Reason::SharedFile);
    }
    // A directive before the block or inside it may leave some of it out.
    let up_to_its_end = &file.text[..block.place.span.end];
    let (_, contents) = up_to_its_end.rsplit_once("<<").unwrap_or_default();
    if file.dialect == Dialect::Terragrunt && contents.contains("%{") {
        return Err(Reason::Interpolated);
    }
    Ok(())
}

/// The command, the cluster and the region. `token` would heed the authenticator's `DEFAULT_ROLE`,
/// as the AWS provider does not, so the command is `eks get-token`.
fn request<'a>(
    context: ProviderContext<'a>,
    source: &TokenSource<'a>,
    aws: Option<&'a Block>,
) -> Result<Arguments, Reason> {
    let name = source.lookup.get("name").ok_or(Reason::OtherToken)?;
    let mut arguments = Arguments::default();
    arguments.push(
        ["eks", "get-token", "--cluster-name"]
            .map(Code::text)
            .to_vec(),
    );
    arguments.push(vec![source.copy(context, name)?]);
    let of_provider = aws.and_then(|aws| aws.get("sts_region").or(aws.get("region")));
    if let Some(region) = source.lookup.get("region").or(of_provider) {
        let code = source.copy(context, region)?;
        if signer::is_required_variable(context, region) {
            arguments.push(vec![Code::text("--region"), code]);
        } else {
            signer::add_flag(context, "--region", (region, code), &mut arguments);
        }
    }
    Ok(arguments)
}

/// An `exec` in the provider's own syntax, which is there only when the conditions hold.
fn exec_text(
    context: ProviderContext,
    conditions: &[Code],
    attributes: Vec<(&'static str, Code)>,
) -> String {
    let conditions: Vec<&str> = conditions.iter().map(Code::as_str).collect();
    let condition = conditions.join(" && ");
    match (context.has_attribute_syntax(), conditions.is_empty()) {
        (false, true) => BlockCode::new("exec", attributes).to_string(),
        (true, true) => BlockCode::new("exec =", attributes).to_string(),
        (false, false) => {
            let for_each = Code::source(format!("{condition} ? [\"exec\"] : []"));
            let dynamic = BlockCode::new("dynamic \"exec\"", [("for_each", for_each)]);
            dynamic
                .around(BlockCode::new("content", attributes))
                .to_string()
        }
        (true, false) => {
            let object = BlockCode::new(format!("exec = {condition} ?"), attributes).to_string();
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
    if context
        .connection
        .written("exec")
        .is_some_and(|exec| exec.value.is_null())
    {
        return Err(Reason::Unfollowed("exec"));
    }
    for idle in context.connection.nested("exec") {
        let is_replaceable =
            exec::read(context, &idle).is_ok_and(|(program, _)| program != TokenProgram::Ekstoken);
        if !source.conditions.is_empty() || !is_replaceable {
            return Err(Reason::TokenBesideExec);
        }
        let lines = layout::lines_to_remove(&context.file().text, idle.place.span);
        let splice = Splice::new(lines.ok_or(Reason::Layout)?, "");
        draft.splices.push(splice);
        let change = "in place of an exec that never ran";
        draft.changes.push(change.to_owned());
    }
    Ok(())
}
