//! The values of HCL's expressions and blocks.

use std::collections::BTreeMap;

use hcl_edit::Decorated;
use hcl_edit::expr::{
    BinaryOp, BinaryOperator, Conditional, Expression, ForExpr, FuncCall, Object, ObjectKey,
    TraversalOperator, UnaryOperator,
};
use hcl_edit::template::{Directive, Element, Template};

use super::evaluator::{Evaluator, Scope};
use super::functions;
use super::names::Meaning;
use crate::scan::value::{Data, Gap, Value};
use crate::source::{Form, Section};

type Operators = [Decorated<TraversalOperator>];

impl<'a> Evaluator<'a> {
    /// A block's settings as a map, once for each element of its `for_each` if it has one. Its
    /// nested blocks are lists of such maps.
    pub fn instances(&mut self, scope: &Scope<'a>, block: &Section<'a>) -> Vec<Value> {
        let (for_each, iterator) = match block.form {
            Form::Dynamic => (block.source.as_ref(), iterator_name(block)),
            _ => (block.get("for_each"), "each"),
        };
        let Some(for_each) = for_each else {
            return vec![self.body(scope, block)];
        };
        let collection = self.value(scope, for_each.value);
        // When the collection is unknown, the block is taken to be there.
        if collection.gap().is_some() {
            return vec![self.body(&scope.with(iterator, collection), block)];
        }
        let mut instances: Vec<Value> = Vec::new();
        for (key, value) in collection.entries() {
            // A provider can repeat only over a map, or a set whose keys are its values.
            let key = match collection.data {
                Data::List(_) if block.form != Form::Dynamic => value.clone(),
                _ => Value::text(key),
            };
            let element = BTreeMap::from([("key".to_owned(), key), ("value".to_owned(), value)]);
            let scope = scope.with(iterator, Data::Map(element).into());
            instances.push(self.body(&scope, block));
        }
        instances
    }

    fn body(&mut self, scope: &Scope<'a>, block: &Section<'a>) -> Value {
        self.step(|this| {
            let mut nested: BTreeMap<&str, Vec<Value>> = BTreeMap::new();
            for inner in &block.blocks {
                let instances = this.instances(scope, inner);
                nested.entry(inner.name).or_default().extend(instances);
            }
            let mut members: BTreeMap<String, Value> = BTreeMap::new();
            for (name, instances) in nested {
                members.insert(name.to_owned(), Data::List(instances).into());
            }
            for setting in &block.settings {
                members.insert(setting.name.to_owned(), this.value(scope, setting.value));
            }
            Data::Map(members).into()
        })
    }

    pub(super) fn value(&mut self, scope: &Scope<'a>, expression: &'a Expression) -> Value {
        self.step(|this| match expression {
            Expression::Null(_) => Data::Null.into(),
            Expression::Bool(value) => Value::text(value.value()),
            Expression::Number(value) => Value::text(value.value()),
            Expression::String(value) => Value::text(value.value()),
            Expression::Array(items) => {
                Data::List(items.iter().map(|item| this.value(scope, item)).collect()).into()
            }
            Expression::Object(object) => this.object(scope, object),
            Expression::StringTemplate(template) => this.template(scope, template),
            Expression::HeredocTemplate(heredoc) => this.template(scope, &heredoc.template),
            Expression::Parenthesis(inner) => this.value(scope, inner.inner()),
            Expression::Variable(_) => this.traversal(scope, expression, &[]),
            Expression::Traversal(it) => this.traversal(scope, &it.expr, &it.operators),
            Expression::Conditional(conditional) => this.conditional(scope, conditional),
            Expression::FuncCall(call) => this.call(scope, call),
            Expression::UnaryOp(operation) => {
                let operand = this.value(scope, &operation.expr);
                let result = match (operation.operator.value(), operand.as_bool()) {
                    (UnaryOperator::Not, Some(operand)) => Value::text(!operand),
                    _ => Gap::Fixed("arithmetic".to_owned()).into(),
                };
                Value::derived(&[operand], || result)
            }
            Expression::BinaryOp(operation) => this.binary(scope, operation),
            Expression::ForExpr(repeat) => this.for_expression(scope, repeat),
        })
    }

    fn object(&mut self, scope: &Scope<'a>, object: &'a Object) -> Value {
        let mut members: BTreeMap<String, Value> = BTreeMap::new();
        for (key, value) in object.iter() {
            let key = match key {
                ObjectKey::Ident(name) => Value::text(name.as_str()),
                ObjectKey::Expression(key) => self.value(scope, key),
            };
            let Some(key) = key.as_text() else {
                return Value::unfollowed("a computed key");
            };
            members.insert(key.to_owned(), self.value(scope, value.expr()));
        }
        Data::Map(members).into()
    }

    fn template(&mut self, scope: &Scope<'a>, template: &'a Template) -> Value {
        let mut parts: Vec<Value> = Vec::new();
        for element in template.iter() {
            parts.push(match element {
                Element::Literal(text) => Value::text(text.value()),
                Element::Interpolation(inner) => self.value(scope, &inner.expr),
                Element::Directive(directive) => self.directive(scope, directive),
            });
        }
        // An interpolation on its own keeps its type.
        if parts.len() == 1 {
            return parts.remove(0);
        }
        let joined = Value::derived(&parts, || functions::join("", &parts));
        // An argument such as "--region=${x}" is a known flag, and a value that may be unknown.
        if joined.gap().is_some()
            && let Some((flag, _)) = parts[0].as_text().and_then(|text| text.split_once('='))
            && flag.starts_with("--")
        {
            return Data::List(vec![Value::text(flag), joined]).into();
        }
        joined
    }

    fn directive(&mut self, scope: &Scope<'a>, directive: &'a Directive) -> Value {
        let Directive::If(choice) = directive else {
            return Value::unfollowed("a template's for directive");
        };
        let condition = self.value(scope, &choice.if_expr.cond_expr);
        let text = match (condition.as_bool(), &choice.else_expr) {
            (Some(true), _) => self.template(scope, &choice.if_expr.template),
            (Some(false), Some(otherwise)) => self.template(scope, &otherwise.template),
            (Some(false), None) => Value::text(""),
            (None, _) => Value::unfollowed("a template's condition"),
        };
        text.or_from(condition.origin.as_ref())
    }

    fn traversal(
        &mut self,
        scope: &Scope<'a>,
        start: &'a Expression,
        operators: &'a Operators,
    ) -> Value {
        let Expression::Variable(root) = start else {
            let value = self.value(scope, start);
            return self.descend(scope, value, operators);
        };
        let mut names: Vec<&str> = vec![root.as_str()];
        for operator in operators {
            match operator.value() {
                TraversalOperator::GetAttr(name) => names.push(name.as_str()),
                TraversalOperator::Index(Expression::String(name)) => names.push(name.as_str()),
                _ => break,
            }
        }
        let (meaning, used) = self.resolve(scope, &names);
        let value = match meaning {
            Meaning::Value(value) => self.step(|_| value),
            Meaning::Expression(scope, expression) => self.value(&scope, expression),
            Meaning::Default(origin, default) => self.value(scope, default).or_from(Some(&origin)),
        };
        self.descend(scope, value, &operators[used - 1..])
    }

    fn descend(&mut self, scope: &Scope<'a>, mut value: Value, operators: &'a Operators) -> Value {
        for (position, operator) in operators.iter().enumerate() {
            value = match operator.value() {
                TraversalOperator::GetAttr(name) => value.get(name.as_str()),
                TraversalOperator::LegacyIndex(index) => value.get(&index.value().to_string()),
                TraversalOperator::Index(key) => {
                    let key = self.value(scope, key);
                    match key.as_text() {
                        Some(text) => value.get(text).or_from(key.origin.as_ref()),
                        None => either(&key, &[value]),
                    }
                }
                _ if value.gap().is_some() => return value,
                TraversalOperator::FullSplat(_) => {
                    return self.splat(scope, &value, &operators[position + 1..]);
                }
                // The older splat takes in only the attribute names that follow it.
                TraversalOperator::AttrSplat(_) => {
                    let rest = &operators[position + 1..];
                    let is_index = |it: &Decorated<_>| matches!(**it, TraversalOperator::Index(_));
                    let count = rest.iter().position(is_index).unwrap_or(rest.len());
                    let list = self.splat(scope, &value, &rest[..count]);
                    return self.step(|this| this.descend(scope, list, &rest[count..]));
                }
            };
        }
        value
    }

    fn splat(&mut self, scope: &Scope<'a>, list: &Value, operators: &'a Operators) -> Value {
        let mut items: Vec<Value> = Vec::new();
        for item in list.items() {
            items.push(self.step(|this| this.descend(scope, item, operators)));
        }
        Data::List(items).into()
    }

    fn conditional(&mut self, scope: &Scope<'a>, conditional: &'a Conditional) -> Value {
        let condition = self.value(scope, &conditional.cond_expr);
        let chosen = match condition.as_bool() {
            Some(true) => &conditional.true_expr,
            Some(false) => &conditional.false_expr,
            None => {
                let if_true = self.value(scope, &conditional.true_expr);
                let if_false = self.value(scope, &conditional.false_expr);
                return either(&condition, &[if_true, if_false]);
            }
        };
        self.value(scope, chosen).or_from(condition.origin.as_ref())
    }

    fn binary(&mut self, scope: &Scope<'a>, operation: &'a BinaryOp) -> Value {
        let left = self.value(scope, &operation.lhs_expr);
        let right = self.value(scope, &operation.rhs_expr);
        let operator = *operation.operator.value();
        let deciding = match operator {
            BinaryOperator::And => Some(false),
            BinaryOperator::Or => Some(true),
            _ => None,
        };
        for operand in [&left, &right] {
            if deciding.is_some() && operand.as_bool() == deciding {
                return operand.clone();
            }
        }
        let operands = [left, right];
        Value::derived(&operands, || {
            functions::operate(operator, &operands[0], &operands[1])
        })
    }

    fn call(&mut self, scope: &Scope<'a>, call: &'a FuncCall) -> Value {
        let mut arguments: Vec<Value> = call.args.iter().map(|it| self.value(scope, it)).collect();
        if call.args.expand_final()
            && let Some(last) = arguments.pop()
        {
            arguments.extend(last.items());
        }
        let name = call.name.name.as_str();
        if call.name.is_namespaced() {
            return Value::unfollowed(format!("the provider function {name}"));
        }
        functions::call(name, &arguments)
    }

    fn for_expression(&mut self, scope: &Scope<'a>, repeat: &'a ForExpr) -> Value {
        let collection = self.value(scope, &repeat.intro.collection_expr);
        if collection.gap().is_some() {
            return either(&collection, &[]);
        }
        let mut items: Vec<Value> = Vec::new();
        let mut members: BTreeMap<String, Value> = BTreeMap::new();
        for (key, element) in collection.entries() {
            let mut scope = scope.with(repeat.intro.value_var.as_str(), element);
            if let Some(name) = &repeat.intro.key_var {
                scope = scope.with(name.as_str(), Value::text(key));
            }
            if let Some(filter) = &repeat.cond {
                match self.value(&scope, &filter.expr).as_bool() {
                    Some(true) => {}
                    Some(false) => continue,
                    None => return Value::unfollowed("the condition of a for expression"),
                }
            }
            let value = self.value(&scope, &repeat.value_expr);
            let Some(key) = &repeat.key_expr else {
                items.push(value);
                continue;
            };
            match self.value(&scope, key).as_text() {
                Some(key) if !repeat.grouping => members.insert(key.to_owned(), value),
                _ => return Value::unfollowed("the keys of a for expression"),
            };
        }
        match repeat.key_expr {
            Some(_) => Data::Map(members).into(),
            None => Data::List(items).into(),
        }
    }
}

/// One of `choices`, picked by an unknown `selector`. That is left to the apply only if the apply
/// reads the selector again, and no choice is frozen or unfollowed.
fn either(selector: &Value, choices: &[Value]) -> Value {
    let gap = selector.gap().unwrap_or(&Gap::Missing);
    if let Some(obstacle) = gap.obstacle() {
        return Value::unfollowed(obstacle);
    }
    let combined = Value::derived(choices, || Gap::ReadAgain.into());
    match &combined.origin {
        Some(origin) => Value::unfollowed(format!("a choice at apply that may take {origin}")),
        None => combined,
    }
}

/// The name under which a dynamic block's content sees the current element.
fn iterator_name<'a>(dynamic: &Section<'a>) -> &'a str {
    if let Some(block) = dynamic.block
        && let Some(iterator) = block.body.get_attribute("iterator")
        && let Some(name) = iterator.value.as_variable()
    {
        return name.as_str();
    }
    dynamic.name
}
