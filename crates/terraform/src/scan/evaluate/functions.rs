//! The operators, and those of Terraform's functions that providers' settings commonly use.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hcl_edit::expr::BinaryOperator;

use crate::scan::limits::MAX_TEXT;
use crate::scan::value::{Data, Gap, Value};

/// Calls a function. Those named here can work with arguments that are partly unknown.
pub(super) fn call(name: &str, arguments: &[Value]) -> Value {
    match (name, arguments) {
        (
            "sensitive" | "nonsensitive" | "tostring" | "tobool" | "tonumber" | "tolist" | "toset"
            | "tomap",
            [value],
        ) => value.clone(),
        ("file" | "filebase64", _) => Gap::ReadAgain.into(),
        ("templatefile", _) => Value::unfollowed("the function templatefile"),
        ("concat", _) => list(arguments.iter().flat_map(Value::items)),
        ("flatten", [value]) => list(flatten(value)),
        ("compact", [value]) => list(value.items().into_iter().filter(|it| !it.is_unset())),
        ("one", [value]) => value.items().pop().unwrap_or_else(|| Data::Null.into()),
        ("merge", _) => merge(arguments),
        ("try", _) => first(arguments, |value| !is_missing(value)),
        ("coalesce", _) => first(arguments, |value| !value.is_unset()),
        ("coalescelist", _) => first(arguments, |value| !value.items().is_empty()),
        ("can", [value]) if is_missing(value) => Value::text(false),
        ("lookup" | "element", [collection, key, default @ ..]) if key.gap().is_none() => {
            let found = collection.get(key.as_text().unwrap_or_default());
            let value = match default {
                [default] if is_missing(&found) => default.clone(),
                _ => found,
            };
            value.or_from(key.origin.as_ref())
        }
        _ => Value::derived(arguments, || {
            let unworked = || Gap::Fixed(format!("the function {name}")).into();
            call_with_known(name, arguments).unwrap_or_else(unworked)
        }),
    }
}

/// `None` for a function, or a use of one, that is not worked out here.
fn call_with_known(name: &str, arguments: &[Value]) -> Option<Value> {
    let (subject, others) = arguments.split_first()?;
    Some(match (name, others) {
        ("can", []) => Value::text(true),
        ("lower", []) => Value::text(subject.as_text()?.to_lowercase()),
        ("upper", []) => Value::text(subject.as_text()?.to_uppercase()),
        ("trimspace", []) => Value::text(subject.as_text()?.trim()),
        ("length", []) => match subject.as_text() {
            Some(text) => Value::text(text.chars().count()),
            None => Value::text(subject.entries().len()),
        },
        ("contains", [wanted]) => Value::text(subject.items().iter().any(|it| equal(it, wanted))),
        ("join", [items]) => join(subject.as_text()?, &items.items()),
        ("split", [text]) => list(text.as_text()?.split(subject.as_text()?).map(Value::text)),
        ("format", _) => format(subject.as_text()?, others)?,
        ("base64decode", []) => {
            let bytes = STANDARD.decode(subject.as_text()?).ok()?;
            Value::text(String::from_utf8_lossy(&bytes))
        }
        ("jsondecode", []) => {
            let json: serde_json::Value = serde_json::from_str(subject.as_text()?).ok()?;
            Value::from(&json)
        }
        _ => return None,
    })
}

/// Applies an operator to operands that are wholly known. For `&&` and `||`, neither has decided
/// the result on its own, so they are alike.
pub(super) fn operate(operator: BinaryOperator, left: &Value, right: &Value) -> Value {
    let number = |value: &Value| value.as_text()?.parse::<f64>().ok();
    match (operator, number(left), number(right)) {
        (BinaryOperator::And | BinaryOperator::Or, ..) => left.clone(),
        (BinaryOperator::Eq, ..) => Value::text(equal(left, right)),
        (BinaryOperator::NotEq, ..) => Value::text(!equal(left, right)),
        (BinaryOperator::Less, Some(left), Some(right)) => Value::text(left < right),
        (BinaryOperator::LessEq, Some(left), Some(right)) => Value::text(left <= right),
        (BinaryOperator::Greater, Some(left), Some(right)) => Value::text(left > right),
        (BinaryOperator::GreaterEq, Some(left), Some(right)) => Value::text(left >= right),
        _ => Gap::Fixed("arithmetic".to_owned()).into(),
    }
}

pub(super) fn join(separator: &str, parts: &[Value]) -> Value {
    let texts: Vec<&str> = parts.iter().filter_map(Value::as_text).collect();
    if separator.len().saturating_mul(texts.len()) > MAX_TEXT {
        return Value::too_large();
    }
    Value::text(texts.join(separator))
}

fn equal(left: &Value, right: &Value) -> bool {
    match (&left.data, &right.data) {
        (Data::Null, Data::Null) => true,
        (Data::Text(left), Data::Text(right)) => left == right,
        (Data::List(left), Data::List(right)) => {
            left.len() == right.len() && left.iter().zip(right).all(|(a, b)| equal(a, b))
        }
        (Data::Map(left), Data::Map(right)) => {
            let mut pairs = left.values().zip(right.values());
            left.keys().eq(right.keys()) && pairs.all(|(a, b)| equal(a, b))
        }
        _ => false,
    }
}

fn list(items: impl IntoIterator<Item = Value>) -> Value {
    Data::List(items.into_iter().collect()).into()
}

fn is_missing(value: &Value) -> bool {
    let mut is_missing = false;
    value.walk(&mut |part| is_missing |= part.gap() == Some(&Gap::Missing));
    is_missing
}

/// The first argument that is wanted. If the apply reads that one again, it may pass over it.
fn first(arguments: &[Value], is_wanted: impl Fn(&Value) -> bool) -> Value {
    let Some(position) = arguments.iter().position(is_wanted) else {
        return Gap::Missing.into();
    };
    let fallback_origin = arguments[position + 1..]
        .iter()
        .find_map(|it| it.origin.as_ref());
    match (arguments[position].gap(), fallback_origin) {
        (Some(Gap::ReadAgain), Some(origin)) => {
            Value::unfollowed(format!("a choice at apply that may take {origin}"))
        }
        _ => arguments[position].clone(),
    }
}

fn flatten(value: &Value) -> Vec<Value> {
    match value.data {
        Data::List(_) => value.items().iter().flat_map(flatten).collect(),
        _ => vec![value.clone()],
    }
}

fn merge(maps: &[Value]) -> Value {
    if maps.iter().any(|map| map.gap().is_some()) {
        return Value::unfollowed("a merge with a map that is unknown");
    }
    let members: BTreeMap<String, Value> = maps.iter().flat_map(Value::entries).collect();
    Data::Map(members).into()
}

/// `format`, where every verb is a plain `%s`, `%d` or `%v`.
fn format(pattern: &str, arguments: &[Value]) -> Option<Value> {
    let mut pieces = pattern.split('%');
    let mut text = pieces.next()?.to_owned();
    let mut arguments = arguments.iter();
    for piece in pieces {
        text.push_str(arguments.next()?.as_text()?);
        text.push_str(piece.strip_prefix(['s', 'd', 'v'])?);
    }
    Some(Value::text(text))
}
