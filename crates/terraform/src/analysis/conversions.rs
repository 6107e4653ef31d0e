//! Terraform's conversions between types.

use std::mem::discriminant;
use std::rc::Rc;

use super::evaluator::{Evaluator, Scope};
use super::value::{Collection, Data, HOLE, Value};
use crate::hcl::{Attribute, Block, Expression};

impl Value {
    /// As a string. What is not known of it is a hole.
    pub fn to_text(&self) -> Self {
        self.then(|value| {
            let text = match &value.data {
                Data::Text(_) => return value.clone(),
                Data::Bool(it) => it.to_string(),
                Data::Number(it) => it.to_string(),
                _ => HOLE.to_string(),
            };
            Self::text(&text).with(value.all_sources())
        })
    }

    pub fn as_bool(&self) -> Option<bool> {
        match &self.data {
            Data::Bool(value) => Some(*value),
            _ => self.as_text()?.parse().ok(),
        }
    }

    /// As `string`, `number` or `bool`. `None` if that is not known.
    pub fn to_primitive(&self, type_name: &str) -> Option<Self> {
        let data = match (type_name, &self.data) {
            (_, Data::Null | Data::Unknown) | ("number", Data::Number(_)) => {
                return Some(self.clone());
            }
            ("string", _) => return Some(self.to_text()),
            ("number", _) => Data::Number(self.as_text()?.parse().ok()?),
            ("bool", _) => Data::Bool(self.as_bool()?),
            _ => return None,
        };
        Some(Self::from(data).chosen_by(self))
    }

    /// A set is sorted and has no repeats, which is worked out only for plain strings.
    pub fn to_set(&self) -> Option<Self> {
        let mut items = self.items()?;
        let is_plain = |item: &Self| item.as_text().is_some_and(str::is_ascii);
        if items.len() > 1 && !items.iter().all(is_plain) {
            return None;
        }
        items.sort_by(|one, other| one.as_text().cmp(&other.as_text()));
        items.dedup_by(|one, other| one.data == other.data);
        Some(Data::List(Collection::Set, items.into()).into())
    }

    /// What it may become when Terraform finds one type for its parts and for `others`: a number or
    /// a bool may become a string, and a list a set.
    pub fn unified(&self, others: &[Self]) -> Self {
        let mut leaves = Vec::new();
        let mut may_be_set = others
            .iter()
            .flat_map(Self::outcomes)
            .any(|it| it.data == Data::Unknown);
        for value in others.iter().chain([self]) {
            value.walk(&mut |part| match &part.data {
                Data::List(Collection::Set | Collection::Either, _) => may_be_set = true,
                Data::List(..) | Data::Map(_) | Data::OneOf(_) | Data::Missing => {}
                leaf => leaves.push(discriminant(leaf)),
            });
        }
        leaves.dedup();
        self.loosened(Doubt {
            may_be_text: leaves.len() > 1,
            may_be_set,
        })
    }

    fn loosened(&self, doubt: Doubt) -> Self {
        self.then(|value| {
            let members = |members: &std::collections::BTreeMap<String, Self>| {
                Rc::new(
                    members
                        .iter()
                        .map(|(key, it)| (key.clone(), it.loosened(doubt)))
                        .collect(),
                )
            };
            let data = match &value.data {
                Data::Bool(_) | Data::Number(_) if doubt.may_be_text => {
                    return Self::one_of([value.clone(), value.to_text()]);
                }
                Data::List(collection, items) => {
                    let collection = match collection {
                        _ if !doubt.may_be_set => *collection,
                        Collection::Set | Collection::Either => Collection::Either,
                        Collection::Sequence if items.len() <= 1 => Collection::Either,
                        _ => return Self::derived(std::slice::from_ref(value)),
                    };
                    Data::List(
                        collection,
                        items.iter().map(|item| item.loosened(doubt)).collect(),
                    )
                }
                Data::Map(known) => Data::Map(members(known)),
                Data::OpenMap(known) => Data::OpenMap(members(known)),
                _ => return value.clone(),
            };
            Self::from(data).with(value.sources.iter().cloned())
        })
    }
}

#[derive(Clone, Copy)]
struct Doubt {
    may_be_text: bool,
    may_be_set: bool,
}

impl<'a> Evaluator<'a> {
    /// A value as the `type` of a variable or an output makes it.
    pub(super) fn typed(
        &mut self,
        scope: &Scope<'a>,
        value: &Value,
        constraint: &Expression,
    ) -> Value {
        value.then(|value| {
            let converted = self.step(|this| {
                let converted = this.convert(scope, value, constraint);
                converted.unwrap_or_else(|| Value::derived(std::slice::from_ref(value)))
            });
            converted.chosen_by(value)
        })
    }

    fn convert(
        &mut self,
        scope: &Scope<'a>,
        value: &Value,
        constraint: &Expression,
    ) -> Option<Value> {
        let Some((kind, [inner])) = constraint.as_call() else {
            return match constraint.names()[..] {
                ["any"] => Some(value.clone()),
                [primitive] => value.to_primitive(primitive),
                _ => None,
            };
        };
        let converted = match (kind, &value.data) {
            // Even a null set makes a set of the other result of a conditional.
            ("set", Data::Null) => return None,
            (_, Data::Null) => return Some(value.clone()),
            (_, Data::Unknown) if !inner.text().contains("optional") => return Some(value.clone()),
            ("object", Data::Map(_)) => return self.object_of_type(scope, value, inner),
            ("tuple", _) => {
                let items = value.items()?.into_iter().zip(inner.as_list()?);
                return Some(Value::list(
                    items.map(|(item, it)| self.typed(scope, &item, it)),
                ));
            }
            ("list" | "set", _) => {
                Value::list(value.items()?.iter().map(|it| self.typed(scope, it, inner)))
            }
            ("map", Data::Map(_)) => {
                let members = value.known_members().into_iter();
                Value::map(members.map(|(key, member)| (key, self.typed(scope, &member, inner))))
            }
            _ => return None,
        };
        let mut has_any = false;
        inner.walk(&mut |part| has_any |= part.names() == ["any"]);
        let converted = if has_any {
            converted.unified(&[])
        } else {
            converted
        };
        if kind == "set" {
            return converted.to_set();
        }
        Some(converted)
    }

    /// Drops the attributes that the type lacks, and fills in the optional ones.
    fn object_of_type(
        &mut self,
        scope: &Scope<'a>,
        value: &Value,
        attributes: &Expression,
    ) -> Option<Value> {
        let given = value.known_members();
        let mut members: Vec<(String, Value)> = Vec::new();
        for Attribute {
            name,
            value: constraint,
            ..
        } in &Block::of_expression(attributes)?.attributes
        {
            let (constraint, default) = match constraint.as_call() {
                Some(("optional", [inner, default @ ..])) => (inner, default.first()),
                _ => (constraint, None),
            };
            let member = given.get(name).cloned().unwrap_or(Data::Null.into());
            let member = self.or_default(scope, &member, default);
            members.push((name.clone(), self.typed(scope, &member, constraint)));
        }
        Some(Value::map(members))
    }

    /// The value, or the default where it is null.
    pub(super) fn or_default(
        &mut self,
        scope: &Scope<'a>,
        value: &Value,
        default: Option<&Expression>,
    ) -> Value {
        let Some(default) = default else {
            return value.clone();
        };
        let default = self.value(scope, default);
        value.then(|value| match value.data {
            Data::Null => default.clone().chosen_by(value),
            Data::Unknown => Value::one_of([value.clone(), default.clone()]),
            _ => value.clone(),
        })
    }
}
