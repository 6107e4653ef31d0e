//! The arguments that make ekstoken sign as an AWS provider does.

use ekstoken_base::names::SessionDuration;

use super::draft::ProviderContext;
use super::outcome::Reason;
use crate::analysis::provider_address;
use crate::hcl::{Arguments, Block, Code, Dialect, Expression, Form, Node};

/// The AWS provider's settings that are carried over, or that have no bearing on the token. Any
/// other, a future one included, keeps the token where it is.
const KNOWN_SETTINGS: &[&str] = &[
    "alias",
    "allowed_account_ids",
    "assume_role",
    "default_tags",
    "endpoints",
    "forbidden_account_ids",
    "ignore_tags",
    "max_retries",
    "profile",
    "region",
    "retry_mode",
    "s3_force_path_style",
    "s3_us_east_1_regional_endpoint",
    "s3_use_path_style",
    "skip_credentials_validation",
    "skip_get_ec2_platforms",
    "skip_metadata_api_check",
    "skip_region_validation",
    "skip_requesting_account_id",
    "sts_region",
    "tag_policy_compliance",
    "token_bucket_rate_limiter_capacity",
    "user_agent",
    "version",
];
const KNOWN_ROLE_SETTINGS: &[&str] = &[
    "duration",
    "duration_seconds",
    "external_id",
    "role_arn",
    "session_name",
];
const SIGN_IN_ENDPOINTS: [&str; 3] = ["sts", "sso", "ssooidc"];

const SESSION_NAME_NOTE: &str = "Where assume_role has no session_name, the session is called \
    EKSGetTokenAuth, and not aws-go-sdk-NUMBER. The role is the same";

/// The block of the AWS provider that a lookup uses, or `None` in a root module that leaves
/// everything to the environment.
pub fn aws_block<'a>(
    context: ProviderContext<'a>,
    lookup: &Block,
) -> Result<Option<&'a Block>, Reason> {
    let address = provider_address(lookup);
    let mut namesakes = context
        .module
        .providers
        .iter()
        .filter(|it| it.address() == address);
    // An empty `backend` is filled in by a wrapper, which may generate the AWS provider too.
    let backend = context
        .module
        .backend
        .as_ref()
        .filter(|it| it.place.file.dialect != Dialect::Terragrunt);
    let has_backend = backend.is_some_and(|it| !it.attributes.is_empty() || !it.blocks.is_empty());
    let is_root = has_backend || context.is_run_by_unit;
    match (namesakes.next(), namesakes.next()) {
        (None, _) if is_root && lookup.get("provider").is_none() => Ok(None),
        (Some(_), Some(_)) => Err(Reason::Overridden),
        (Some(aws), None) if is_root || !aws.is_empty() => Ok(Some(&aws.block)),
        _ => Err(Reason::InheritedProvider),
    }
}

/// The names of what a block sets.
fn names_in<'b>(context: ProviderContext, block: &'b Block) -> impl Iterator<Item = &'b str> {
    let set = block
        .attributes
        .iter()
        .filter(move |it| !context.is_unset(&it.value) && !it.value.is(false));
    set.map(|it| it.name.as_str())
        .chain(block.blocks.iter().map(|it| it.name.as_str()))
}

fn check_settings(context: ProviderContext, block: &Block, known: &[&str]) -> Result<(), Reason> {
    match names_in(context, block).find(|name| !known.contains(name)) {
        Some(name) => Err(Reason::AwsSetting(name.to_owned())),
        None => Ok(()),
    }
}

/// Whether a value is a variable that is not unset by default. A region is then taken to be set.
pub fn is_required_variable(context: ProviderContext, value: &Expression) -> bool {
    let ["var", name] = context.module.resolve(value).names()[..] else {
        return false;
    };
    let default = context
        .module
        .variables
        .get(name)
        .and_then(|it| it.written("default"));
    !default.is_some_and(|default| context.is_unset(&default.value))
}

/// Adds a flag, which is left out when its value is null or empty. The value comes with its copy.
pub fn add_flag(
    context: ProviderContext,
    flag: &str,
    (value, code): (&Expression, Code),
    arguments: &mut Arguments,
) {
    let start = match context.module.resolve(value).node() {
        Node::Template { parts, .. } => parts.first().and_then(Expression::as_literal),
        Node::Text(text) => Some(text.as_str()),
        _ => None,
    };
    // A value that starts with a hyphen has to be joined to its flag.
    if start.is_some_and(|start| !start.is_empty() && !start.starts_with('-')) {
        arguments.push(vec![Code::text(flag), code]);
    } else if !context.is_unset(value) {
        arguments.push_if_set(flag, &code);
    }
}

/// Adds the flags for the provider's profile and role. Like `--profile`, its `profile` beats
/// exported keys, which `AWS_PROFILE` in the `exec`'s `env` would not.
pub fn add_identity(
    context: ProviderContext,
    aws: &Block,
    arguments: &mut Arguments,
    notes: &mut Vec<&'static str>,
) -> Result<(), Reason> {
    check_settings(context, aws, KNOWN_SETTINGS)?;
    for endpoints in aws.nested("endpoints") {
        if let Some(name) =
            names_in(context, &endpoints).find(|name| SIGN_IN_ENDPOINTS.contains(name))
        {
            return Err(Reason::AwsSetting(format!("endpoints.{name}")));
        }
    }
    if let Some(profile) = aws.get("profile") {
        add_flag(
            context,
            "--profile",
            (profile, context.copy(profile)?),
            arguments,
        );
    }
    match aws.nested("assume_role").as_slice() {
        [] => Ok(()),
        [assume_role] => {
            if assume_role.get("session_name").is_none() {
                notes.push(SESSION_NAME_NOTE);
            }
            add_role(context, assume_role, arguments)
        }
        _ => Err(Reason::ChainedRoles),
    }
}

/// Without a role, `token` makes no use of the session's flags.
fn add_role(
    context: ProviderContext,
    assume_role: &Block,
    arguments: &mut Arguments,
) -> Result<(), Reason> {
    check_settings(context, assume_role, KNOWN_ROLE_SETTINGS)?;
    let only = match &assume_role.form {
        Form::Block => None,
        Form::Dynamic { for_each, iterator } => {
            Some(OnlyInstance::of(context, for_each, iterator)?)
        }
        Form::Object | Form::Computed(_) => return Err(Reason::Unfollowed("assume_role")),
    };
    if assume_role
        .get("role_arn")
        .is_none_or(|role| context.is_unset(role))
    {
        return Ok(());
    }
    // Any other duration is left to the default, which every role allows.
    let has_duration = assume_role
        .literal("duration")
        .is_some_and(|it| it.parse::<SessionDuration>().is_ok());
    for name in ["role_arn", "session_name", "external_id", "duration"] {
        let Some(value) = assume_role
            .get(name)
            .filter(|_| name != "duration" || has_duration)
        else {
            continue;
        };
        let flag = format!("--{}", name.replace('_', "-"));
        match &only {
            Some(only) => arguments.push_if_set(&flag, &only.setting(context, value)?),
            None => add_flag(context, &flag, (value, context.copy(value)?), arguments),
        }
    }
    Ok(())
}

/// The instance of a dynamic `assume_role` that gives one block at most.
struct OnlyInstance<'a> {
    iterator: &'a str,
    item: &'a Expression,
    condition: Option<Code>,
    /// Whether `compact` drops the item when it is null or empty.
    is_compacted: bool,
}

impl<'a> OnlyInstance<'a> {
    fn of(
        context: ProviderContext<'a>,
        for_each: &'a Expression,
        iterator: &'a str,
    ) -> Result<Self, Reason> {
        let whole = context.module.resolve(for_each);
        let guarded =
            context.guarded(whole, |value| value.as_list().is_some_and(<[_]>::is_empty))?;
        let (condition, list) =
            guarded.map_or((None, whole), |(condition, list)| (Some(condition), list));
        let list = list.argument_of("toset").unwrap_or(list);
        let compacted = list.argument_of("compact");
        let Some([item]) = compacted.unwrap_or(list).as_list() else {
            return Err(Reason::ChainedRoles);
        };
        Ok(Self {
            iterator,
            item,
            condition,
            is_compacted: compacted.is_some(),
        })
    }

    /// A setting of the block's content as it reads outside the block, or null if there is no
    /// block.
    fn setting(&self, context: ProviderContext<'a>, value: &Expression) -> Result<Code, Reason> {
        let is_item =
            value.text() == format!("{}.value", self.iterator) || value.text() == self.item.text();
        let mut uses_iterator = false;
        value.walk(&mut |part| uses_iterator |= part.names().first() == Some(&self.iterator));
        if uses_iterator && !is_item {
            return Err(Reason::Unfollowed("the AWS provider's assume_role"));
        }
        let mut code = context.operand(if is_item { self.item } else { value })?;
        if self.is_compacted && !is_item {
            code = Code::source(format!(
                "length(compact([{}])) > 0 ? {code} : null",
                context.copy(self.item)?
            ));
        }
        Ok(match &self.condition {
            Some(condition) => Code::source(format!("{condition} ? {code} : null")),
            None => code,
        })
    }
}
