//! Following a provider's `token` to the `aws_eks_cluster_auth` behind it.

use ekstoken_base::lines::{Splice, apply_splices};
use hcl_edit::expr::{Expression as Parsed, TraversalOperator};

use super::draft::ProviderContext;
use super::outcome::Reason;
use super::value::SourceValue;
use crate::hcl::Expression;
use crate::source::{Lookup, Reference, references, span_of};

pub const AUTH_TYPE: &str = "aws_eks_cluster_auth";

/// How many conditionals and calls are followed, which ends a circle of locals.
const MAX_WRAPPERS: usize = 16;

/// The data source or ephemeral resource that a token comes from.
pub struct TokenSource<'a> {
    pub lookup: &'a Lookup<'a>,
    /// The provider has a token only when all of these hold.
    pub conditions: Vec<Expression>,
    /// The key or index of the instance, if the lookup has `for_each` or `count`.
    key: Option<Expression>,
}

/// How a reference picks an instance of a lookup.
enum Instance<'a> {
    Only,
    Key(SourceValue<'a>),
    /// The old spelling of an index, as in `this.0.token`.
    Number(u64),
    Splat,
}

/// What the expressions around a reference make of it.
#[derive(Default)]
struct Wrappers {
    conditions: Vec<Expression>,
    /// A function turns the list of all instances' tokens into one token.
    takes_list: bool,
    /// A missing instance gives no token, and no error.
    allows_none: bool,
}

impl<'a> TokenSource<'a> {
    pub fn of(context: ProviderContext<'a>, token: SourceValue<'a>) -> Result<Self, Reason> {
        let mut wrappers = Wrappers::default();
        let mut value = token.resolve(context.module);
        for _ in 0..MAX_WRAPPERS {
            match wrappers.unwrap(context, value)? {
                Some(inner) => value = inner.resolve(context.module),
                None => break,
            }
        }
        let (lookup, instance) = token_reference(context, value).ok_or(Reason::OtherToken)?;
        let count = lookup.block.get("count").map(SourceValue::of);
        let key = match instance {
            Instance::Only if !wrappers.takes_list => None,
            Instance::Key(key) if !wrappers.takes_list => Some(context.operand(key)?),
            Instance::Number(index) if !wrappers.takes_list => {
                Some(Expression::source(index.to_string()))
            }
            Instance::Splat if wrappers.takes_list && count.is_some() => {
                Some(Expression::code("0"))
            }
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
        value: SourceValue<'a>,
    ) -> Result<Expression, Reason> {
        let copy = context.copy(value)?;
        let start = span_of(value.expression).start;
        let mut splices: Vec<Splice> = Vec::new();
        for reference in references(value.expression) {
            let (prefix, replacement) = match reference.parts()[..] {
                ["count", "index", ..] => ("count.index", self.key()?),
                ["each", "key", ..] => ("each.key", self.key()?),
                ["each", "value", ..] => ("each.value", self.each_value(context)?),
                ["count" | "each", ..] => return Err(Reason::OtherToken),
                _ => continue,
            };
            if !value.file.text()[reference.span.clone()].starts_with(prefix) {
                return Err(Reason::OtherToken);
            }
            let offset = reference.span.start - start;
            splices.push(Splice::new(offset..offset + prefix.len(), replacement));
        }
        let text = apply_splices(copy.as_str(), splices).ok_or(Reason::OtherToken)?;
        Ok(Expression::source(text))
    }

    fn key(&self) -> Result<String, Reason> {
        let key = self.key.as_ref().ok_or(Reason::OtherToken)?;
        Ok(key.to_string())
    }

    /// A set's value is its key, and a set cannot be indexed. Where the type is not written, the
    /// expression must suit a set and a map alike.
    fn each_value(&self, context: ProviderContext<'a>) -> Result<String, Reason> {
        let for_each = self.lookup.block.get("for_each");
        let for_each = SourceValue::of(for_each.ok_or(Reason::OtherToken)?);
        let resolved = for_each.resolve(context.module);
        let key = self.key()?;
        if resolved.argument_of("toset").is_some() {
            return Ok(key);
        }
        let collection = context.operand(for_each)?;
        if resolved.expression.is_object() {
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
        value: SourceValue<'a>,
    ) -> Result<Option<SourceValue<'a>>, Reason> {
        let is_unset = |value: SourceValue<'a>| value.is_unset(context.module);
        if let Some((condition, inner)) = context.guarded(value, is_unset)? {
            self.conditions.push(condition);
            return Ok(Some(inner));
        }
        let Some((function, arguments)) = value.call() else {
            return Ok(None);
        };
        let is_blank_list = |value: SourceValue<'a>| {
            let items = value.items();
            items.is_some_and(|items| items.into_iter().all(is_unset))
        };
        let inner = match (function, arguments.as_slice()) {
            ("sensitive" | "nonsensitive", [inner]) => return Ok(Some(*inner)),
            ("try", [inner, fallback]) if is_unset(*fallback) => {
                self.allows_none = true;
                return Ok(Some(*inner));
            }
            ("one", [list]) | ("join", [_, list]) => *list,
            ("element", [list, index]) if index.text() == "0" => *list,
            ("concat", [list, rest]) if self.takes_list && is_blank_list(*rest) => *list,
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
    value: SourceValue<'a>,
) -> Option<(&'a Lookup<'a>, Instance<'a>)> {
    let lookup = context.module.lookup(&Reference::of(value.expression)?)?;
    let Parsed::Traversal(traversal) = value.expression else {
        return None;
    };
    let [_, _, middle @ .., last] = traversal.operators.as_slice() else {
        return None;
    };
    let is_token = matches!(last.value(), TraversalOperator::GetAttr(it) if it.as_str() == "token");
    if lookup.type_name != AUTH_TYPE || !is_token || middle.len() > 1 {
        return None;
    }
    let instance = match middle.first().map(|operator| operator.value()) {
        None => Instance::Only,
        Some(TraversalOperator::Index(key)) => Instance::Key(value.part(key)),
        Some(TraversalOperator::LegacyIndex(index)) => Instance::Number(*index.value()),
        Some(TraversalOperator::AttrSplat(_) | TraversalOperator::FullSplat(_)) => Instance::Splat,
        Some(TraversalOperator::GetAttr(_)) => return None,
    };
    Some((lookup, instance))
}

/// The condition under which `count` makes the instance with this index.
fn instance_exists<'a>(
    context: ProviderContext<'a>,
    count: SourceValue<'a>,
    index: &Expression,
) -> Result<Expression, Reason> {
    if index.as_str() == "0"
        && let Some((condition, number)) = context.guarded(count, |it| it.text() == "0")?
        && number.text() == "1"
    {
        return Ok(condition);
    }
    let count = context.operand(count)?;
    Ok(Expression::source(format!("{count} > {index}")))
}
