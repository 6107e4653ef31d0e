//! Following a provider's `token` to the `aws_eks_cluster_auth` behind it.

use ekstoken_base::lines::{Splice, apply_splices};

use super::draft::ProviderContext;
use super::outcome::Reason;
use crate::hcl::{Block, Code, Expression, Node, Step};
use crate::source::AUTH_TYPE;

/// How many conditionals and calls are followed, which ends a circle of locals.
const MAX_WRAPPERS: usize = 16;

/// The data source or ephemeral resource that a token comes from.
pub struct TokenSource<'a> {
    pub lookup: &'a Block,
    /// The provider has a token only when all of these hold.
    pub conditions: Vec<Code>,
    /// The key or index of the instance, if the lookup has `for_each` or `count`.
    key: Option<Code>,
}

/// How a reference picks an instance of a lookup.
enum Instance<'a> {
    Only,
    Key(&'a Expression),
    /// The old spelling of an index, as in `this.0.token`.
    Number(u64),
    Splat,
}

/// What the expressions around a reference make of it.
#[derive(Default)]
struct Wrappers {
    conditions: Vec<Code>,
    /// A function turns the list of all instances' tokens into one token.
    takes_list: bool,
    /// A missing instance gives no token, and no error.
    allows_none: bool,
}

impl<'a> TokenSource<'a> {
    pub fn of(context: ProviderContext<'a>, token: &'a Expression) -> Result<Self, Reason> {
        let mut wrappers = Wrappers::default();
        let mut value = context.module.resolve(token);
        for _ in 0..MAX_WRAPPERS {
            match wrappers.unwrap(context, value)? {
                Some(inner) => value = context.module.resolve(inner),
                None => break,
            }
        }
        let (lookup, instance) = token_reference(context, value).ok_or(Reason::OtherToken)?;
        let count = lookup.get("count");
        let key = match instance {
            Instance::Only if !wrappers.takes_list => None,
            Instance::Key(key) if !wrappers.takes_list => Some(context.operand(key)?),
            Instance::Number(index) if !wrappers.takes_list => {
                Some(Code::source(index.to_string()))
            }
            Instance::Splat if wrappers.takes_list && count.is_some() => Some(Code::source("0")),
            _ => return Err(Reason::OtherToken),
        };

        let mut conditions = wrappers.conditions;
        if wrappers.allows_none
            && let Some(key) = &key
        {
            let exists = instance_exists(context, count.ok_or(Reason::OtherToken)?, key)?;
            if !conditions.contains(&exists) {
                conditions.push(exists);
            }
        }
        Ok(Self {
            lookup,
            conditions,
            key,
        })
    }

    /// One of the lookup's own arguments, with the instance in place of `count` and `each`.
    pub fn copy(
        &self,
        context: ProviderContext<'a>,
        value: &'a Expression,
    ) -> Result<Code, Reason> {
        let copy = context.copy(value)?;
        let start = value.place().span.start;
        let mut parts: Vec<&Expression> = Vec::new();
        value.walk(&mut |part| parts.push(part));
        let mut splices: Vec<Splice> = Vec::new();
        for reference in parts {
            let (prefix, replacement) = match reference.names()[..] {
                ["count", "index", ..] => ("count.index", self.key()?),
                ["each", "key", ..] => ("each.key", self.key()?),
                ["each", "value", ..] => ("each.value", self.each_value(context)?),
                ["count" | "each", ..] => return Err(Reason::OtherToken),
                _ => continue,
            };
            if !reference.text().starts_with(prefix) {
                return Err(Reason::OtherToken);
            }
            let offset = reference.place().span.start - start;
            splices.push(Splice::new(offset..offset + prefix.len(), replacement));
        }
        let text = apply_splices(copy.as_str(), splices).ok_or(Reason::OtherToken)?;
        Ok(Code::source(text))
    }

    fn key(&self) -> Result<String, Reason> {
        let key = self.key.as_ref().ok_or(Reason::OtherToken)?;
        Ok(key.to_string())
    }

    /// A set's value is its key, and a set cannot be indexed. Where the type is not written, the
    /// expression must suit a set and a map alike.
    fn each_value(&self, context: ProviderContext<'a>) -> Result<String, Reason> {
        let for_each = self.lookup.get("for_each").ok_or(Reason::OtherToken)?;
        let resolved = context.module.resolve(for_each);
        let key = self.key()?;
        if resolved.argument_of("toset").is_some() {
            return Ok(key);
        }
        let collection = context.operand(for_each)?;
        if matches!(resolved.node(), Node::Object(_)) {
            return Ok(format!("{collection}[{key}]"));
        }
        Ok(format!("{{ for k, v in {collection} : k => v }}[{key}]"))
    }
}

impl Wrappers {
    /// Takes in the outermost conditional or call, and gives what is inside it.
    fn unwrap<'a>(
        &mut self,
        context: ProviderContext<'a>,
        value: &'a Expression,
    ) -> Result<Option<&'a Expression>, Reason> {
        let is_unset = |value: &Expression| context.is_unset(value);
        if let Some((condition, inner)) = context.guarded(value, is_unset)? {
            self.conditions.push(condition);
            return Ok(Some(inner));
        }
        let Some((function, arguments)) = value.as_call() else {
            return Ok(None);
        };
        let is_blank_list = |value: &Expression| {
            value
                .as_list()
                .is_some_and(|items| items.iter().all(is_unset))
        };
        let inner = match (function, arguments) {
            ("sensitive" | "nonsensitive", [inner]) => return Ok(Some(inner)),
            ("try", [inner, fallback]) if is_unset(fallback) => {
                self.allows_none = true;
                return Ok(Some(inner));
            }
            ("one", [list]) | ("join", [_, list]) => list,
            ("element", [list, index]) if index.text() == "0" => list,
            ("concat", [list, rest]) if self.takes_list && is_blank_list(rest) => list,
            _ => return Ok(None),
        };
        self.takes_list = true;
        self.allows_none = true;
        Ok(Some(inner))
    }
}

/// The lookup and instance in a reference such as `data.aws_eks_cluster_auth.this[0].token`.
fn token_reference<'a>(
    context: ProviderContext<'a>,
    value: &'a Expression,
) -> Option<(&'a Block, Instance<'a>)> {
    let (Node::Traversal(_, steps), [mode, AUTH_TYPE, name, .., "token"]) =
        (value.node(), &value.names()[..])
    else {
        return None;
    };
    let lookup = context
        .module
        .lookups
        .get(&format!("{mode}.{AUTH_TYPE}.{name}"))?;
    let instance = match steps.as_slice() {
        [_, _, _] => Instance::Only,
        [_, _, Step::Index(key), Step::Attribute(_)] => Instance::Key(key),
        [_, _, Step::Attribute(index), Step::Attribute(_)] => Instance::Number(index.parse().ok()?),
        [
            _,
            _,
            Step::AttributeSplat | Step::FullSplat,
            Step::Attribute(_),
        ] => Instance::Splat,
        _ => return None,
    };
    Some((lookup, instance))
}

/// The condition under which `count` makes the instance with this index.
fn instance_exists<'a>(
    context: ProviderContext<'a>,
    count: &'a Expression,
    index: &Code,
) -> Result<Code, Reason> {
    if index.as_str() == "0"
        && let Some((condition, number)) = context.guarded(count, |it| it.text() == "0")?
        && number.text() == "1"
    {
        return Ok(condition);
    }
    let count = context.operand(count)?;
    Ok(Code::source(format!("{count} > {index}")))
}
