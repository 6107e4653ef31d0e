//! The modules of a plan, the names in reach of an expression, and the limits on the work.

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::scan::facts::PlanFacts;
use crate::scan::limits::{MAX_EVALUATION_DEPTH, MAX_PARSED_SOURCE, MAX_STEPS};
use crate::scan::value::Value;
use crate::source::{Lookup, LookupMode, Module, Tool};

/// Copying this many bytes of a value counts as one step.
const BYTES_PER_STEP: usize = 64;

pub struct Evaluator<'a> {
    pub facts: &'a PlanFacts,
    /// The modules that have been parsed, by their keys.
    pub modules: BTreeMap<&'a str, Rc<Module<'a>>>,
    /// Whether a module was needed, and was left unparsed to keep within the limit.
    pub lacks_source: bool,
    parsed_bytes: usize,
    steps: usize,
    depth: usize,
}

/// Where an expression is.
#[derive(Clone)]
pub struct Scope<'a> {
    pub key: &'a str,
    pub module: Rc<Module<'a>>,
    /// The names that `for`, `dynamic` and `for_each` bring in, the innermost last.
    bindings: Vec<(String, Rc<Value>)>,
}

impl<'a> Scope<'a> {
    /// A `data` or `ephemeral` block of the module.
    pub fn lookup(&self, mode: LookupMode, type_name: &str, name: &str) -> Option<&Lookup<'a>> {
        let mut lookups = self.module.lookups.values();
        lookups.find(|it| (it.mode, it.type_name, it.name) == (mode, type_name, name))
    }

    pub(super) fn with(&self, name: &str, value: Value) -> Self {
        let mut scope = self.clone();
        scope.bindings.push((name.to_owned(), Rc::new(value)));
        scope
    }

    pub(super) fn binding(&self, name: &str) -> Option<&Value> {
        let (_, value) = self.bindings.iter().rfind(|(bound, _)| bound == name)?;
        Some(value)
    }

    /// The top level of the same module.
    pub(super) fn without_bindings(&self) -> Self {
        Self {
            key: self.key,
            module: Rc::clone(&self.module),
            bindings: Vec::new(),
        }
    }
}

impl<'a> Evaluator<'a> {
    pub fn new(facts: &'a PlanFacts) -> Self {
        Self {
            facts,
            modules: BTreeMap::new(),
            lacks_source: false,
            parsed_bytes: 0,
            steps: 0,
            depth: 0,
        }
    }

    /// The top level of the module with this key, if the plan has its source.
    pub fn scope(&mut self, key: &str) -> Option<Scope<'a>> {
        let (key, source) = self.facts.modules.get_key_value(key)?;
        if !self.modules.contains_key(key.as_str()) {
            if self.parsed_bytes + source.size() > MAX_PARSED_SOURCE {
                self.lacks_source = true;
                return None;
            }
            self.parsed_bytes += source.size();
            // A plan holds only the files that were loaded, so any `.tofu` file among them counts.
            let module = Module::new(&source.parsed().files, Tool::OpenTofu);
            self.modules.insert(key, Rc::new(module));
        }
        Some(Scope {
            key,
            module: Rc::clone(&self.modules[key.as_str()]),
            bindings: Vec::new(),
        })
    }

    pub(super) fn is_out_of_steps(&self) -> bool {
        self.steps > MAX_STEPS
    }

    /// Does one step of an evaluation, unless a limit has been reached.
    pub(super) fn step(&mut self, work: impl FnOnce(&mut Self) -> Value) -> Value {
        if self.depth < MAX_EVALUATION_DEPTH && !self.is_out_of_steps() {
            self.depth += 1;
            let value = work(self);
            self.depth -= 1;
            self.steps += value.size().div_ceil(BYTES_PER_STEP);
            if !self.is_out_of_steps() {
                return value;
            }
        }
        Value::unfollowed("an expression past the limits on depth and steps")
    }
}
