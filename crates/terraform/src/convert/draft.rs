//! The changes to one provider block, as they are worked out.

use std::ops::Range;

use ekstoken_args::Flag;
use ekstoken_base::lines::Splice;

use super::helm::Surroundings;
use super::outcome::Reason;
use crate::analysis::Configuration;
use crate::hcl::{Block, Code, Dialect, Expression, Form, Node, SourceFile};
use crate::source::{Module, ProviderBlock, ProviderKind};

/// What the user asked for.
pub struct ConvertOptions<'a> {
    /// ekstoken's name or path.
    pub command: &'a str,
    /// To add to each `exec`.
    pub guard_flags: Vec<Flag>,
    /// To add to each `exec` of helm 3.x.
    pub helm_flags: Vec<Flag>,
}

/// A provider that is being converted, with all that bears on it.
#[derive(Clone, Copy)]
pub struct ProviderContext<'a> {
    pub options: &'a ConvertOptions<'a>,
    /// It has only the provider's module.
    pub configuration: &'a Configuration,
    pub module: &'a Module,
    pub provider: &'a ProviderBlock,
    /// What holds `host`, `token` and `exec`: the provider's block, or one inside it.
    pub connection: &'a Block,
    pub surroundings: &'a Surroundings,
    /// Whether source that was not read might override anything.
    pub has_unread_source: bool,
    /// Whether a Terragrunt unit runs the module, so that no parent passes a provider in.
    pub is_run_by_unit: bool,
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
        &self.provider.block.place.file
    }

    /// Whether it is written `exec = { ... }`, as in helm 3.x, and not `exec { ... }`.
    pub fn has_attribute_syntax(self) -> bool {
        matches!(self.connection.form, Form::Object)
    }

    pub fn is_helm_3(self) -> bool {
        self.provider.kind == ProviderKind::Helm && self.has_attribute_syntax()
    }

    /// Whether a value is always `null` or `""`, which providers take as unset.
    pub fn is_unset(self, value: &Expression) -> bool {
        let value = self.module.resolve(value);
        value.is_null() || value.as_literal() == Some("")
    }

    /// A setting of a block, unless it is absent, null, empty or false.
    pub fn setting_of(self, block: &'a Block, name: &str) -> Option<&'a Expression> {
        block
            .get(name)
            .filter(|value| !self.is_unset(value) && !value.is(false))
    }

    pub fn setting(self, name: &str) -> Option<&'a Expression> {
        self.setting_of(self.connection, name)
    }

    /// Code of ours for the provider's file. Terragrunt reads that as a template first.
    pub fn escaped(self, code: Code) -> Code {
        if self.file().dialect != Dialect::Terragrunt {
            return code;
        }
        Code::source(code.as_str().replace("${", "$${").replace("%{", "%%{"))
    }

    /// An expression of the module, for use in the provider's block.
    pub fn copy(self, value: &Expression) -> Result<Code, Reason> {
        let (text, file) = (value.text(), &value.place().file);
        let is_template = text.contains("${") || text.contains("%{");
        let is_terragrunts = [file.dialect, self.file().dialect].contains(&Dialect::Terragrunt);
        if file.dialect == Dialect::Json {
            Err(Reason::Json)
        } else if text.contains('\n') {
            Err(Reason::Layout)
        } else if is_template && is_terragrunts && file.path != self.file().path {
            Err(Reason::Interpolated)
        } else {
            Ok(Code::source(text))
        }
    }

    /// As [`Self::copy`], in parentheses if an operator beside it would need them.
    pub fn operand(self, value: &Expression) -> Result<Code, Reason> {
        let copy = self.copy(value)?;
        match value.node() {
            Node::Conditional(_) | Node::Operation(..) => Ok(Code::source(format!("({copy})"))),
            _ => Ok(copy),
        }
    }

    /// The condition under which a conditional gives the result that `is_other` is false for, and
    /// that result. `None` unless the value is a conditional with such a pair of results.
    pub fn guarded(
        self,
        value: &'a Expression,
        is_other: impl Fn(&Expression) -> bool,
    ) -> Result<Option<(Code, &'a Expression)>, Reason> {
        let Node::Conditional([condition, if_true, if_false]) = value.node() else {
            return Ok(None);
        };
        let condition = self.operand(condition)?;
        if is_other(if_false) {
            return Ok(Some((condition, if_true)));
        }
        Ok(is_other(if_true).then(|| (Code::source(format!("!{condition}")), if_false)))
    }
}
