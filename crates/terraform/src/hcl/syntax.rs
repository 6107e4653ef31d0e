//! The syntax tree. Every part knows its place, and is cheap to clone.

use std::rc::Rc;

use super::place::Place;

#[derive(Clone)]
pub struct Expression(Rc<(Node, Place)>);

pub enum Node {
    Null,
    Bool(bool),
    /// `None` unless it is a whole number that fits.
    Number(Option<i64>),
    Text(String),
    /// Each part is a `Text`, a `Parenthesis` for `${}`, or the `Conditional` or `For` of a `%{}`.
    Template {
        parts: Vec<Expression>,
        /// Whether `<<-` or `~` strips white space that the parts still have.
        is_stripped: bool,
    },
    List(Vec<Expression>),
    /// Its keys and values. A bare key is a `Text`.
    Object(Vec<(Expression, Expression)>),
    Name(String),
    Traversal(Expression, Vec<Step>),
    Call {
        function: String,
        arguments: Vec<Expression>,
        /// Whether `...` follows the last argument.
        is_expanded: bool,
    },
    /// Also a string that is one interpolation, which keeps the type of its value.
    Parenthesis(Expression),
    Not(Expression),
    Negative(Expression),
    /// Operands with one operator between each two, as they are written.
    Operation(Vec<Expression>, Vec<Operator>),
    /// The condition and the two results.
    Conditional([Expression; 3]),
    For(Box<Repetition>),
}

pub enum Step {
    /// `.name`, or `.0`.
    Attribute(String),
    Index(Expression),
    /// `.*`, which takes in only the attributes that follow it.
    AttributeSplat,
    /// `[*]`
    FullSplat,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Arithmetic,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Equal,
    NotEqual,
    And,
    Or,
}

/// A `for` expression or directive.
pub struct Repetition {
    pub key_name: Option<String>,
    pub value_name: String,
    pub collection: Expression,
    /// Set when the result is an object.
    pub key: Option<Expression>,
    pub value: Expression,
    pub is_grouped: bool,
    pub filter: Option<Expression>,
}

impl Expression {
    pub fn new(node: Node, place: Place) -> Self {
        Self(Rc::new((node, place)))
    }

    pub fn node(&self) -> &Node {
        &self.0.0
    }

    pub fn place(&self) -> &Place {
        &self.0.1
    }

    /// As it is written.
    pub fn text(&self) -> &str {
        self.place().text()
    }

    pub fn as_literal(&self) -> Option<&str> {
        match self.node() {
            Node::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.node(), Node::Null)
    }

    pub fn is(&self, wanted: bool) -> bool {
        matches!(self.node(), Node::Bool(value) if *value == wanted)
    }

    pub fn as_list(&self) -> Option<&[Self]> {
        match self.node() {
            Node::List(items) => Some(items),
            _ => None,
        }
    }

    /// The function and the arguments of a call without `...`.
    pub fn as_call(&self) -> Option<(&str, &[Self])> {
        match self.node() {
            Node::Call {
                function,
                arguments,
                is_expanded: false,
            } => Some((function, arguments)),
            _ => None,
        }
    }

    pub fn argument_of(&self, function: &str) -> Option<&Self> {
        match self.as_call()? {
            (name, [argument]) if name == function => Some(argument),
            _ => None,
        }
    }

    /// The names in a reference such as `data.a.b[0]["c"]`. Other indexes and splats are left out.
    /// Any other expression has none.
    pub fn names(&self) -> Vec<&str> {
        match self.node() {
            Node::Name(name) => vec![name],
            Node::Traversal(start, steps) if matches!(start.node(), Node::Name(_)) => {
                let mut names = start.names();
                names.extend(steps.iter().filter_map(Step::name));
                names
            }
            _ => Vec::new(),
        }
    }

    /// The address in `provider` or `depends_on`, which may be quoted.
    pub fn address(&self) -> String {
        self.as_literal()
            .map_or_else(|| self.names().join("."), str::to_owned)
    }

    /// Calls `visit` on this expression and on all those inside it, in the order written. The name
    /// that a reference starts with is no expression of its own.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Self)) {
        visit(self);
        let mut walk = |inner: &'a Self| inner.walk(visit);
        match self.node() {
            Node::Null | Node::Bool(_) | Node::Number(_) | Node::Text(_) | Node::Name(_) => {}
            Node::Template { parts: inner, .. }
            | Node::List(inner)
            | Node::Call {
                arguments: inner, ..
            }
            | Node::Operation(inner, _) => inner.iter().for_each(walk),
            Node::Conditional(inner) => inner.iter().for_each(walk),
            Node::Parenthesis(inner) | Node::Not(inner) | Node::Negative(inner) => walk(inner),
            Node::Object(items) => items
                .iter()
                .flat_map(|(key, value)| [key, value])
                .for_each(walk),
            Node::Traversal(start, steps) => {
                if !matches!(start.node(), Node::Name(_)) {
                    walk(start);
                }
                for step in steps {
                    if let Step::Index(index) = step {
                        walk(index);
                    }
                }
            }
            Node::For(repetition) => {
                walk(&repetition.collection);
                repetition.key.iter().for_each(&mut walk);
                walk(&repetition.value);
                repetition.filter.iter().for_each(walk);
            }
        }
    }
}

impl Step {
    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Attribute(name) => Some(name),
            Self::Index(index) => index.as_literal(),
            Self::AttributeSplat | Self::FullSplat => None,
        }
    }
}

/// An attribute of a block, or an item of an object.
#[derive(Clone)]
pub struct Attribute {
    pub name: String,
    pub value: Expression,
    /// From the start of the name to the end of the value.
    pub place: Place,
}

/// How a block is written. Providers take the same settings in several ways.
#[derive(Clone)]
pub enum Form {
    /// `exec { ... }`
    Block,
    /// `dynamic "exec" { content { ... } }`. The block's settings are those of `content`.
    Dynamic {
        for_each: Expression,
        iterator: String,
    },
    /// `exec = { ... }`
    Object,
    /// `exec = local.exec`, or any other expression. It has no settings of its own.
    Computed(Expression),
}

/// A block, an object that stands for one, or the body of a file.
#[derive(Clone)]
pub struct Block {
    /// A block's type, a dynamic block's label or an attribute's name.
    pub name: String,
    pub labels: Vec<String>,
    pub form: Form,
    pub place: Place,
    pub attributes: Vec<Attribute>,
    pub blocks: Vec<Block>,
    /// Whether an override file has a part in it.
    pub is_overridden: bool,
}

impl Block {
    pub fn new(name: &str, place: Place) -> Self {
        Self {
            name: name.to_owned(),
            labels: Vec::new(),
            form: Form::Block,
            place,
            attributes: Vec::new(),
            blocks: Vec::new(),
            is_overridden: false,
        }
    }

    /// The block that an attribute's value stands for.
    pub fn of(attribute: &Attribute) -> Self {
        let mut block = Self::new(&attribute.name, attribute.place.clone());
        block.form = Form::Computed(attribute.value.clone());
        let Node::Object(items) = attribute.value.node() else {
            return block;
        };
        for (key, value) in items {
            let Some(name) = key.as_literal() else {
                block.attributes.clear();
                return block;
            };
            let mut place = key.place().clone();
            place.span.end = value.place().span.end;
            block.attributes.push(Attribute {
                name: name.to_owned(),
                value: value.clone(),
                place,
            });
        }
        block.form = Form::Object;
        block
    }

    /// The block that an object with plain keys stands for.
    pub fn of_expression(object: &Expression) -> Option<Self> {
        let attribute = Attribute {
            name: String::new(),
            value: object.clone(),
            place: object.place().clone(),
        };
        Some(Self::of(&attribute)).filter(|block| matches!(block.form, Form::Object))
    }

    pub fn label(&self, index: usize) -> &str {
        self.labels.get(index).map_or("", String::as_str)
    }

    /// An attribute, even a null one. The last counts if an object repeats it.
    pub fn written(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().rfind(|it| it.name == name)
    }

    /// An attribute's value, unless it is `null`, which is the same as leaving it out.
    pub fn get(&self, name: &str) -> Option<&Expression> {
        let value = &self.written(name)?.value;
        (!value.is_null()).then_some(value)
    }

    pub fn literal(&self, name: &str) -> Option<&str> {
        self.get(name)?.as_literal()
    }

    /// The blocks of that name in this one, in whatever form.
    pub fn nested(&self, name: &str) -> Vec<Self> {
        let blocks = self.blocks.iter().filter(|block| block.name == name);
        let attribute = self.written(name).filter(|it| !it.value.is_null());
        blocks.cloned().chain(attribute.map(Self::of)).collect()
    }

    /// Where the setting at `path` is written, or else the nearest thing around it.
    pub fn place_of(&self, path: &[&str]) -> Place {
        if let Some((name, rest)) = path.split_first()
            && let Some(inner) = self.nested(name).first()
        {
            return inner.place_of(rest);
        }
        self.place.clone()
    }

    /// Calls `visit` on the attributes of this block and of those inside it.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Attribute)) {
        self.attributes.iter().for_each(&mut *visit);
        for block in &self.blocks {
            block.walk(visit);
        }
    }

    /// Gives each dynamic block in this one the name and the settings of what it makes.
    pub fn unwrap_dynamic_blocks(&mut self) {
        self.blocks.iter_mut().for_each(Self::unwrap_dynamic_blocks);
        if !matches!(self.name.as_str(), "dynamic" | "tm_dynamic") {
            return;
        }
        self.name = self.label(0).to_owned();
        if let Some(for_each) = self.get("for_each").cloned() {
            let iterator = self
                .get("iterator")
                .map_or(self.name.clone(), Expression::address);
            self.form = Form::Dynamic { for_each, iterator };
        }
        if let Some(content) = self.nested("content").pop() {
            (self.attributes, self.blocks) = (content.attributes, content.blocks);
        }
    }

    /// Merges in a block from an override file. Each of its attributes replaces the one of that
    /// name, and each of its blocks replaces all those of that type.
    pub fn merge(&mut self, other: Self) {
        let is_replaced = |name: &str| {
            other.written(name).is_some() || other.blocks.iter().any(|it| it.name == name)
        };
        self.attributes.retain(|kept| !is_replaced(&kept.name));
        self.blocks.retain(|kept| !is_replaced(&kept.name));
        self.attributes.extend(other.attributes);
        self.blocks.extend(other.blocks);
        self.is_overridden = true;
    }
}
