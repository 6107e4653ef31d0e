//! The changes to one provider block, as they are worked out.

use std::ops::Range;

use ekstoken_base::lines::Splice;
use hcl_edit::expr::Expression as Parsed;

use super::outcome::Reason;
use super::value::SourceValue;
use crate::hcl::Expression;
use crate::source::{ClusterProvider, FileKind, Module, SourceFile};

/// What the user asked for.
pub struct ConvertOptions<'a> {
    /// ekstoken's name or path.
    pub command: &'a str,
    /// The guard's flags and their values, to add to each `exec`.
    pub guard_arguments: &'a [String],
}

/// A provider that is being converted, with all that bears on it.
#[derive(Clone, Copy)]
pub struct ProviderContext<'a> {
    pub options: &'a ConvertOptions<'a>,
    pub module: &'a Module<'a>,
    pub provider: &'a ClusterProvider<'a>,
    /// Whether the module has source that was not read, which might override anything.
    pub has_unread_source: bool,
    /// Whether the provider's file is a symlink, and so may belong to other modules too.
    pub is_linked: bool,
}

#[derive(Default)]
pub struct ProviderDraft {
    /// Their ranges are offsets in the provider's file.
    pub splices: Vec<Splice>,
    pub changes: Vec<String>,
    pub notes: Vec<&'static str>,
    /// The `token` setting, if it is replaced.
    pub replaced_token: Option<Range<usize>>,
}

impl<'a> ProviderContext<'a> {
    pub fn file(self) -> &'a SourceFile {
        self.provider.block.file
    }

    /// A setting of the provider's connection, unless it is absent, null or empty.
    pub fn setting(self, name: &str) -> Option<SourceValue<'a>> {
        let value = SourceValue::of(self.provider.setting(name)?);
        if value.is_unset(self.module) {
            return None;
        }
        Some(value)
    }

    /// A string literal for the provider's file. Generated source is read as a template twice.
    pub fn text(self, text: &str) -> Expression {
        let literal = Expression::text(text);
        if self.file().kind != FileKind::Generated {
            return literal;
        }
        Expression::source(literal.as_str().replace("${", "$${").replace("%{", "%%{"))
    }

    /// An expression of the module, for use in the provider's block.
    pub fn copy(self, value: SourceValue) -> Result<Expression, Reason> {
        let text = value.text();
        if text.contains('\n') {
            return Err(Reason::Layout);
        }
        let kinds = [value.file.kind, self.file().kind];
        let is_template = text.contains("${") || text.contains("%{");
        if is_template
            && kinds.contains(&FileKind::Generated)
            && value.file.path != self.file().path
        {
            return Err(Reason::Interpolated);
        }
        Ok(Expression::source(text))
    }

    /// As [`Self::copy`], in parentheses if an operator beside it would need them.
    pub fn operand(self, value: SourceValue) -> Result<Expression, Reason> {
        let copy = self.copy(value)?;
        match value.expression {
            Parsed::Conditional(_) | Parsed::BinaryOp(_) => {
                Ok(Expression::source(format!("({copy})")))
            }
            _ => Ok(copy),
        }
    }

    /// The condition under which a conditional gives the result that `is_other` is false for, and
    /// that result. `None` unless the value is a conditional with such a pair of results.
    pub fn guarded(
        self,
        value: SourceValue<'a>,
        is_other: impl Fn(SourceValue<'a>) -> bool,
    ) -> Result<Option<(Expression, SourceValue<'a>)>, Reason> {
        let Some([condition, if_true, if_false]) = value.branches() else {
            return Ok(None);
        };
        let condition = self.operand(condition)?;
        if is_other(if_false) {
            Ok(Some((condition, if_true)))
        } else if is_other(if_true) {
            Ok(Some((
                Expression::source(format!("!{condition}")),
                if_false,
            )))
        } else {
            Ok(None)
        }
    }
}
