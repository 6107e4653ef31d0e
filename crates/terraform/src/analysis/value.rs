//! A value as an apply would see it, with where it comes from.
//!
//! Whatever is known here is exactly what Terraform would give, unless Terraform would fail.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

/// What stands in a text for a stretch that is not known.
pub const HOLE: char = '\u{fffc}';

/// The bytes of one text.
pub const MAX_TEXT: usize = 64 * 1024;

const MAX_ALTERNATIVES: usize = 256;
const MAX_PARTS: usize = 200_000;
const MAX_HEIGHT: usize = 64;

/// It has no `Debug`, since it may be a secret.
#[derive(Clone, PartialEq)]
pub struct Value {
    pub data: Data,
    /// Its own. Its parts have theirs.
    pub sources: BTreeSet<Source>,
    /// How many values it is made of.
    pub parts: usize,
    height: usize,
}

#[derive(Clone, PartialEq)]
pub enum Data {
    Null,
    Bool(bool),
    Number(i64),
    /// It may have [`HOLE`]s.
    Text(Rc<str>),
    List(Collection, Rc<[Value]>),
    Map(Rc<BTreeMap<String, Value>>),
    /// A map that has these members, and may have others.
    OpenMap(Rc<BTreeMap<String, Value>>),
    /// None of its alternatives is one of several in turn.
    OneOf(Rc<[Value]>),
    /// An attribute or element that does not exist, which `try` passes over.
    Missing,
    Unknown,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Collection {
    /// A list or a tuple.
    Sequence,
    Set,
    /// A state does not say which of those an array is.
    Either,
    /// It has these items, and may have others among them.
    Open,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    /// What stood in the way of following it.
    Unfollowed(Rc<str>),
    /// A function that ekstoken lacks.
    Function(Rc<str>),
    /// A resource of this configuration, or an output of a module that was not read.
    Made(Rc<str>),
    /// What Terraform would make of the other sources, and ekstoken does not imitate.
    Computed(Rc<str>),
    /// The address of a variable or a data source, whose value a saved plan holds.
    Frozen(Rc<str>),
    /// The apply reads it again, as it does an ephemeral variable or a file.
    ReadAgain,
    /// The address of an `aws_eks_cluster_auth` that the apply reads.
    FreshToken(Rc<str>),
    /// The address of a data source that a plan leaves unread while its dependencies change.
    Deferred(Rc<str>),
    /// A module or an ephemeral resource for another kind of cluster.
    OtherCluster,
}

impl Source {
    /// What a message calls it.
    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Unfollowed(name)
            | Self::Function(name)
            | Self::Made(name)
            | Self::Computed(name)
            | Self::Frozen(name) => Some(name),
            Self::ReadAgain | Self::FreshToken(_) | Self::Deferred(_) | Self::OtherCluster => None,
        }
    }

    /// Whether it marks a value that the source settles, and that ekstoken could not work out. A
    /// variable is unknown in any case, even if its declaration was not read.
    pub fn is_obstacle(&self) -> bool {
        match self {
            Self::Unfollowed(name) => !name.starts_with("var."),
            source => matches!(source, Self::Function(_)),
        }
    }

    pub fn is_fresh(&self) -> bool {
        matches!(self, Self::ReadAgain | Self::FreshToken(_))
    }
}

impl From<Data> for Value {
    fn from(data: Data) -> Self {
        let mut value = Self {
            data,
            sources: BTreeSet::new(),
            parts: 1,
            height: 1,
        };
        let children = value.children();
        let parts = 1 + children.iter().map(|child| child.parts).sum::<usize>();
        let height = 1 + children
            .iter()
            .map(|child| child.height)
            .max()
            .unwrap_or_default();
        let is_long = matches!(&value.data, Data::Text(text) if text.len() > MAX_TEXT);
        if parts > MAX_PARTS || height > MAX_HEIGHT || is_long {
            return Self::too_large();
        }
        (value.parts, value.height) = (parts, height);
        value
    }
}

impl From<Source> for Value {
    fn from(source: Source) -> Self {
        Self::from(Data::Unknown).with([source])
    }
}

impl Value {
    pub fn text(text: &str) -> Self {
        Data::Text(text.into()).into()
    }

    /// Only a whole number that fits is known.
    pub fn number(digits: &str) -> Self {
        match digits.parse() {
            Ok(number) => Data::Number(number).into(),
            Err(_) => Source::Computed("arithmetic".into()).into(),
        }
    }

    pub fn list(items: impl IntoIterator<Item = Self>) -> Self {
        Data::List(Collection::Sequence, items.into_iter().collect()).into()
    }

    pub fn map(members: impl IntoIterator<Item = (String, Self)>) -> Self {
        Data::Map(Rc::new(members.into_iter().collect())).into()
    }

    pub fn unfollowed(obstacle: &str) -> Self {
        Source::Unfollowed(obstacle.into()).into()
    }

    pub fn too_large() -> Self {
        Self::unfollowed("a value past the limits on size")
    }

    fn too_many(inputs: &[Self]) -> Self {
        Self::unfollowed("a choice past the limit on alternatives").with_sources_of(inputs)
    }

    /// An unknown value that is made from `inputs`. It may be any known part of them.
    pub fn derived(inputs: &[Self]) -> Self {
        let value = Self::from(Data::Unknown).with_sources_of(inputs);
        if inputs.iter().all(|input| input.data == Data::Unknown) {
            return value;
        }
        value.with([Source::Computed(
            "an expression that was not worked out".into(),
        )])
    }

    pub fn one_of(values: impl IntoIterator<Item = Self>) -> Self {
        let values: Vec<Self> = values.into_iter().collect();
        let mut distinct: Vec<Self> = Vec::new();
        for alternative in values.iter().flat_map(Self::outcomes) {
            if distinct.len() > MAX_ALTERNATIVES {
                return Self::too_many(&values);
            }
            if !distinct.contains(alternative) {
                distinct.push(alternative.clone());
            }
        }
        match distinct.as_slice() {
            [] => Data::Missing.into(),
            [only] => only.clone(),
            _ => Data::OneOf(distinct.into()).into(),
        }
    }

    /// Does `work` for each way of choosing among the inputs' alternatives. It fails where an
    /// input is missing.
    pub fn combine(inputs: &[Self], mut work: impl FnMut(&[Self]) -> Self) -> Self {
        let counts = inputs.iter().map(|input| input.outcomes().len());
        let count = counts.fold(1, usize::saturating_mul);
        if count > MAX_ALTERNATIVES {
            return Self::too_many(inputs);
        }
        Self::one_of((0..count).map(|mut number| {
            let mut chosen: Vec<Self> = Vec::new();
            for outcomes in inputs.iter().map(Self::outcomes) {
                chosen.push(outcomes[number % outcomes.len()].clone());
                number /= outcomes.len();
            }
            match chosen.iter().find(|input| input.data == Data::Missing) {
                Some(missing) => missing.clone(),
                None => work(&chosen),
            }
        }))
    }

    pub fn then(&self, mut work: impl FnMut(&Self) -> Self) -> Self {
        Self::combine(std::slice::from_ref(self), |chosen| work(&chosen[0]))
    }

    pub fn with(mut self, sources: impl IntoIterator<Item = Source>) -> Self {
        if let Data::OneOf(alternatives) = &self.data {
            let sources: Vec<Source> = sources.into_iter().collect();
            return Self::one_of(
                alternatives
                    .iter()
                    .map(|it| it.clone().with(sources.clone())),
            );
        }
        self.sources.extend(sources);
        self
    }

    pub fn with_sources_of(self, inputs: &[Self]) -> Self {
        self.with(inputs.iter().flat_map(Self::all_sources))
    }

    /// This value, which `chooser` picked or held. What the plan froze of that one decides it.
    pub fn chosen_by(self, chooser: &Self) -> Self {
        let frozen = chooser
            .sources
            .iter()
            .filter(|it| matches!(it, Source::Frozen(_)));
        match &self.data {
            Data::OneOf(alternatives) => {
                Self::one_of(alternatives.iter().map(|it| it.clone().chosen_by(chooser)))
            }
            _ if self.is_vague() => self,
            _ => self.with(frozen.cloned()),
        }
    }

    /// Its alternatives, with any that fail.
    pub fn outcomes(&self) -> &[Self] {
        match &self.data {
            Data::OneOf(alternatives) => alternatives,
            _ => std::slice::from_ref(self),
        }
    }

    /// What it can be in a run that does not fail. There is at least one.
    pub fn alternatives(&self) -> Vec<Self> {
        let mut alternatives = self.outcomes().to_vec();
        alternatives.retain(|it| it.data != Data::Missing);
        if alternatives.is_empty() {
            return vec![Self::unfollowed(
                "an attribute or element that was not found",
            )];
        }
        alternatives
    }

    fn children(&self) -> Vec<&Self> {
        match &self.data {
            Data::List(_, items) | Data::OneOf(items) => items.iter().collect(),
            Data::Map(members) | Data::OpenMap(members) => members.values().collect(),
            _ => Vec::new(),
        }
    }

    /// Calls `visit` on this value and on all its parts.
    pub fn walk(&self, visit: &mut dyn FnMut(&Self)) {
        visit(self);
        self.children()
            .into_iter()
            .for_each(|child| child.walk(visit));
    }

    pub fn all_sources(&self) -> BTreeSet<Source> {
        let mut sources: BTreeSet<Source> = BTreeSet::new();
        self.walk(&mut |part| sources.extend(part.sources.iter().cloned()));
        sources
    }

    /// The first variable or data source that a plan freezes into it.
    pub fn origin(&self) -> Option<Rc<str>> {
        self.all_sources()
            .into_iter()
            .find_map(|source| match source {
                Source::Frozen(address) => Some(address),
                _ => None,
            })
    }

    /// Whether it is unknown only because the apply reads it again.
    pub fn is_read_again(&self) -> bool {
        self.is_vague() && !self.sources.is_empty() && self.sources.iter().all(Source::is_fresh)
    }

    /// Whether it is unknown, or a text with holes.
    pub fn is_vague(&self) -> bool {
        self.data == Data::Unknown || self.sketch().is_some_and(|text| text.contains(HOLE))
    }

    /// Its text, with any holes.
    pub fn sketch(&self) -> Option<&str> {
        match &self.data {
            Data::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_text(&self) -> Option<&str> {
        self.sketch().filter(|text| !text.contains(HOLE))
    }

    /// Whether it is always null or empty, which a provider takes for a setting that is left out.
    pub fn is_unset(&self) -> bool {
        let is_unset = |it: &Self| it.data == Data::Null || it.sketch() == Some("");
        self.alternatives().iter().all(is_unset)
    }

    /// The items of a list that is known to have no others.
    pub fn items(&self) -> Option<Vec<Self>> {
        match &self.data {
            Data::List(Collection::Open, _) => None,
            Data::List(..) => Some(self.known_items()),
            _ => None,
        }
    }

    pub fn known_items(&self) -> Vec<Self> {
        match &self.data {
            Data::List(_, items) => items
                .iter()
                .map(|item| item.clone().chosen_by(self))
                .collect(),
            _ => Vec::new(),
        }
    }

    pub fn known_members(&self) -> BTreeMap<String, Self> {
        match &self.data {
            Data::Map(members) | Data::OpenMap(members) => members
                .iter()
                .map(|(key, it)| (key.clone(), it.clone().chosen_by(self)))
                .collect(),
            _ => BTreeMap::new(),
        }
    }

    /// What a list or a map may hold beside its known items or members.
    pub fn unknown_rest(&self) -> Option<Self> {
        match &self.data {
            Data::Null | Data::Map(_) => None,
            Data::List(collection, _) if *collection != Collection::Open => None,
            _ => Some(Self::from(Data::Unknown).with(self.sources.iter().cloned())),
        }
    }

    /// An attribute or an element.
    pub fn get(&self, key: &str) -> Self {
        self.then(|value| {
            let missing = || Self::from(Data::Missing);
            let or_missing = |found: Option<&Self>| found.cloned().unwrap_or_else(missing);
            let found = match (&value.data, key.parse::<usize>()) {
                (Data::Unknown, _) => return value.clone(),
                // Terraform normalises Unicode in keys.
                _ if !key.is_ascii() => return value.any_part(),
                (Data::Map(members), _) => or_missing(members.get(key)),
                (Data::OpenMap(members), _) => {
                    or_missing(members.get(key).or(value.unknown_rest().as_ref()))
                }
                (Data::List(Collection::Sequence, items), Ok(index)) => {
                    or_missing(items.get(index))
                }
                (Data::List(Collection::Either, items), Ok(index)) => {
                    Self::one_of([or_missing(items.get(index)), missing()])
                }
                (Data::List(Collection::Set, _), _) => missing(),
                (Data::List(..), _) => return value.any_part(),
                _ => missing(),
            };
            found.chosen_by(value)
        })
    }

    /// What an index that is not known gives.
    pub fn any_part(&self) -> Self {
        let parts = self
            .known_items()
            .into_iter()
            .chain(self.known_members().into_values());
        let other = Self::from(Source::Computed("an index that is not known".into()));
        Self::one_of(parts.chain([other.with(self.sources.iter().cloned())]))
    }

    /// A known setting of a block, unless it is left out or empty.
    pub fn setting(&self, name: &str) -> Option<Self> {
        let (Data::Map(members) | Data::OpenMap(members)) = &self.data else {
            return None;
        };
        let value = members.get(name).filter(|value| !value.is_unset())?;
        Some(value.clone().chosen_by(self))
    }

    /// The blocks or objects that a setting can hold, with a null if it can hold none.
    pub fn blocks(&self, name: &str) -> Vec<Self> {
        let mut blocks: Vec<Self> = Vec::new();
        for setting in self
            .setting(name)
            .unwrap_or(Data::Null.into())
            .alternatives()
        {
            match setting.items() {
                Some(items) if items.is_empty() => blocks.push(Data::Null.into()),
                Some(items) => blocks.extend(items.iter().flat_map(Self::alternatives)),
                None => blocks.push(setting),
            }
        }
        blocks
    }
}
