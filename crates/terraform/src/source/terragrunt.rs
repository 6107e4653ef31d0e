//! The Terraform source in Terragrunt's `generate` blocks.
//!
//! The contents are a template. They are parsed where they stand, in a copy of the file in which
//! everything else is blanked, so that each span is also a span of the Terragrunt file.

use std::ops::Range;
use std::path::PathBuf;

use hcl_edit::expr::Expression;
use hcl_edit::template::{Directive, Element, Template};

use super::error::{Fault, Unreadable};
use super::file::{SourceFile, span_of};
use super::limits::MAX_GENERATED;
use super::section::{Form, Section, Setting};

/// A `generate` block whose contents are not all written in place, as with `file(...)`.
pub struct Unfollowed {
    pub path: PathBuf,
    pub line: usize,
}

/// What a Terragrunt file generates.
#[derive(Default)]
pub(super) struct Generated {
    pub files: Vec<SourceFile>,
    pub unreadable: Vec<Unreadable>,
    pub unfollowed: Vec<Unfollowed>,
}

/// Whether a `.hcl` file is worth parsing. UTF-16 is, so that it gets reported.
pub(super) fn may_generate(bytes: &[u8]) -> bool {
    memchr::memmem::find(bytes, b"generate").is_some() || bytes.contains(&0)
}

pub(super) fn generated_by(file: &SourceFile) -> Generated {
    let mut generated = Generated::default();
    let sections = generate_sections(file);
    if let Some(excess) = sections.get(MAX_GENERATED) {
        let fault = Fault::OverLimit(format!("more than {MAX_GENERATED} generate blocks"));
        let unreadable = fault.at(&file.path, Some(excess.line()));
        generated.unreadable.push(unreadable);
        return generated;
    }
    for section in &sections {
        generated.add(section);
    }
    generated
}

/// The `generate` blocks, and the items of a `generate` attribute.
fn generate_sections(file: &SourceFile) -> Vec<Section<'_>> {
    let mut sections: Vec<Section> = Vec::new();
    for block in file.body.get_blocks("generate") {
        sections.push(Section::of_block(file, block));
    }
    if let Some(attribute) = file.body.get_attribute("generate") {
        let map = Section::of_setting(&Setting {
            file,
            name: "generate",
            value: &attribute.value,
            span: span_of(attribute),
        });
        sections.extend(map.settings.iter().map(Section::of_setting));
        if map.form == Form::Computed {
            sections.push(map);
        }
    }
    sections
}

impl Generated {
    fn add(&mut self, section: &Section) {
        let file = section.file;
        let name = section.literal("path").unwrap_or("generated.tf");
        if ![".tf", ".tofu", ".tf.json"]
            .iter()
            .any(|end| name.ends_with(end))
        {
            return;
        }
        let unfollowed = Unfollowed {
            path: file.path.clone(),
            line: section.line(),
        };
        let template = match section.get("contents").map(|contents| contents.value) {
            Some(Expression::HeredocTemplate(heredoc)) if !name.ends_with(".json") => {
                &heredoc.template
            }
            Some(Expression::String(text)) if text.trim().is_empty() => return,
            _ => return self.unfollowed.push(unfollowed),
        };

        let span = span_of(template);
        let mut contents = Contents::new(file.text());
        contents.add_template(template);
        let is_plain = template.iter().all(Element::is_literal);
        match file.generated(name, span, &contents.text) {
            Ok(generated) => {
                self.files.push(generated);
                if contents.has_gap {
                    self.unfollowed.push(unfollowed);
                }
            }
            Err(unreadable) if is_plain => self.unreadable.push(unreadable),
            // What Terragrunt fills in may well make it valid.
            Err(_) => self.unfollowed.push(unfollowed),
        }
    }
}

/// The text of a template as Terraform would see it, with every byte at its offset in `source`.
/// Both branches of an `%{ if }` are kept, and the body of a `%{ for }` once.
struct Contents<'a> {
    source: &'a str,
    text: String,
    is_in_string: bool,
    is_line_blank: bool,
    /// Whether an interpolation stands for whole attributes or blocks.
    has_gap: bool,
}

impl<'a> Contents<'a> {
    fn new(source: &'a str) -> Self {
        Self {
            source,
            text: String::new(),
            is_in_string: false,
            is_line_blank: true,
            has_gap: false,
        }
    }

    fn add_template(&mut self, template: &Template) {
        for element in template.iter() {
            match element {
                Element::Literal(_) => self.add_literal(span_of(element)),
                Element::Interpolation(_) => self.add_interpolation(span_of(element)),
                Element::Directive(directive) => self.add_directive(directive),
            }
        }
    }

    fn add_directive(&mut self, directive: &Directive) {
        match directive {
            Directive::If(directive) => {
                self.add_template(&directive.if_expr.template);
                if let Some(otherwise) = &directive.else_expr {
                    self.add_template(&otherwise.template);
                }
            }
            Directive::For(directive) => self.add_template(&directive.for_expr.template),
        }
    }

    fn add_literal(&mut self, span: Range<usize>) {
        self.pad_to(span.start);
        let literal = &self.source[span];
        let mut characters = literal.chars();
        while let Some(character) = characters.next() {
            match character {
                '\n' => (self.is_in_string, self.is_line_blank) = (false, true),
                '"' => self.is_in_string = !self.is_in_string,
                '\\' if self.is_in_string => _ = characters.next(),
                _ => {}
            }
            self.is_line_blank &= character.is_whitespace();
        }
        let unescaped = literal.replace("$${", "${ ").replace("%%{", "%{ ");
        self.text.push_str(&unescaped);
    }

    /// Puts a variable of the same length in its place.
    fn add_interpolation(&mut self, span: Range<usize>) {
        self.pad_to(span.start);
        let rest = self.source[span.end..].trim_start_matches([' ', '\t', '\r']);
        if self.is_line_blank && rest.starts_with('\n') {
            self.has_gap = true;
        } else if self.is_in_string {
            let name = "_".repeat(span.len() - "${}".len());
            self.text.push_str(&format!("${{{name}}}"));
        } else {
            self.text.push_str(&"_".repeat(span.len()));
        }
        self.is_line_blank = false;
    }

    fn pad_to(&mut self, offset: usize) {
        let padding = offset.saturating_sub(self.text.len());
        self.text.push_str(&" ".repeat(padding));
    }
}
