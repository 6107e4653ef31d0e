//! The values of HCL's expressions and blocks.

use std::collections::BTreeMap;

use super::evaluator::{Evaluator, Scope};
use super::functions::{self, concatenated, joined_lists, merge, operate};
use super::value::{Collection, Data, HOLE, Source, Value};
use crate::hcl::{Block, Expression, Form, Node, Operator, Repetition, Step};

/// The operators that bind alike, the tightest first.
const PRECEDENCE: [&[Operator]; 5] = [
    &[Operator::Arithmetic],
    &[
        Operator::Less,
        Operator::LessOrEqual,
        Operator::Greater,
        Operator::GreaterOrEqual,
    ],
    &[Operator::Equal, Operator::NotEqual],
    &[Operator::And],
    &[Operator::Or],
];

impl<'a> Evaluator<'a> {
    /// A list of the maps that a block makes: one, or one for each element of its `for_each`. The
    /// blocks in it are such lists in turn.
    pub fn instances(&mut self, scope: &Scope<'a>, block: &Block) -> Value {
        let (for_each, iterator) = match (&block.form, block.get("for_each")) {
            (Form::Dynamic { for_each, iterator }, _) => (for_each, iterator.as_str()),
            (Form::Computed(value), _) => return Value::list([self.value(scope, value)]),
            (_, Some(for_each)) => (for_each, "each"),
            (_, None) => return Value::list([self.body(scope, block)]),
        };
        self.value(scope, for_each).then(|collection| {
            let mut instance = |(key, value): (Value, Value)| {
                let element = Value::map([("key".to_owned(), key), ("value".to_owned(), value)]);
                self.body(&scope.with(iterator, element), block)
            };
            if let Some(entries) = entries(collection) {
                return Value::list(entries.into_iter().map(instance));
            }
            // One instance, whose element is not known, stands for any number of them.
            let element = Value::derived(std::slice::from_ref(collection));
            Value::one_of([
                Value::list([]),
                Value::list([instance((element.clone(), element))]),
            ])
        })
    }

    fn body(&mut self, scope: &Scope<'a>, block: &Block) -> Value {
        self.step(|this| {
            let mut nested: BTreeMap<&str, Vec<Value>> = BTreeMap::new();
            for inner in &block.blocks {
                nested
                    .entry(&inner.name)
                    .or_default()
                    .push(this.instances(scope, inner));
            }
            let blocks = nested
                .into_iter()
                .map(|(name, lists)| (name.to_owned(), Value::combine(&lists, joined_lists)));
            let attributes = block
                .attributes
                .iter()
                .map(|it| (it.name.clone(), this.value(scope, &it.value)));
            Value::map(blocks.chain(attributes))
        })
    }

    fn values(&mut self, scope: &Scope<'a>, expressions: &[Expression]) -> Vec<Value> {
        let values: Vec<Value> = expressions.iter().map(|it| self.value(scope, it)).collect();
        self.steps += values.iter().map(|value| value.parts).sum::<usize>();
        values
    }

    pub fn value(&mut self, scope: &Scope<'a>, expression: &Expression) -> Value {
        self.step(|this| match expression.node() {
            Node::Null => Data::Null.into(),
            Node::Bool(value) => Data::Bool(*value).into(),
            Node::Number(Some(value)) => Data::Number(*value).into(),
            Node::Number(None) => Source::Computed("arithmetic".into()).into(),
            Node::Text(text) => Value::text(text),
            Node::Template { parts, is_stripped } => this.template(scope, parts, *is_stripped),
            Node::List(items) => Value::list(items.iter().map(|item| this.value(scope, item))),
            Node::Object(items) => this.object(scope, items),
            Node::Name(name) => this.resolve(scope, &[name], 1).0,
            Node::Traversal(start, steps) => this.traversal(scope, expression, start, steps),
            Node::Call {
                function,
                arguments,
                is_expanded,
            } => this.call(scope, function, arguments, *is_expanded),
            Node::Parenthesis(inner) => this.value(scope, inner),
            Node::Not(operand) => this.value(scope, operand).then(functions::not),
            Node::Negative(operand) => functions::arithmetic(&[this.value(scope, operand)]),
            Node::Operation(operands, operators) => {
                operation(this.values(scope, operands), operators)
            }
            Node::Conditional(parts) => this.conditional(scope, parts),
            Node::For(repetition) => this.repetition(scope, repetition),
        })
    }

    fn template(&mut self, scope: &Scope<'a>, parts: &[Expression], is_stripped: bool) -> Value {
        let mut values = self.values(scope, parts);
        for (part, value) in parts.iter().zip(&mut values) {
            if let Node::For(_) = part.node() {
                *value = functions::call("join", &[Value::text(""), value.clone()]);
            }
        }
        if is_stripped {
            let doubt = Source::Computed("a template that strips white space".into());
            values.push(Value::text(&HOLE.to_string()).with([doubt]));
        }
        concatenated(&values)
    }

    fn object(&mut self, scope: &Scope<'a>, items: &[(Expression, Expression)]) -> Value {
        let members: Vec<Value> = items
            .iter()
            .map(|(key, value)| self.member(scope, key, value))
            .collect();
        Value::combine(&members, merge)
    }

    /// A map with one member.
    fn member(&mut self, scope: &Scope<'a>, key: &Expression, value: &Expression) -> Value {
        let value = self.value(scope, value);
        self.value(scope, key)
            .to_text()
            .then(|key| match key.as_text() {
                Some(name) => Value::map([(name.to_owned(), value.clone().chosen_by(key))]),
                None => Value::derived(&[key.clone(), value.clone()]),
            })
    }

    fn traversal(
        &mut self,
        scope: &Scope<'a>,
        whole: &Expression,
        start: &Expression,
        steps: &[Step],
    ) -> Value {
        let names = whole.names();
        if names.is_empty() {
            let value = self.value(scope, start);
            return self.descend(scope, value, steps);
        }
        let plain = 1 + steps.iter().map_while(Step::name).count();
        let (value, used) = self.resolve(scope, &names, plain);
        self.descend(scope, value, &steps[used - 1..])
    }

    fn descend(&mut self, scope: &Scope<'a>, mut value: Value, mut steps: &[Step]) -> Value {
        while let Some((step, rest)) = steps.split_first() {
            steps = rest;
            value = match step {
                Step::Attribute(name) => value.get(name),
                Step::Index(key) => functions::index(&value, &self.value(scope, key)),
                Step::AttributeSplat | Step::FullSplat => {
                    let is_taken_in = |it: &&Step| {
                        matches!(step, Step::FullSplat) || matches!(it, Step::Attribute(_))
                    };
                    let (each, after) = rest.split_at(rest.iter().take_while(is_taken_in).count());
                    steps = after;
                    value.then(|list| self.splat(scope, list, each))
                }
            };
        }
        value
    }

    fn splat(&mut self, scope: &Scope<'a>, list: &Value, steps: &[Step]) -> Value {
        let items = match (&list.data, list.items()) {
            (_, Some(items)) => items,
            (Data::Null, _) => Vec::new(),
            (Data::Unknown | Data::List(..), _) => {
                return Value::derived(std::slice::from_ref(list));
            }
            _ => vec![list.clone()],
        };
        Value::list(
            items
                .into_iter()
                .map(|item| self.step(|this| this.descend(scope, item, steps))),
        )
    }

    fn conditional(&mut self, scope: &Scope<'a>, parts: &[Expression; 3]) -> Value {
        let values = self.values(scope, parts);
        let result = |chosen: usize, other: usize| {
            // A literal null has no type to share.
            if parts[other].is_null() {
                return values[chosen].clone();
            }
            values[chosen].unified(&values[other..=other])
        };
        values[0].then(|condition| match condition.as_bool() {
            Some(true) => result(1, 2).chosen_by(condition),
            Some(false) => result(2, 1).chosen_by(condition),
            None => Value::one_of([result(1, 2), result(2, 1)]),
        })
    }

    fn call(
        &mut self,
        scope: &Scope<'a>,
        function: &str,
        arguments: &[Expression],
        is_expanded: bool,
    ) -> Value {
        let mut values = self.values(scope, arguments);
        if is_expanded {
            let Some(items) = values.last().and_then(Value::items) else {
                return Value::derived(&values).with([Source::Computed("`...`".into())]);
            };
            values.pop();
            values.extend(items);
        }
        // Failures are worked out only in references, so anything else may have failed.
        let may_fail = |index: usize| {
            let is_sure = |it: &Value| !matches!(it.data, Data::Missing | Data::Unknown);
            is_expanded
                || !is_reference(&arguments[index])
                || !values[index].outcomes().iter().all(is_sure)
        };
        match (function, values.as_slice()) {
            ("try", _) => {
                let tried = (0..values.len()).position(|index| !may_fail(index));
                let tried = &values[..tried.map_or(values.len(), |last| last + 1)];
                let outcomes = tried.iter().flat_map(Value::outcomes);
                let result = Value::one_of(outcomes.filter(|it| it.data != Data::Missing).cloned());
                tried
                    .iter()
                    .filter(|it| it.data == Data::Missing)
                    .fold(result, Value::chosen_by)
            }
            ("can", [value]) if value.data == Data::Missing || !may_fail(0) => {
                Value::from(Data::Bool(value.data != Data::Missing)).chosen_by(value)
            }
            ("can", _) => Value::derived(&values),
            _ => functions::call(function, &values),
        }
    }

    fn repetition(&mut self, scope: &Scope<'a>, repetition: &Repetition) -> Value {
        self.value(scope, &repetition.collection)
            .then(|collection| {
                let mut piece = |entry: (Value, Value)| self.piece(scope, repetition, entry);
                let Some(entries) = entries(collection).filter(|_| !repetition.is_grouped) else {
                    let element = Value::derived(std::slice::from_ref(collection));
                    return Value::derived(&[piece((element.clone(), element))])
                        .with(collection.all_sources());
                };
                let pieces: Vec<Value> = entries.into_iter().map(piece).collect();
                let whole = match repetition.key {
                    Some(_) => Value::combine(&pieces, merge),
                    None => Value::combine(&pieces, joined_lists),
                };
                whole.chosen_by(collection)
            })
    }

    /// The list or the map that one element adds to the result of a `for`.
    fn piece(
        &mut self,
        scope: &Scope<'a>,
        repetition: &Repetition,
        (key, value): (Value, Value),
    ) -> Value {
        let mut scope = scope.with(&repetition.value_name, value);
        if let Some(name) = &repetition.key_name {
            scope = scope.with(name, key);
        }
        let (kept, dropped) = match &repetition.key {
            Some(key) => (self.member(&scope, key, &repetition.value), Value::map([])),
            None => (
                Value::list([self.value(&scope, &repetition.value)]),
                Value::list([]),
            ),
        };
        let Some(filter) = &repetition.filter else {
            return kept;
        };
        let filter = self.value(&scope, filter);
        match filter.as_bool() {
            Some(true) => kept.chosen_by(&filter),
            Some(false) => dropped,
            None => Value::one_of([kept, dropped]),
        }
    }
}

/// The keys and elements of a collection that is known to have no others.
fn entries(collection: &Value) -> Option<Vec<(Value, Value)>> {
    let kind = match &collection.data {
        Data::List(kind, _) => *kind,
        Data::Map(members) if members.keys().all(|key| key.is_ascii()) => {
            let members = collection.known_members().into_iter();
            return Some(
                members
                    .map(|(key, it)| (Value::text(&key).chosen_by(collection), it))
                    .collect(),
            );
        }
        _ => return None,
    };
    let entry = |(index, item): (i64, Value)| match kind {
        Collection::Set => (item.clone(), item),
        Collection::Either => (
            Value::one_of([Data::Number(index).into(), item.clone()]),
            item,
        ),
        _ => (Data::Number(index).into(), item),
    };
    Some((0..).zip(collection.items()?).map(entry).collect())
}

fn operation(mut operands: Vec<Value>, operators: &[Operator]) -> Value {
    let mut operators = operators.to_vec();
    for level in PRECEDENCE {
        let mut results: Vec<Value> = vec![operands[0].clone()];
        for (operator, right) in operators.iter().zip(&operands[1..]) {
            match results.last_mut() {
                Some(left) if level.contains(operator) => *left = operate(*operator, left, right),
                _ => results.push(right.clone()),
            }
        }
        operators.retain(|operator| !level.contains(operator));
        operands = results;
    }
    operands.remove(0)
}

/// Whether an expression is a literal or a reference, which fails only where something is missing.
fn is_reference(expression: &Expression) -> bool {
    match expression.node() {
        Node::Null | Node::Bool(_) | Node::Number(_) | Node::Text(_) | Node::Name(_) => true,
        Node::List(items) => items.iter().all(|item| item.as_literal().is_some()),
        Node::Object(items) => items.is_empty(),
        Node::Parenthesis(inner) => is_reference(inner),
        Node::Traversal(start, steps) => {
            let is_plain = |step: &Step| match step {
                Step::Attribute(_) => true,
                Step::Index(key) => is_reference(key),
                Step::AttributeSplat | Step::FullSplat => false,
            };
            is_reference(start) && steps.iter().all(is_plain)
        }
        _ => false,
    }
}
