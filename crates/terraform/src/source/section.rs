//! Blocks and objects, seen alike. Providers write the same settings both ways.

use std::collections::BTreeSet;
use std::ops::Range;

use hcl_edit::expr::{Expression, ObjectKey};
use hcl_edit::structure::{Block, Structure};

use super::file::{SourceFile, span_of};

/// An attribute of a block, or an item of an object.
#[derive(Clone)]
pub struct Setting<'a> {
    pub file: &'a SourceFile,
    pub name: &'a str,
    pub value: &'a Expression,
    /// From the start of the name to the end of the value.
    pub span: Range<usize>,
}

impl<'a> Setting<'a> {
    pub fn line(&self) -> usize {
        self.file.line_at(self.span.start)
    }
}

/// How a section is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// `exec { ... }`
    Block,
    /// `dynamic "exec" { content { ... } }`. The settings are those of `content`.
    Dynamic,
    /// `exec = { ... }`
    Object,
    /// `exec = local.exec`, or any other expression. It has no settings of its own.
    Computed,
}

/// A block or an object, after any override files have been merged into it.
#[derive(Clone)]
pub struct Section<'a> {
    pub file: &'a SourceFile,
    /// A block's type, a dynamic block's label or an attribute's name.
    pub name: &'a str,
    pub form: Form,
    /// The whole block or attribute.
    pub span: Range<usize>,
    /// The block as it was parsed, without overrides. For a dynamic block, the outer one.
    pub block: Option<&'a Block>,
    /// A dynamic block's `for_each`, or the attribute that holds an object or a computed value.
    pub source: Option<Setting<'a>>,
    pub settings: Vec<Setting<'a>>,
    pub blocks: Vec<Section<'a>>,
    /// Whether an override file changes it. Each setting has the file that it came from.
    pub is_overridden: bool,
}

impl<'a> Section<'a> {
    pub fn of_block(file: &'a SourceFile, block: &'a Block) -> Self {
        let mut section = Self {
            file,
            name: block.ident.as_str(),
            form: Form::Block,
            span: span_of(block),
            block: Some(block),
            source: None,
            settings: Vec::new(),
            blocks: Vec::new(),
            is_overridden: false,
        };
        for structure in block.body.iter() {
            match structure {
                Structure::Attribute(attribute) => section.settings.push(Setting {
                    file,
                    name: attribute.key.as_str(),
                    value: &attribute.value,
                    span: span_of(&attribute.key).start..span_of(&attribute.value).end,
                }),
                Structure::Block(inner) => section.blocks.push(Self::of_block(file, inner)),
            }
        }
        if section.name == "dynamic" {
            section.unwrap_dynamic();
        }
        section
    }

    /// The section that a setting's value makes. An item whose key is computed is left out.
    pub fn of_setting(setting: &Setting<'a>) -> Self {
        let mut section = Self {
            file: setting.file,
            name: setting.name,
            form: Form::Computed,
            span: setting.span.clone(),
            block: None,
            source: Some(setting.clone()),
            settings: Vec::new(),
            blocks: Vec::new(),
            is_overridden: false,
        };
        let Expression::Object(object) = setting.value else {
            return section;
        };
        section.form = Form::Object;
        for (key, value) in object.iter() {
            let key_span = match key {
                ObjectKey::Ident(name) => span_of(name),
                ObjectKey::Expression(Expression::String(name)) => span_of(name),
                ObjectKey::Expression(_) => continue,
            };
            // The parser is not given a repeated key as it is written.
            let name = setting.file.text()[key_span.clone()].trim_matches('"');
            section.settings.push(Setting {
                file: setting.file,
                name,
                value: value.expr(),
                span: key_span.start..span_of(value.expr()).end,
            });
        }
        section
    }

    pub fn line(&self) -> usize {
        self.file.line_at(self.span.start)
    }

    /// A block's label, counted from 0.
    pub fn label(&self, index: usize) -> Option<&'a str> {
        Some(self.block?.labels.get(index)?.as_str())
    }

    /// A setting, unless it is `null`, which is the same as leaving it out. The last one counts
    /// if an object repeats it.
    pub fn get(&self, name: &str) -> Option<&Setting<'a>> {
        let last = self.settings.iter().rfind(|setting| setting.name == name);
        last.filter(|setting| !setting.value.is_null())
    }

    /// The value of a setting, if it is a string with nothing interpolated.
    pub fn literal(&self, name: &str) -> Option<&'a str> {
        self.get(name)?.value.as_str()
    }

    /// The sections of that name in this one, in whatever form.
    pub fn nested(&self, name: &str) -> Vec<Section<'a>> {
        let blocks = self.blocks.iter().filter(|block| block.name == name);
        let mut nested: Vec<Section> = blocks.cloned().collect();
        nested.extend(self.get(name).map(Self::of_setting));
        nested
    }

    /// Merges in a block from an override file. Each of its attributes replaces the one of that
    /// name, and each of its blocks replaces all those of that type.
    pub(super) fn merge(&mut self, other: Self) {
        let mut replaced: BTreeSet<&str> = BTreeSet::new();
        replaced.extend(other.settings.iter().map(|setting| setting.name));
        replaced.extend(other.blocks.iter().map(|block| block.name));
        self.settings.retain(|kept| !replaced.contains(kept.name));
        self.blocks.retain(|kept| !replaced.contains(kept.name));
        self.settings.extend(other.settings);
        self.blocks.extend(other.blocks);
        self.is_overridden = true;
    }

    fn unwrap_dynamic(&mut self) {
        self.name = self.label(0).unwrap_or_default();
        self.form = Form::Dynamic;
        self.source = self.get("for_each").cloned();
        self.settings.clear();
        let blocks = std::mem::take(&mut self.blocks);
        if let Some(content) = blocks.into_iter().find(|block| block.name == "content") {
            self.settings = content.settings;
            self.blocks = content.blocks;
        }
    }
}
