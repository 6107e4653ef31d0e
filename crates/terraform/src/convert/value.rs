//! An expression with the file that it is written in.

use hcl_edit::expr::Expression;
use hcl_edit::template::Element;

use crate::source::{Module, Reference, Setting, SourceFile};

/// How many locals and parentheses are followed, which ends a circle of them.
const MAX_HOPS: usize = 32;

#[derive(Clone, Copy)]
pub struct SourceValue<'a> {
    pub file: &'a SourceFile,
    pub expression: &'a Expression,
}

impl<'a> SourceValue<'a> {
    pub fn of(setting: &Setting<'a>) -> Self {
        Self {
            file: setting.file,
            expression: setting.value,
        }
    }

    /// An expression inside this one.
    pub fn part(self, expression: &'a Expression) -> Self {
        Self { expression, ..self }
    }

    pub fn text(self) -> &'a str {
        self.file.text_of(self.expression)
    }

    /// What the value stands for, behind any locals, parentheses and `"${...}"`.
    pub fn resolve(mut self, module: &Module<'a>) -> Self {
        for _ in 0..MAX_HOPS {
            match self.next_hop(module) {
                Some(next) => self = next,
                None => break,
            }
        }
        self
    }

    /// The string that the value always is.
    pub fn literal(self, module: &Module<'a>) -> Option<&'a str> {
        self.resolve(module).expression.as_str()
    }

    /// Whether the value is `null` or `""`, which providers take as unset.
    pub fn is_unset(self, module: &Module<'a>) -> bool {
        let expression = self.resolve(module).expression;
        expression.is_null() || expression.as_str() == Some("")
    }

    /// The function's name and arguments, if the value is a plain call.
    pub fn call(self) -> Option<(&'a str, Vec<Self>)> {
        let call = self.expression.as_func_call()?;
        if call.name.is_namespaced() || call.args.expand_final() {
            return None;
        }
        let arguments = call.args.iter().map(|argument| self.part(argument));
        Some((call.name.name.as_str(), arguments.collect()))
    }

    /// The only argument, if the value is a call of this function.
    pub fn argument_of(self, function: &str) -> Option<Self> {
        match self.call()? {
            (name, arguments) if name == function && arguments.len() == 1 => Some(arguments[0]),
            _ => None,
        }
    }

    /// The items, if the value is written as a list.
    pub fn items(self) -> Option<Vec<Self>> {
        let array = self.expression.as_array()?;
        Some(array.iter().map(|item| self.part(item)).collect())
    }

    /// The condition and the two results, if the value is a conditional.
    pub fn branches(self) -> Option<[Self; 3]> {
        let conditional = self.expression.as_conditional()?;
        Some([
            self.part(&conditional.cond_expr),
            self.part(&conditional.true_expr),
            self.part(&conditional.false_expr),
        ])
    }

    fn next_hop(self, module: &Module<'a>) -> Option<Self> {
        match self.expression {
            Expression::Parenthesis(parenthesis) => Some(self.part(parenthesis.inner())),
            Expression::StringTemplate(template) => match template.as_single_element()? {
                Element::Interpolation(interpolation) => Some(self.part(&interpolation.expr)),
                _ => None,
            },
            Expression::Traversal(traversal) if traversal.operators.len() == 1 => {
                match Reference::of(self.expression)?.parts()[..] {
                    ["local", name] => module.locals.get(name).map(Self::of),
                    _ => None,
                }
            }
            _ => None,
        }
    }
}
