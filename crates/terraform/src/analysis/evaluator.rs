//! What names stand for: variables, locals, data sources and the outputs of modules.

use std::collections::{BTreeMap, BTreeSet};

use super::address::{Address, module_prefix};
use super::configuration::Configuration;
use super::other_clusters::{is_other_module, is_other_type};
use super::value::{Data, HOLE, Source, Value};
use crate::hcl::{Block, Dialect};
use crate::source::{Module, may_give_token};

/// The nesting of an evaluation, through locals, variables and outputs too.
const MAX_DEPTH: usize = 100;

/// The work for one configuration. Each part of a value that a function reads is a step.
const MAX_STEPS: usize = 2_000_000;

/// What a saved plan has settled.
#[derive(Default)]
pub struct PlannedValues {
    /// The root module's variables, apart from those left at their defaults.
    pub variables: BTreeMap<String, Value>,
    pub data_sources: BTreeMap<Address, Value>,
    /// What `terraform.applying` gives in the apply.
    pub is_applying: bool,
    /// Whether a variable or a data source was left out to keep within a limit.
    pub is_partial: bool,
}

pub struct Evaluator<'a> {
    pub configuration: &'a Configuration,
    /// Without them, the root's variables and every data source are unknown.
    pub planned: Option<&'a PlannedValues>,
    /// The root's variables that have their defaults, although there is no plan.
    pub at_defaults: BTreeSet<String>,
    /// The value of each name so far, by its address.
    named: BTreeMap<String, Value>,
    pub(super) steps: usize,
    depth: usize,
}

/// Where an expression is.
#[derive(Clone)]
pub struct Scope<'a> {
    pub key: &'a str,
    pub module: &'a Module,
    /// The names that `for`, `dynamic` and `for_each` bring in, the innermost last.
    bindings: Vec<(String, Value)>,
}

impl Scope<'_> {
    pub(super) fn with(&self, name: &str, value: Value) -> Self {
        let mut scope = self.clone();
        scope.bindings.push((name.to_owned(), value));
        scope
    }

    fn top_level(&self) -> Self {
        Self {
            bindings: Vec::new(),
            ..*self
        }
    }
}

impl<'a> Evaluator<'a> {
    pub fn new(configuration: &'a Configuration, planned: Option<&'a PlannedValues>) -> Self {
        Self {
            configuration,
            planned,
            at_defaults: BTreeSet::new(),
            named: BTreeMap::new(),
            steps: 0,
            depth: 0,
        }
    }

    /// The top level of the module with this key, if its source was read.
    pub fn scope(&self, key: &str) -> Option<Scope<'a>> {
        let (key, module) = self.configuration.modules.get_key_value(key)?;
        Some(Scope {
            key,
            module,
            bindings: Vec::new(),
        })
    }

    /// Whether any expression so far has used one of the root's variables.
    pub fn has_read_variable(&self, name: &str) -> bool {
        self.named.contains_key(&format!("var.{name}"))
    }

    /// Does one step of an evaluation, unless a limit has been reached.
    pub(super) fn step(&mut self, work: impl FnOnce(&mut Self) -> Value) -> Value {
        if self.depth == MAX_DEPTH || self.steps > MAX_STEPS {
            return Value::unfollowed("an expression past the limits on depth and steps");
        }
        self.steps += 1;
        self.depth += 1;
        let value = work(self);
        self.depth -= 1;
        value
    }

    /// The value of the start of a reference, and how many names that took. The first `plain` of
    /// its `names` have no index between them.
    pub(super) fn resolve(
        &mut self,
        scope: &Scope<'a>,
        names: &[&str],
        plain: usize,
    ) -> (Value, usize) {
        if let Some((_, value)) = scope.bindings.iter().rfind(|(name, _)| name == names[0]) {
            return (value.clone(), 1);
        }
        let scope = &scope.top_level();
        match names[..plain] {
            ["var", name, ..] => (
                self.once(scope, &names[..2], |this| this.variable(scope, name)),
                2,
            ),
            ["local", name, ..] => {
                let local = scope.module.locals.get(name);
                (
                    self.once(scope, &names[..2], |this| Some(this.value(scope, local?))),
                    2,
                )
            }
            ["module" | "component", call, ..] => (self.outputs(scope, call, &names[2..]), 2),
            ["data" | "ephemeral", _, _, ..] => {
                let address = Address {
                    module: scope.key.to_owned(),
                    local: names[..3].join("."),
                };
                if address.is_auth() && !may_give_token(&names[3..]) && self.planned.is_none() {
                    return (Source::Frozen(names.join(".").into()).into(), 3);
                }
                (
                    self.once(scope, &names[..3], |this| {
                        Some(this.lookup(scope, &address))
                    }),
                    3,
                )
            }
            ["terraform" | "tofu", "applying", ..] => match self.planned {
                Some(planned) => (Data::Bool(planned.is_applying).into(), 2),
                None => (Source::ReadAgain.into(), 2),
            },
            ["path", _, ..] => (Value::text(&HOLE.to_string()).with([Source::ReadAgain]), 2),
            [name, ..] if name.bytes().all(|byte| byte == b'_') => {
                (Value::unfollowed("what Terragrunt fills in"), 1)
            }
            _ => {
                let used = plain.min(2);
                let address = names[..used].join(".");
                match scope.module.resource(&address) {
                    Some(_) => (Source::Made(address.into()).into(), used),
                    None => (Value::unfollowed(&address), used),
                }
            }
        }
    }

    /// Works a name out once. Until then it is unfollowed, which ends any circle.
    fn once(
        &mut self,
        scope: &Scope,
        names: &[&str],
        work: impl FnOnce(&mut Self) -> Option<Value>,
    ) -> Value {
        let address = module_prefix(scope.key) + &names.join(".");
        if let Some(value) = self.named.get(&address) {
            return value.clone();
        }
        let unfollowed = Value::unfollowed(&address);
        self.named.insert(address.clone(), unfollowed.clone());
        let value = work(self).unwrap_or(unfollowed);
        self.named.insert(address, value.clone());
        value
    }

    fn variable(&mut self, scope: &Scope<'a>, name: &str) -> Option<Value> {
        let variable = scope.module.variables.get(name)?;
        let default = variable.written("default").map(|default| &default.value);
        let is_ephemeral = variable.get("ephemeral").is_some_and(|it| it.is(true));
        let origin = [Source::Frozen(format!("var.{name}").into())];
        let mut value = match (self.configuration.call_of(scope.key), self.planned) {
            (Some((parent, call)), _) if call.place.file.dialect != Dialect::Stacks => {
                match call.written(name) {
                    Some(input) => self.value(&self.scope(parent)?, &input.value),
                    None => self.value(scope, default?),
                }
            }
            (_, None) if is_ephemeral => return Some(Source::ReadAgain.into()),
            (_, None) if scope.key.is_empty() && self.at_defaults.contains(name) => {
                self.value(scope, default?).with(origin)
            }
            (_, None) => return Some(Value::from(Data::Unknown).with(origin)),
            (_, Some(_)) if is_ephemeral => {
                self.or_default(scope, &Source::ReadAgain.into(), default)
            }
            (_, Some(planned)) => match planned.variables.get(name) {
                Some(value) => value.clone().with(origin),
                None if planned.is_partial => return None,
                None => self.value(scope, default?).with(origin),
            },
        };
        if variable.get("nullable").is_some_and(|it| !it.is(true)) {
            value = self.or_default(scope, &value, default);
        }
        Some(self.as_declared(scope, value, variable))
    }

    fn as_declared(&mut self, scope: &Scope<'a>, value: Value, declaration: &Block) -> Value {
        match declaration.get("type") {
            Some(constraint) => self.typed(scope, &value, constraint),
            None => value,
        }
    }

    /// The outputs of a module call. If `names` has that of an output, the others are left out.
    fn outputs(&mut self, scope: &Scope<'a>, name: &str, names: &[&str]) -> Value {
        let address = format!("module.{name}");
        let Some(call) = scope.module.calls.get(name) else {
            return Value::unfollowed(&address);
        };
        let key = format!("{}.{name}", scope.key);
        let Some(child) = self
            .scope(key.trim_start_matches('.'))
            .filter(|it| it.module.is_read_whole)
        else {
            let outputs = match call.place.file.dialect {
                Dialect::Stacks => Value::unfollowed(&address),
                _ => Source::Made(address.into()).into(),
            };
            let is_other = call.literal("source").is_some_and(is_other_module);
            return outputs.with(is_other.then_some(Source::OtherCluster));
        };
        let is_repeated = call.get("count").or(call.get("for_each")).is_some();
        let is_named = |output: &String| names.contains(&output.as_str());
        let wants_all = !child.module.outputs.keys().any(is_named);
        let mut outputs: Vec<(String, Value)> = Vec::new();
        for (name, output) in child
            .module
            .outputs
            .iter()
            .filter(|it| wants_all || is_named(it.0))
        {
            let value = self.once(&child, &["output", name], |this| {
                let value = this.value(&child, &output.written("value")?.value);
                Some(this.as_declared(&child, value, output))
            });
            outputs.push((name.clone(), value));
        }
        let outputs = Value::map(outputs);
        match (is_repeated, wants_all) {
            (true, _) => Value::unfollowed(&format!("the instances of {address}"))
                .with_sources_of(&[outputs]),
            (false, true) => outputs,
            (false, false) => {
                let rest = Value::unfollowed(&address);
                super::functions::merge(&[rest, outputs])
            }
        }
    }

    fn lookup(&mut self, scope: &Scope<'a>, address: &Address) -> Value {
        let text = || address.to_string().into();
        let mut sources = match self.planned {
            Some(planned) if let Some(value) = planned.data_sources.get(address) => {
                return value.clone();
            }
            None if address.is_data_source() => vec![Source::Frozen(text())],
            Some(planned) if address.is_data_source() && planned.is_partial => {
                return Value::too_large();
            }
            _ if address.is_auth() => vec![Source::FreshToken(text())],
            // The plan left it to the apply, but has frozen its arguments.
            _ if address.is_data_source() => vec![Source::ReadAgain, Source::Computed(text())],
            _ => vec![Source::ReadAgain],
        };
        let Some(block) = scope.module.lookups.get(&address.local) else {
            return Value::from(Data::Unknown).with(sources);
        };
        if !address.is_data_source() && is_other_type(block.label(0)) {
            sources.push(Source::OtherCluster);
        }
        if address.is_data_source() && has_dependency(scope.module, block) {
            sources.push(Source::Deferred(text()));
        }
        // A cluster that is looked up by the name of one made here is unknown whenever that one is.
        if let Some(name) = block.get("name").filter(|_| !address.is_auth()) {
            let of_name = self.value(scope, name).all_sources().into_iter();
            sources.extend(of_name.filter(|source| matches!(source, Source::Made(_))));
        }
        let instances = Value::from(Data::Unknown).with(sources);
        let Some(count) = block.get("count") else {
            return instances;
        };
        self.value(scope, count).then(|count| match count.data {
            Data::Number(0) => Value::list([]),
            Data::Number(_) => instances.clone(),
            _ => Value::one_of([Value::list([]), instances.clone()]),
        })
    }
}

/// Whether a data source waits for pending changes. It does if it has `depends_on`, or refers
/// directly to a resource, but not if a local or a module's output stands between:
/// <https://developer.hashicorp.com/terraform/language/data-sources#data-source-behavior>.
fn has_dependency(module: &Module, lookup: &Block) -> bool {
    let mut has_any = false;
    lookup.walk(&mut |attribute| {
        attribute.value.walk(&mut |part| {
            if let [first, second, ..] = part.names()[..] {
                let is_awaited_module = first == "module" && attribute.name == "depends_on";
                has_any |=
                    is_awaited_module || module.resource(&format!("{first}.{second}")).is_some();
            }
        });
    });
    has_any
}
