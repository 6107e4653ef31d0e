//! What an expression refers to.

use std::ops::Range;

use hcl_edit::expr::{Expression, TraversalOperator};
use hcl_edit::structure::Body;
use hcl_edit::visit::{Visit, visit_expr};

use super::file::span_of;

/// A name such as `var.role` or `data.aws_eks_cluster_auth.this[0].token`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reference {
    /// The names between the dots. `["name"]` counts as a name; other indexes and splats are left
    /// out.
    pub names: Vec<String>,
    pub span: Range<usize>,
}

impl Reference {
    /// The reference that an expression is, as a whole.
    pub fn of(expression: &Expression) -> Option<Self> {
        let mut names: Vec<String> = Vec::new();
        match expression {
            Expression::Variable(name) => names.push(name.as_str().to_owned()),
            Expression::Traversal(traversal) => {
                names.push(traversal.expr.as_variable()?.as_str().to_owned());
                for operator in &traversal.operators {
                    match operator.value() {
                        TraversalOperator::GetAttr(name) => names.push(name.as_str().to_owned()),
                        TraversalOperator::Index(Expression::String(name)) => {
                            names.push(name.as_str().to_owned());
                        }
                        _ => {}
                    }
                }
            }
            _ => return None,
        }
        Some(Self {
            names,
            span: span_of(expression),
        })
    }

    /// The names, in a form that a slice pattern can match.
    pub fn parts(&self) -> Vec<&str> {
        self.names.iter().map(String::as_str).collect()
    }
}

/// Every reference in an expression, in the order written.
pub fn references(expression: &Expression) -> Vec<Reference> {
    let mut collector = Collector::default();
    collector.visit_expr(expression);
    collector.0
}

/// Every reference in a file or a block.
pub fn references_in_body(body: &Body) -> Vec<Reference> {
    let mut collector = Collector::default();
    collector.visit_body(body);
    collector.0
}

#[derive(Default)]
struct Collector(Vec<Reference>);

impl Visit for Collector {
    fn visit_expr(&mut self, expression: &Expression) {
        let Some(reference) = Reference::of(expression) else {
            return visit_expr(self, expression);
        };
        self.0.push(reference);
        if let Expression::Traversal(traversal) = expression {
            for operator in &traversal.operators {
                self.visit_traversal_operator(operator);
            }
        }
    }
}
