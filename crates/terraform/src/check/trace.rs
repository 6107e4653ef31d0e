//! What a setting's value can be made of, through locals, defaults, conditionals and functions.
//!
//! Nothing is evaluated: without a plan, a variable can have any value, so both branches of a
//! conditional count.

use std::collections::{BTreeSet, VecDeque};

use hcl_edit::expr::{Expression, FuncCall};
use hcl_edit::template::{Element, Template};

use crate::source::{Form, Module, Reference, Section, Setting, references};

/// How many expressions are followed for one setting. docs/terraform.md states it.
const MAX_STEPS: usize = 2_000;
/// What stands in a text for an interpolation.
const INTERPOLATED: &str = "*";

/// A string that a value can hold.
pub struct Text {
    pub value: String,
    /// Whether it is there whatever the variables are.
    pub is_certain: bool,
}

/// An object that a value can be.
pub struct Object<'a> {
    pub section: Section<'a>,
    pub is_certain: bool,
}

#[derive(Default)]
pub struct Trace<'a> {
    /// In the order written.
    pub texts: Vec<Text>,
    /// The strings that are interpolated into those texts.
    pub fragments: Vec<String>,
    /// The references at which following ends: variables, data sources, outputs and resources.
    pub sources: Vec<Reference>,
    pub objects: Vec<Object<'a>>,
    /// Whether the value, or an item of it, may be something other than `texts` and `objects`.
    pub is_open: bool,
    pub may_be_null: bool,
    /// Whether following stopped at the limit.
    pub is_cut_short: bool,
}

impl Trace<'_> {
    /// Whether it can only be `null` or empty, which a provider takes for not set.
    pub fn is_unset(&self) -> bool {
        let is_blank = self.texts.iter().all(|text| text.value.is_empty());
        is_blank && self.sources.is_empty() && !self.is_open
    }

    /// Whether an apply reads it again. A value is ephemeral if any part of it is.
    pub fn is_ephemeral(&self, module: &Module) -> bool {
        self.sources
            .iter()
            .any(|source| is_ephemeral(source, module))
    }
}

fn is_ephemeral(source: &Reference, module: &Module) -> bool {
    match source.parts()[..] {
        ["ephemeral", ..] => true,
        ["var", name, ..] => module.variables.get(name).is_some_and(|it| it.is_ephemeral),
        _ => false,
    }
}

/// Follows the settings of one section.
#[derive(Clone)]
pub struct Tracer<'m, 'a> {
    pub module: &'m Module<'a>,
    /// The iterators of the dynamic blocks around the section, each with its `for_each`.
    iterators: Vec<(String, Setting<'a>)>,
}

impl<'m, 'a> Tracer<'m, 'a> {
    pub fn new(module: &'m Module<'a>) -> Self {
        Self {
            module,
            iterators: Vec::new(),
        }
    }

    /// The tracer for the settings of a nested section.
    pub fn inside(&self, section: &Section<'a>) -> Self {
        let mut tracer = self.clone();
        if let (Form::Dynamic, Some(block), Some(for_each)) =
            (section.form, section.block, &section.source)
        {
            let iterator = block.body.get_attribute("iterator");
            let name = match iterator.and_then(|it| it.value.as_variable()) {
                Some(name) => name.as_str(),
                None => section.name,
            };
            tracer.iterators.push((name.to_owned(), for_each.clone()));
        }
        tracer
    }

    /// Follows a string or a list of strings.
    pub fn text(&self, setting: &Setting<'a>) -> Trace<'a> {
        self.follow(setting, Goal::Text)
    }

    /// Follows an expression as far as the objects that it can be.
    pub fn objects(&self, setting: &Setting<'a>) -> Trace<'a> {
        self.follow(setting, Goal::Objects)
    }

    fn follow(&self, setting: &Setting<'a>, goal: Goal) -> Trace<'a> {
        let mut walk = Walk {
            tracer: self,
            trace: Trace::default(),
            pending: VecDeque::new(),
            seen: BTreeSet::new(),
        };
        walk.pending.push_back(TraceStep {
            setting: setting.clone(),
            path: Vec::new(),
            goal,
            is_certain: true,
        });
        for _ in 0..MAX_STEPS {
            let Some(step) = walk.pending.pop_front() else {
                return walk.trace;
            };
            walk.take(&step);
        }
        walk.trace.is_cut_short = true;
        walk.trace.is_open = true;
        walk.trace
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Goal {
    Text,
    Objects,
    /// The expression is only a part of a text, so it gives sources and fragments.
    Sources,
}

/// An expression that is still to be followed.
#[derive(Clone)]
struct TraceStep<'a> {
    setting: Setting<'a>,
    /// The attributes that are wanted of it, as `token` in `local.auth.token`.
    path: Vec<String>,
    goal: Goal,
    is_certain: bool,
}

impl<'a> TraceStep<'a> {
    fn to(&self, value: &'a Expression) -> Self {
        let mut step = self.clone();
        step.setting.value = value;
        step
    }

    fn uncertain(mut self) -> Self {
        self.is_certain = false;
        self
    }
}

struct Walk<'t, 'a> {
    tracer: &'t Tracer<'t, 'a>,
    trace: Trace<'a>,
    pending: VecDeque<TraceStep<'a>>,
    seen: BTreeSet<(Vec<String>, Goal, bool)>,
}

impl<'a> Walk<'_, 'a> {
    /// Follows these next, in their order.
    fn queue(&mut self, steps: impl IntoIterator<Item = TraceStep<'a>>) {
        let steps: Vec<TraceStep> = steps.into_iter().take(MAX_STEPS).collect();
        for step in steps.into_iter().rev() {
            self.pending.push_front(step);
        }
    }

    fn take(&mut self, step: &TraceStep<'a>) {
        let expression: &'a Expression = step.setting.value;
        if let Some(reference) = Reference::of(expression) {
            return self.take_reference(reference, step);
        }
        match expression {
            Expression::Null(_) => self.trace.may_be_null = true,
            Expression::Bool(_) | Expression::Number(_) => {}
            Expression::String(text) => self.add_text(text.as_str().to_owned(), step),
            Expression::StringTemplate(template) => self.take_template(template, step),
            Expression::HeredocTemplate(heredoc) => self.take_template(&heredoc.template, step),
            Expression::Parenthesis(inner) => self.queue([step.to(inner.inner())]),
            Expression::Array(items) => self.queue(items.iter().map(|item| step.to(item))),
            Expression::Object(_) => self.take_object(step),
            Expression::Conditional(conditional) => {
                let branches = [&conditional.true_expr, &conditional.false_expr];
                self.queue(branches.map(|branch| step.to(branch).uncertain()));
            }
            Expression::FuncCall(call) => self.take_call(call, step),
            Expression::Traversal(traversal) => self.queue([step.to(&traversal.expr).uncertain()]),
            _ => self.take_sources(references(expression), step),
        }
    }

    fn take_reference(&mut self, mut reference: Reference, step: &TraceStep<'a>) {
        let written = reference.names.len();
        reference.names.extend(step.path.iter().cloned());
        let key = (reference.names.clone(), step.goal, step.is_certain);
        if !self.seen.insert(key) {
            return;
        }
        let module = self.tracer.module;
        let (definition, is_certain) = match reference.parts()[..] {
            ["local", name, ..] => (module.locals.get(name), step.is_certain),
            ["var", name, ..] => {
                let variable = module.variables.get(name);
                (variable.and_then(|it| it.default.as_ref()), false)
            }
            [name, "value", ..] => {
                let mut iterators = self.tracer.iterators.iter().rev();
                let iterator = iterators.find(|(iterator, _)| iterator == name);
                (iterator.map(|(_, for_each)| for_each), step.is_certain)
            }
            _ => (None, false),
        };
        if let Some(definition) = definition {
            self.queue([TraceStep {
                setting: definition.clone(),
                path: reference.names[2..].to_vec(),
                goal: step.goal,
                is_certain,
            }]);
        } else if step.goal != Goal::Sources {
            self.trace.is_open = true;
        }
        if definition.is_none() || reference.names[0] == "var" {
            reference.names.truncate(written);
            self.trace.sources.push(reference);
        }
    }

    /// Takes an expression of which only the references can be followed.
    fn take_sources(&mut self, found: Vec<Reference>, step: &TraceStep<'a>) {
        self.trace.is_open |= step.goal != Goal::Sources;
        let mut part = step.clone();
        part.goal = Goal::Sources;
        part.path.clear();
        for reference in found {
            self.take_reference(reference, &part);
        }
    }

    fn take_object(&mut self, step: &TraceStep<'a>) {
        let object = Section::of_setting(&step.setting);
        if step.path.is_empty() && step.goal == Goal::Objects {
            return self.trace.objects.push(Object {
                section: object,
                is_certain: step.is_certain,
            });
        }
        if let Some((wanted, rest)) = step.path.split_first()
            && let Some(item) = object.settings.iter().rfind(|item| item.name == wanted)
        {
            let mut narrowed = step.to(item.value);
            narrowed.path = rest.to_vec();
            return self.queue([narrowed]);
        }
        // A computed index, as in `local.clusters[var.stage].token`, can choose any item.
        if let Some(items) = step.setting.value.as_object() {
            self.queue(items.iter().map(|(_, it)| step.to(it.expr()).uncertain()));
        }
    }

    fn take_call(&mut self, call: &'a FuncCall, step: &TraceStep<'a>) {
        let arguments = call.args.iter().map(|argument| step.to(argument));
        match call.name.name.as_str() {
            "concat" | "flatten" | "compact" | "merge" | "tolist" | "tomap" | "tostring"
            | "sensitive" | "nonsensitive" | "pathexpand" | "abspath" | "trimspace" | "one" => {
                self.queue(arguments);
            }
            "try" | "coalesce" | "coalescelist" => self.queue(arguments.map(TraceStep::uncertain)),
            _ => {
                self.trace.is_open |= step.goal != Goal::Sources;
                self.queue(arguments.map(TraceStep::uncertain));
            }
        }
    }

    fn take_template(&mut self, template: &'a Template, step: &TraceStep<'a>) {
        if let Some(Element::Interpolation(only)) = template.as_single_element() {
            return self.queue([step.to(&only.expr)]);
        }
        if !step.path.is_empty() {
            return;
        }
        let mut text = String::new();
        for element in template.iter() {
            match element {
                Element::Literal(literal) => text.push_str(literal),
                Element::Interpolation(_) => text.push_str(INTERPOLATED),
                // Its own text may hold a command, so it stays as it is written.
                Element::Directive(_) => text.push_str(step.setting.file.text_of(element)),
            }
        }
        self.add_text(text, step);
        let mut part = step.clone();
        part.goal = Goal::Sources;
        self.take_sources(references(step.setting.value), &part);
    }

    fn add_text(&mut self, value: String, step: &TraceStep) {
        if !step.path.is_empty() {
            return;
        }
        let is_certain = step.is_certain;
        match step.goal {
            Goal::Text => self.trace.texts.push(Text { value, is_certain }),
            Goal::Sources => self.trace.fragments.push(value),
            Goal::Objects => {}
        }
    }
}
