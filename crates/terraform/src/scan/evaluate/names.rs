//! The values of variables, locals, data sources, module outputs and the like.

use std::collections::BTreeMap;
use std::rc::Rc;

use hcl_edit::expr::Expression;

use super::evaluator::{Evaluator, Scope};
use crate::scan::facts::{CLUSTER_AUTH, module_prefix, parent_and_call};
use crate::scan::value::{AuthLookup, Data, Gap, Value};
use crate::source::{Lookup, LookupMode, Reference};

/// What a name stands for.
pub(super) enum Meaning<'a> {
    Value(Value),
    /// Another expression, which is still to be evaluated.
    Expression(Scope<'a>, &'a Expression),
    /// The address of a root module's variable, and its default.
    Default(Rc<str>, &'a Expression),
}

impl<'a> Evaluator<'a> {
    /// The meaning of the start of a reference, and how many of its `names` that took.
    pub(super) fn resolve(&mut self, scope: &Scope<'a>, names: &[&str]) -> (Meaning<'a>, usize) {
        if let Some(value) = scope.binding(names[0]) {
            return (Meaning::Value(value.clone()), 1);
        }
        let (meaning, used) = match *names {
            ["var", name, ..] => (self.variable(scope, name), 2),
            ["local", name, ..] => (local(scope, name), 2),
            ["module", call, name, ..] => (self.output(scope, call, name), 3),
            ["data", type_name, name, ..] => (self.data_source(scope, type_name, name), 3),
            ["ephemeral", type_name, name, ..] => {
                let value = self.read_again(scope, LookupMode::Ephemeral, type_name, name);
                (value.map(Meaning::Value), 3)
            }
            // Terraform says false while it applies a destroy.
            ["terraform" | "tofu", "applying", ..] => {
                let is_applying = self.facts.is_opentofu || !self.facts.is_destroy;
                (Some(Meaning::Value(Value::text(is_applying))), 2)
            }
            ["path", _, ..] => (Some(Meaning::Value(Gap::ReadAgain.into())), 2),
            _ => (None, names.len().min(2)),
        };
        let unfollowed = || Meaning::Value(Value::unfollowed(names[..used].join(".")));
        (meaning.unwrap_or_else(unfollowed), used)
    }

    fn variable(&mut self, scope: &Scope<'a>, name: &str) -> Option<Meaning<'a>> {
        let variable = scope.module.variables.get(name)?;
        let default = variable.default.as_ref().map(|default| default.value);
        if let Some((parent, call)) = parent_and_call(scope.key) {
            let parent = self.scope(parent)?;
            let call = parent.module.calls.iter().find(|it| it.name == call)?;
            let mut inputs = call.block.settings.iter();
            return Some(match inputs.find(|input| input.name == name) {
                Some(input) => Meaning::Expression(parent.clone(), input.value),
                None => Meaning::Expression(scope.without_bindings(), default?),
            });
        }
        if variable.is_ephemeral {
            return Some(Meaning::Value(Gap::ReadAgain.into()));
        }
        let origin: Rc<str> = format!("var.{name}").into();
        let value = match self.facts.variables.get(name) {
            Some(value) => value.clone(),
            None if self.facts.lacks_values => Value::too_large(),
            None => return Some(Meaning::Default(origin, default?)),
        };
        Some(Meaning::Value(value.or_from(Some(&origin))))
    }

    fn output(&mut self, scope: &Scope<'a>, call: &str, name: &str) -> Option<Meaning<'a>> {
        let block = &scope.module.calls.iter().find(|it| it.name == call)?.block;
        if block.get("count").is_some() || block.get("for_each").is_some() {
            return None;
        }
        let key = format!("{}.{call}", scope.key);
        let child = self.scope(key.trim_start_matches('.'))?;
        let value = child.module.outputs.get(name)?.get("value")?.value;
        Some(Meaning::Expression(child, value))
    }

    /// The value of a block that the apply reads. One with no instances is an empty list, so that
    /// `try` and `one` fall back as they would.
    fn read_again(
        &mut self,
        scope: &Scope<'a>,
        mode: LookupMode,
        type_name: &str,
        name: &str,
    ) -> Option<Value> {
        let lookup = scope.lookup(mode, type_name, name)?;
        let block = &lookup.block;
        if let Some(repeat) = block.get("count").or(block.get("for_each")) {
            let repeat = self.value(&scope.without_bindings(), repeat.value);
            let is_empty = match &repeat.data {
                Data::Text(count) => count == "0",
                Data::Unknown(gap) if gap.obstacle().is_some() => return None,
                Data::Unknown(_) => false,
                _ => repeat.entries().is_empty(),
            };
            if is_empty {
                return Some(Data::List(Vec::new()).into());
            }
        }
        if type_name == CLUSTER_AUTH {
            return Some(Gap::FreshToken(auth_lookup(scope.key, lookup)).into());
        }
        Some(Gap::ReadAgain.into())
    }

    fn data_source(
        &mut self,
        scope: &Scope<'a>,
        type_name: &str,
        name: &str,
    ) -> Option<Meaning<'a>> {
        let address = format!("{}data.{type_name}.{name}", module_prefix(scope.key));
        let Some(instances) = self.facts.data_sources.get(&address) else {
            if self.facts.lacks_values {
                return None;
            }
            // One that the plan did not read is read by the apply.
            let value = self.read_again(scope, LookupMode::Data, type_name, name)?;
            return Some(Meaning::Value(value));
        };
        let mut counted: Vec<Value> = Vec::new();
        let mut keyed: BTreeMap<String, Value> = BTreeMap::new();
        for (index, attributes) in instances {
            let origin: Rc<str> = format!("{address}{index}").into();
            let instance = attributes.clone().or_from(Some(&origin));
            if index.is_empty() {
                return Some(Meaning::Value(instance));
            }
            match serde_json::from_str::<[String; 1]>(index) {
                Ok([key]) => drop(keyed.insert(key, instance)),
                Err(_) => counted.push(instance),
            }
        }
        let data = if keyed.is_empty() {
            Data::List(counted)
        } else {
            Data::Map(keyed)
        };
        Some(Meaning::Value(data.into()))
    }
}

fn local<'a>(scope: &Scope<'a>, name: &str) -> Option<Meaning<'a>> {
    let value = scope.module.locals.get(name)?.value;
    Some(Meaning::Expression(scope.without_bindings(), value))
}

/// Names the AWS provider of an `aws_eks_cluster_auth` block in the module with this key.
pub fn auth_lookup(key: &str, lookup: &Lookup) -> AuthLookup {
    let provider = match lookup.block.get("provider") {
        None => "aws".to_owned(),
        Some(setting) => match Reference::of(setting.value) {
            Some(reference) => reference.names.join("."),
            None => setting.value.as_str().unwrap_or_default().to_owned(),
        },
    };
    AuthLookup {
        module: key.to_owned(),
        provider,
    }
}
