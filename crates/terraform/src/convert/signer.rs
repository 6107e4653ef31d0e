//! The arguments that make ekstoken sign as an AWS provider does.

use ekstoken_base::names::SessionDuration;
use hcl_edit::expr::Expression as Parsed;
use hcl_edit::template::Element;

use super::draft::ProviderContext;
use super::outcome::Reason;
use super::value::SourceValue;
use crate::hcl::{Arguments, Expression};
use crate::source::{FileKind, Form, Lookup, Module, Reference, Section, references};

/// The AWS provider's settings that are carried over, or that have no bearing on the token. Any
/// other, a future one included, keeps the token where it is.
const KNOWN_SETTINGS: &str = "alias allowed_account_ids assume_role default_tags endpoints \
    forbidden_account_ids ignore_tags max_retries profile region retry_mode s3_force_path_style \
    s3_us_east_1_regional_endpoint s3_use_path_style skip_credentials_validation \
    skip_get_ec2_platforms skip_metadata_api_check skip_region_validation \
    skip_requesting_account_id sts_region tag_policy_compliance token_bucket_rate_limiter_capacity \
    user_agent version";
const KNOWN_ROLE_SETTINGS: &str = "duration duration_seconds external_id role_arn session_name";
const SIGN_IN_ENDPOINTS: [&str; 3] = ["sts", "sso", "ssooidc"];

const SESSION_NAME_NOTE: &str = "Where assume_role has no session_name, the session is called \
    EKSGetTokenAuth, and not aws-go-sdk-NUMBER. The role is the same";

/// The block of the AWS provider that a lookup uses, or `None` in a root module that leaves
/// everything to the environment.
pub fn aws_block<'a>(
    module: &'a Module<'a>,
    lookup: &Lookup<'a>,
) -> Result<Option<&'a Section<'a>>, Reason> {
    let Some(provider) = module.aws_provider_of(lookup) else {
        if lookup.block.get("provider").is_none() && is_root(module) {
            return Ok(None);
        }
        return Err(Reason::InheritedProvider);
    };
    let block = &provider.block;
    let others = module.aws_providers.iter();
    let namesakes = others.filter(|other| other.address() == provider.address());
    if block.is_overridden || namesakes.count() > 1 {
        return Err(Reason::Overridden);
    }
    // An empty block is the old way for a child module to say that it expects a provider.
    let is_empty = names_in(module, block)
        .into_iter()
        .all(|name| matches!(name, "alias" | "version"));
    if is_empty && !is_root(module) {
        return Err(Reason::InheritedProvider);
    }
    Ok(Some(block))
}

/// Whether the module says where its state is. An empty `backend` is filled in by a wrapper, which
/// may generate the AWS provider too.
fn is_root(module: &Module) -> bool {
    for file in &module.files {
        for terraform in file.body.get_blocks("terraform") {
            for block in terraform.body.blocks() {
                let holds_state = block.has_ident("backend") || block.has_ident("cloud");
                if holds_state && !block.body.is_empty() && file.kind != FileKind::Generated {
                    return true;
                }
            }
        }
    }
    false
}

/// The names of what a section sets.
fn names_in<'a>(module: &Module<'a>, section: &Section<'a>) -> Vec<&'a str> {
    let mut names: Vec<&str> = section.blocks.iter().map(|block| block.name).collect();
    for setting in &section.settings {
        if !SourceValue::of(setting).is_unset(module) && setting.value.as_bool() != Some(false) {
            names.push(setting.name);
        }
    }
    names
}

fn check_settings<'a>(
    module: &Module<'a>,
    section: &Section<'a>,
    known: &str,
) -> Result<(), Reason> {
    for name in names_in(module, section) {
        if !known.split(' ').any(|it| it == name) {
            return Err(Reason::AwsSetting(name.to_owned()));
        }
    }
    Ok(())
}

/// `--region`. A region is taken to be set unless it is a variable that is unset by default, or
/// some other expression that might be.
pub fn region<'a>(
    context: ProviderContext<'a>,
    region: SourceValue<'a>,
) -> Result<Arguments, Reason> {
    let resolved = region.resolve(context.module);
    if let Some(reference) = Reference::of(resolved.expression)
        && let ["var", name] = reference.parts()[..]
    {
        let variable = context.module.variables.get(name);
        let default = variable.and_then(|variable| variable.default.as_ref());
        if !default.is_some_and(|default| SourceValue::of(default).is_unset(context.module)) {
            return Ok(Arguments::flag("--region", context.copy(region)?));
        }
    }
    if_set(context, "--region", region, Arguments::default())
}

/// The flags for the provider's profile and role. Like `--profile`, its `profile` beats exported
/// keys, which `AWS_PROFILE` in the `exec`'s `env` would not.
pub fn identity<'a>(
    context: ProviderContext<'a>,
    aws: &Section<'a>,
    notes: &mut Vec<&'static str>,
) -> Result<Arguments, Reason> {
    check_settings(context.module, aws, KNOWN_SETTINGS)?;
    for endpoints in aws.nested("endpoints") {
        let mut names = names_in(context.module, &endpoints).into_iter();
        if let Some(name) = names.find(|name| SIGN_IN_ENDPOINTS.contains(name)) {
            return Err(Reason::AwsSetting(format!("endpoints.{name}")));
        }
    }

    let mut arguments = Arguments::default();
    if let Some(profile) = aws.get("profile").map(SourceValue::of) {
        arguments.extend(if_set(context, "--profile", profile, Arguments::default())?);
    }
    match aws.nested("assume_role").as_slice() {
        [] => {}
        [assume_role] => {
            arguments.extend(role(context, assume_role)?);
            if assume_role.get("session_name").is_none() {
                notes.push(SESSION_NAME_NOTE);
            }
        }
        _ => return Err(Reason::ChainedRoles),
    }
    Ok(arguments)
}

fn role<'a>(context: ProviderContext<'a>, assume_role: &Section<'a>) -> Result<Arguments, Reason> {
    check_settings(context.module, assume_role, KNOWN_ROLE_SETTINGS)?;
    let repetition = match assume_role.form {
        Form::Block => None,
        Form::Dynamic => Some(Repetition::of(context, assume_role)?),
        Form::Object | Form::Computed => return Err(Reason::Unfollowed("assume_role")),
    };
    let setting = |name: &str| match (assume_role.get(name).map(SourceValue::of), &repetition) {
        (Some(value), Some(repetition)) => repetition.substitute(value).map(Some),
        (value, _) => Ok(value),
    };
    let Some(role_arn) = setting("role_arn")? else {
        return Ok(Arguments::default());
    };

    let mut session = Arguments::default();
    for (flag, name) in [
        ("--session-name", "session_name"),
        ("--external-id", "external_id"),
    ] {
        if let Some(value) = setting(name)? {
            session.extend(if_set(context, flag, value, Arguments::default())?);
        }
    }
    // Any other duration is left to the default, which every role allows.
    if let Some(duration) = assume_role.literal("duration")
        && duration.parse::<SessionDuration>().is_ok()
    {
        session.extend(Arguments::flag("--duration", context.text(duration)));
    }

    let mut arguments = if_set(context, "--role-arn", role_arn, session)?;
    if let Some(repetition) = repetition {
        if repetition.is_compacted && repetition.item.text() != role_arn.text() {
            arguments = arguments.unless(&is_unset(context, repetition.item)?);
        }
        if let Some(condition) = &repetition.condition {
            arguments = arguments.only_if(condition);
        }
    }
    Ok(arguments)
}

/// A flag with its value and then `rest`, all left out when the value is null or empty.
fn if_set<'a>(
    context: ProviderContext<'a>,
    flag: &str,
    value: SourceValue<'a>,
    rest: Arguments,
) -> Result<Arguments, Reason> {
    if value.is_unset(context.module) {
        return Ok(Arguments::default());
    }
    let mut arguments = Arguments::flag(flag, context.copy(value)?);
    arguments.extend(rest);
    let is_always_set = match value.resolve(context.module).expression {
        Parsed::String(_) => true,
        Parsed::StringTemplate(template) => template.iter().any(Element::is_literal),
        _ => false,
    };
    if is_always_set {
        return Ok(arguments);
    }
    Ok(arguments.unless(&is_unset(context, value)?))
}

fn is_unset(context: ProviderContext, value: SourceValue) -> Result<Expression, Reason> {
    let value = context.operand(value)?;
    let condition = format!("{value} == null || {value} == \"\"");
    Ok(Expression::source(condition))
}

/// The `for_each` of a dynamic `assume_role` that gives one block at most.
struct Repetition<'a> {
    iterator: &'a str,
    item: SourceValue<'a>,
    condition: Option<Expression>,
    /// Whether `compact` drops the item when it is null or empty.
    is_compacted: bool,
}

impl<'a> Repetition<'a> {
    fn of(context: ProviderContext<'a>, dynamic: &Section<'a>) -> Result<Self, Reason> {
        let for_each = dynamic.source.as_ref().ok_or(Reason::ChainedRoles)?;
        let mut list = SourceValue::of(for_each).resolve(context.module);
        let is_empty = |value: SourceValue| value.items().is_some_and(|items| items.is_empty());
        let mut condition = None;
        if let Some((guard, inner)) = context.guarded(list, is_empty)? {
            condition = Some(guard);
            list = inner;
        }
        list = list.argument_of("toset").unwrap_or(list);
        let compacted = list.argument_of("compact");
        let items = compacted.unwrap_or(list).items().unwrap_or_default();
        let [item] = items[..] else {
            return Err(Reason::ChainedRoles);
        };

        let mut iterator = dynamic.name;
        if let Some(block) = dynamic.block
            && let Some(attribute) = block.body.get_attribute("iterator")
        {
            iterator = dynamic.file.text_of(&attribute.value);
        }
        Ok(Self {
            iterator,
            item,
            condition,
            is_compacted: compacted.is_some(),
        })
    }

    /// A setting of the block's content, as it reads outside the block.
    fn substitute(&self, value: SourceValue<'a>) -> Result<SourceValue<'a>, Reason> {
        if value.text() == format!("{}.value", self.iterator) {
            return Ok(self.item);
        }
        let used = references(value.expression);
        if used.iter().any(|it| it.names[0] == self.iterator) {
            return Err(Reason::Unfollowed("the AWS provider's assume_role"));
        }
        Ok(value)
    }
}
