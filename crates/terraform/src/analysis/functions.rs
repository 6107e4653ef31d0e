//! The operators, and those of Terraform's functions that providers' settings commonly use. Each
//! is worked out only where that is simple, and is unknown elsewhere.

use std::collections::BTreeMap;
use std::rc::Rc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::value::{Collection, Data, HOLE, Source, Value};
use crate::hcl::Operator;

/// The functions that are worked out below, at least when their arguments are known.
const KNOWN: &str = "abspath base64decode coalesce coalescelist compact concat contains element \
    flatten format formatlist join jsondecode length lookup lower merge one pathexpand split \
    tobool tolist tomap tonumber toset tostring trimspace upper";

pub fn call(function: &str, arguments: &[Value]) -> Value {
    Value::combine(arguments, |arguments| {
        let result = of_collections(function, arguments).or_else(|| of_texts(function, arguments));
        result.unwrap_or_else(|| not_worked_out(function, arguments))
    })
}

fn not_worked_out(function: &str, arguments: &[Value]) -> Value {
    let mut has_unknown = false;
    for argument in arguments {
        argument.walk(&mut |part| has_unknown |= part.is_vague());
    }
    let name = format!("the function {function}").into();
    let source = if has_unknown && KNOWN.split(' ').any(|known| known == function) {
        Source::Computed(name)
    } else {
        Source::Function(name)
    };
    Value::from(source).with_sources_of(arguments)
}

fn of_collections(function: &str, arguments: &[Value]) -> Option<Value> {
    Some(match (function, arguments) {
        ("sensitive" | "nonsensitive", [value]) => value.clone(),
        ("tolist" | "toset" | "tomap" | "one" | "compact" | "trimspace", [value])
            if value.data == Data::Unknown =>
        {
            value.clone()
        }
        ("join", [separator, list])
            if list.data == Data::Unknown && separator.sketch() == Some("") =>
        {
            list.to_text()
        }
        ("tolist", [list]) => Value::list(list.items()?).unified(&[]),
        ("toset", [list]) => Value::list(list.items()?).unified(&[]).to_set()?,
        ("tomap", [map]) => map.unified(&[]),
        ("concat", _) => joined_lists(arguments).unified(&[]),
        ("flatten", [list]) => flatten(list),
        ("compact", [list]) => {
            let kept: Vec<Value> = list
                .items()?
                .iter()
                .map(|item| item.then(unless_empty))
                .collect();
            Value::combine(&kept, joined_lists)
        }
        ("merge", _) => merge(arguments),
        ("one", [list]) => match list.items()?.as_slice() {
            [] => Data::Null.into(),
            [only] => only.clone(),
            _ => return None,
        },
        (
            "element",
            [
                list,
                Value {
                    data: Data::Number(index),
                    ..
                },
            ],
        ) => {
            let items = list.items()?;
            let index = usize::try_from(*index).ok()?.checked_rem(items.len())?;
            items[index].clone().chosen_by(&arguments[1])
        }
        ("lookup", [map, key]) => index(map, key),
        ("lookup", [map, key, default]) => {
            let default = default.unified(std::slice::from_ref(map));
            Value::one_of(
                index(map, key)
                    .outcomes()
                    .iter()
                    .map(|found| match found.data {
                        Data::Missing => default.clone().chosen_by(found),
                        Data::Unknown => Value::one_of([found.clone(), default.clone()]),
                        _ => found.clone(),
                    }),
            )
        }
        ("coalesce", _) => first_not_empty(arguments, is_empty_text)?.unified(arguments),
        ("coalescelist", _) => first_not_empty(arguments, |list| Some(list.items()?.is_empty()))?,
        _ => return None,
    })
}

/// The functions whose results are made from their arguments as a whole.
fn of_texts(function: &str, arguments: &[Value]) -> Option<Value> {
    let number = |count: usize| Some(Data::Number(count.try_into().ok()?).into());
    let result = match (function, arguments) {
        ("file" | "filebase64", _) => return Some(Source::ReadAgain.into()),
        ("templatefile", _) => Value::unfollowed("the function templatefile"),
        ("tostring", [value]) => value.to_primitive("string")?,
        ("tonumber", [value]) => value.to_primitive("number")?,
        ("tobool", [value]) => value.to_primitive("bool")?,
        ("lower", [text]) => Value::text(&ascii(text)?.to_lowercase()),
        ("upper", [text]) => Value::text(&ascii(text)?.to_uppercase()),
        ("trimspace", [text]) => Value::text(ascii(text)?.trim()),
        ("abspath" | "pathexpand", [path]) => Value::text(&format!("{HOLE}{}", path.sketch()?)),
        (
            "length",
            [
                Value {
                    data: Data::Map(members),
                    ..
                },
            ],
        ) if members.keys().all(|it| it.is_ascii()) => number(members.len())?,
        ("length", [value]) => match ascii(value) {
            // A CRLF counts as one character.
            Some(text) => number(text.replace("\r\n", "\n").len())?,
            None => number(value.items()?.len())?,
        },
        ("contains", [list, wanted]) => {
            let matches: Option<Vec<bool>> =
                list.items()?.iter().map(|it| equal(it, wanted)).collect();
            Data::Bool(matches?.contains(&true)).into()
        }
        ("split", [separator, text]) => {
            let separator = ascii(separator).filter(|it| !it.is_empty())?;
            Value::list(ascii(text)?.split(separator).map(Value::text))
        }
        ("join", [separator, list]) => {
            let parts = list
                .items()?
                .into_iter()
                .flat_map(|item| [separator.clone(), item]);
            concatenated(&parts.skip(1).collect::<Vec<Value>>())
        }
        ("format", [pattern, values @ ..]) => format(pattern.as_text()?, values)?,
        ("formatlist", [pattern, list]) => {
            let texts = list
                .items()?
                .into_iter()
                .map(|item| format(pattern.as_text()?, &[item]));
            return Some(Value::list(texts.collect::<Option<Vec<Value>>>()?));
        }
        ("base64decode", [text]) => {
            Value::text(str::from_utf8(&STANDARD.decode(text.as_text()?).ok()?).ok()?)
        }
        ("jsondecode", [text]) => from_json(&serde_json::from_str(text.as_text()?).ok()?),
        // The words in it show whether it is a kubeconfig that runs a plugin.
        ("jsonencode" | "yamlencode", [value]) => {
            let mut words = format!("{HOLE} ");
            value.walk(&mut |part| {
                words.extend(part.sketch().into_iter().flat_map(|text| [text, " "]))
            });
            Value::text(&words).with([Source::Computed(format!("the function {function}").into())])
        }
        _ => return None,
    };
    Some(result.with_sources_of(arguments))
}

/// Terraform normalises Unicode, and counts it in graphemes.
fn ascii(value: &Value) -> Option<&str> {
    value.as_text().filter(|text| text.is_ascii())
}

pub fn index(collection: &Value, key: &Value) -> Value {
    Value::combine(
        &[collection.clone(), key.to_text()],
        |chosen| match chosen[1].as_text() {
            Some(key) => chosen[0].get(key).chosen_by(&chosen[1]),
            None if chosen[0].data == Data::Unknown => chosen[0].clone(),
            None => chosen[0].any_part(),
        },
    )
}

pub fn concatenated(parts: &[Value]) -> Value {
    let mut whole = Value::text("");
    for part in parts {
        whole = Value::combine(&[whole.to_text(), part.to_text()], |pair| {
            let text: String = pair.iter().filter_map(Value::sketch).collect();
            Value::text(&text).with_sources_of(pair)
        });
    }
    whole
}

/// `format`, where every verb is a plain `%s`, or a `%d` or `%v` of a whole number.
fn format(pattern: &str, values: &[Value]) -> Option<Value> {
    let mut pieces = pattern.split('%');
    let mut parts: Vec<Value> = vec![Value::text(pieces.next()?)];
    let mut values = values.iter();
    for piece in pieces {
        let value = values.next()?;
        let rest = match value.data {
            Data::Number(0..100_000) => piece.strip_prefix(['s', 'd', 'v'])?,
            _ => piece.strip_prefix('s')?,
        };
        parts.extend([value.clone(), Value::text(rest)]);
    }
    Some(concatenated(&parts))
}

pub fn joined_lists(lists: &[Value]) -> Value {
    let items = lists.iter().flat_map(Value::known_items).collect();
    let unknown: Vec<Value> = lists.iter().filter_map(Value::unknown_rest).collect();
    let collection = if unknown.is_empty() {
        Collection::Sequence
    } else {
        Collection::Open
    };
    Value::from(Data::List(collection, items)).with_sources_of(&unknown)
}

fn flatten(value: &Value) -> Value {
    value.then(|value| match value.data {
        Data::List(..) => {
            let mut lists: Vec<Value> = value.known_items().iter().map(flatten).collect();
            lists.extend(value.unknown_rest());
            Value::combine(&lists, joined_lists)
        }
        Data::Unknown => value.clone(),
        _ => Value::list([value.clone()]),
    })
}

/// Whether a value is null or the empty string, if that is known.
fn is_empty_text(value: &Value) -> Option<bool> {
    if value.data == Data::Null {
        return Some(true);
    }
    equal(value, &Value::text(""))
}

/// A list of the item, or of nothing if it is null or empty.
fn unless_empty(item: &Value) -> Value {
    let kept = Value::list([item.to_text()]);
    match is_empty_text(item) {
        Some(true) => Value::list([]),
        Some(false) => kept,
        None => Value::one_of([Value::list([]), kept]),
    }
}

fn first_not_empty(values: &[Value], is_empty: fn(&Value) -> Option<bool>) -> Option<Value> {
    let last = values
        .iter()
        .position(|value| is_empty(value) == Some(false));
    let tried = &values[..last.map_or(values.len(), |last| last + 1)];
    let (empty, others): (Vec<&Value>, Vec<&Value>) =
        tried.iter().partition(|it| is_empty(it) == Some(true));
    others.first()?;
    Some(
        empty
            .into_iter()
            .fold(Value::one_of(others.into_iter().cloned()), Value::chosen_by),
    )
}

pub fn merge(maps: &[Value]) -> Value {
    let mut members: BTreeMap<String, Value> = BTreeMap::new();
    let mut unknown: Option<Value> = None;
    for map in maps {
        if let Some(rest) = map.unknown_rest() {
            for member in members.values_mut() {
                *member = Value::one_of([member.clone(), rest.clone()]);
            }
            unknown = Some(rest.with_sources_of(unknown.as_slice()));
        }
        members.extend(map.known_members());
    }
    match unknown {
        Some(rest) => Value::from(Data::OpenMap(Rc::new(members))).with(rest.sources),
        None => Value::map(members),
    }
}

fn from_json(json: &serde_json::Value) -> Value {
    use serde_json::Value as Json;
    match json {
        Json::Null => Data::Null.into(),
        Json::Bool(value) => Data::Bool(*value).into(),
        Json::Number(number) => Value::number(&number.to_string()),
        Json::String(text) => Value::text(text),
        Json::Array(items) => Value::list(items.iter().map(from_json)),
        Json::Object(members) => {
            Value::map(members.iter().map(|(key, it)| (key.clone(), from_json(it))))
        }
    }
}

pub fn arithmetic(operands: &[Value]) -> Value {
    Value::from(Source::Computed("arithmetic".into())).with_sources_of(operands)
}

pub fn not(operand: &Value) -> Value {
    truth(
        operand.as_bool().map(|value| !value),
        std::slice::from_ref(operand),
    )
}

fn truth(result: Option<bool>, operands: &[Value]) -> Value {
    Value::from(result.map_or(Data::Unknown, Data::Bool)).with_sources_of(operands)
}

pub fn operate(operator: Operator, left: &Value, right: &Value) -> Value {
    let operands = [left.clone(), right.clone()];
    let deciding = match operator {
        Operator::Arithmetic => return arithmetic(&operands),
        Operator::And => false,
        Operator::Or => true,
        _ => return Value::combine(&operands, |it| truth(compare(operator, &it[0], &it[1]), it)),
    };
    // One operand can decide even where the other fails.
    let result = match [left.as_bool(), right.as_bool()] {
        both if both.contains(&Some(deciding)) => Some(deciding),
        [Some(_), Some(_)] => Some(!deciding),
        _ => None,
    };
    truth(result, &operands)
}

fn compare(operator: Operator, left: &Value, right: &Value) -> Option<bool> {
    match (operator, &left.data, &right.data) {
        (Operator::Equal, ..) => equal(left, right),
        (Operator::NotEqual, ..) => equal(left, right).map(|is_equal| !is_equal),
        (Operator::Less, Data::Number(left), Data::Number(right)) => Some(left < right),
        (Operator::LessOrEqual, Data::Number(left), Data::Number(right)) => Some(left <= right),
        (Operator::Greater, Data::Number(left), Data::Number(right)) => Some(left > right),
        (Operator::GreaterOrEqual, Data::Number(left), Data::Number(right)) => Some(left >= right),
        _ => None,
    }
}

/// Values of different types are never equal, and the types of collections are not kept.
fn equal(left: &Value, right: &Value) -> Option<bool> {
    let is_collection =
        |data: &Data| matches!(data, Data::List(..) | Data::Map(_) | Data::OpenMap(_));
    let is_unknown = |data: &Data| matches!(data, Data::Unknown | Data::OneOf(_) | Data::Missing);
    match (&left.data, &right.data) {
        (one, other) if is_unknown(one) || is_unknown(other) => None,
        (one, other) if is_collection(one) && is_collection(other) => None,
        (Data::Text(one), Data::Text(other)) if !one.is_ascii() || !other.is_ascii() => {
            let has_letters = |text: &str| text.contains(|c: char| c != HOLE && !c.is_whitespace());
            let only_one_is_empty =
                (one.is_empty() && has_letters(other)) || (other.is_empty() && has_letters(one));
            only_one_is_empty.then_some(false)
        }
        (one, other) => Some(one == other),
    }
}
