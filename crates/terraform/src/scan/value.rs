//! A value as an apply would see it, with the part of the plan that it comes from.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::limits::MAX_TEXT;

/// The memory that even a small map takes.
pub(super) const MAP_BYTES: usize = 1024;

/// A value. It has no `Debug`, since it may be a secret.
#[derive(Clone)]
pub(super) struct Value {
    pub data: Data,
    /// The address of a variable or data source that the plan froze, and that decides this value.
    pub origin: Option<Rc<str>>,
}

#[derive(Clone)]
pub(super) enum Data {
    Null,
    /// A string, number or bool. A plan keeps `-var on=true` as a string, whatever its type.
    Text(String),
    List(Vec<Value>),
    Map(BTreeMap<String, Value>),
    Unknown(Gap),
}

/// Why a value is not known. Where several gaps meet, the last in this order wins.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Gap {
    /// The plan fixes the value, but it was not worked out. The text says what stood in the way.
    Fixed(String),
    /// The apply reads it again, as it does an ephemeral variable or a file.
    ReadAgain,
    /// The apply reads this `aws_eks_cluster_auth` again, through its AWS provider.
    FreshToken(AuthLookup),
    /// The text says what stood in the way.
    Unfollowed(String),
    /// An attribute or element that does not exist, which `try` passes over.
    Missing,
}

/// A `data` or `ephemeral` block of the type `aws_eks_cluster_auth`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct AuthLookup {
    pub module: String,
    /// The AWS provider, as that module calls it.
    pub provider: String,
}

impl Gap {
    /// What could not be followed. `None` when the plan does not freeze the value.
    pub fn obstacle(&self) -> Option<&str> {
        match self {
            Self::Fixed(obstacle) | Self::Unfollowed(obstacle) => Some(obstacle),
            Self::Missing => Some("an attribute or element that was not found"),
            Self::ReadAgain | Self::FreshToken(_) => None,
        }
    }
}

impl From<Data> for Value {
    fn from(data: Data) -> Self {
        Self { data, origin: None }
    }
}

impl From<Gap> for Value {
    fn from(gap: Gap) -> Self {
        Data::Unknown(gap).into()
    }
}

impl From<&serde_json::Value> for Value {
    fn from(json: &serde_json::Value) -> Self {
        use serde_json::Value as Json;
        match json {
            Json::Null => Data::Null.into(),
            Json::String(text) => Self::text(text),
            Json::Bool(_) | Json::Number(_) => Self::text(json),
            Json::Array(items) => Data::List(items.iter().map(Self::from).collect()).into(),
            Json::Object(members) => {
                let members = members.iter().map(|(key, json)| (key.clone(), json.into()));
                Data::Map(members.collect()).into()
            }
        }
    }
}

impl Value {
    pub fn text(text: impl ToString) -> Self {
        let text = text.to_string();
        if text.len() > MAX_TEXT {
            return Self::too_large();
        }
        Data::Text(text).into()
    }

    pub fn too_large() -> Self {
        Gap::Fixed("a value past the limits on size".to_owned()).into()
    }

    pub fn unfollowed(obstacle: impl Into<String>) -> Self {
        Gap::Unfollowed(obstacle.into()).into()
    }

    /// This value, with `origin` if it has none of its own.
    pub fn or_from(mut self, origin: Option<&Rc<str>>) -> Self {
        if self.origin.is_none() {
            self.origin = origin.cloned();
        }
        self
    }

    pub fn as_text(&self) -> Option<&str> {
        match &self.data {
            Data::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_bool(&self) -> Option<bool> {
        match self.as_text()? {
            "true" | "1" => Some(true),
            "false" | "0" => Some(false),
            _ => None,
        }
    }

    pub fn gap(&self) -> Option<&Gap> {
        match &self.data {
            Data::Unknown(gap) => Some(gap),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.data, Data::Null)
    }

    /// Whether a provider would take it for a setting that is left out.
    pub fn is_unset(&self) -> bool {
        self.is_null() || self.as_text() == Some("")
    }

    /// An attribute or an element. One that follows an unknown element is unknown too, since that
    /// may stand for any number of elements.
    pub fn get(&self, key: &str) -> Self {
        let found = match (&self.data, key.parse::<usize>()) {
            (Data::Unknown(_), _) => Some(self),
            (Data::Map(members), _) => members.get(key),
            (Data::List(items), Ok(index)) => {
                let mut earlier = items.iter().take(index);
                match earlier.find(|item| item.gap().is_some()) {
                    Some(_) => return Self::unfollowed("a list that is partly unknown"),
                    None => items.get(index),
                }
            }
            _ => None,
        };
        let value = found.cloned().unwrap_or_else(|| Gap::Missing.into());
        value.or_from(self.origin.as_ref())
    }

    /// A setting of a block, unless it is left out or empty.
    pub fn setting(&self, name: &str) -> Option<Self> {
        if let Data::Map(members) = &self.data
            && members.get(name).is_none_or(Self::is_unset)
        {
            return None;
        }
        Some(self.get(name))
    }

    /// The blocks or the object that a setting holds.
    pub fn blocks(&self, name: &str) -> Vec<Self> {
        self.setting(name).map_or(Vec::new(), |it| it.items())
    }

    /// The elements of a list. As in a splat, null has none and any other value is its own.
    pub fn items(&self) -> Vec<Self> {
        match &self.data {
            Data::Null => Vec::new(),
            Data::List(_) => self.entries().into_iter().map(|(_, item)| item).collect(),
            _ => vec![self.clone()],
        }
    }

    /// The keys and elements of a list or a map.
    pub fn entries(&self) -> Vec<(String, Self)> {
        let entry = |key: String, value: &Self| (key, value.clone().or_from(self.origin.as_ref()));
        match &self.data {
            Data::List(items) => (items.iter().enumerate())
                .map(|(index, item)| entry(index.to_string(), item))
                .collect(),
            Data::Map(members) => (members.iter())
                .map(|(key, member)| entry(key.clone(), member))
                .collect(),
            _ => Vec::new(),
        }
    }

    /// Calls `visit` on this value and on all that it contains.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        match &self.data {
            Data::List(items) => items.iter().for_each(|item| item.walk(visit)),
            Data::Map(members) => members.values().for_each(|member| member.walk(visit)),
            _ => {}
        }
    }

    /// About how many bytes of memory it takes.
    pub fn size(&self) -> usize {
        let mut size: usize = 0;
        self.walk(&mut |value| {
            size += size_of::<Self>();
            match &value.data {
                Data::Text(text) => size += text.len(),
                Data::Map(members) => {
                    size += MAP_BYTES + members.keys().map(String::len).sum::<usize>()
                }
                _ => {}
            }
        });
        size
    }

    /// The result of an operation that needs all of its `inputs`. It is `result`, unless some part
    /// of an input is unknown.
    pub fn derived(inputs: &[Self], result: impl FnOnce() -> Self) -> Self {
        let mut gap: Option<&Gap> = None;
        let mut origin: Option<&Rc<str>> = None;
        let mut frozen_part: Option<&Rc<str>> = None;
        for input in inputs {
            input.walk(&mut |value| {
                gap = gap.max(value.gap());
                origin = origin.or(value.origin.as_ref());
                if value.gap() != Some(&Gap::ReadAgain) {
                    frozen_part = frozen_part.or(value.origin.as_ref());
                }
            });
        }
        if gap == Some(&Gap::ReadAgain)
            && let Some(part) = frozen_part
        {
            return Self::unfollowed(format!("a value that the apply makes partly from {part}"))
                .or_from(origin);
        }
        match gap {
            Some(gap) => Self::from(gap.clone()).or_from(origin),
            None => result().or_from(origin),
        }
    }
}
