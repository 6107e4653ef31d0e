//! Reading a template as the Terraform source that it gives.

use crate::hcl::{Expression, Node, Place};

/// A template as Terraform would see it, with every byte at its offset in the template's file, so
/// that places in it are that file's. Both branches of an `%{ if }` are kept, and the body of a
/// `%{ for }` once. An interpolation becomes a name that is all underscores.
#[derive(Default)]
pub struct Rendered {
    pub text: String,
    is_in_string: bool,
    has_text_on_line: bool,
    /// Whether an interpolation stands for whole attributes or blocks.
    pub has_gap: bool,
}

impl Rendered {
    pub fn add(&mut self, part: &Expression) {
        match part.node() {
            Node::Template { parts, .. } => parts.iter().for_each(|part| self.add(part)),
            Node::Conditional([_, branches @ ..]) => {
                branches.iter().for_each(|part| self.add(part))
            }
            Node::For(repetition) => self.add(&repetition.value),
            Node::Text(_) => self.add_literal(part.place()),
            _ => self.add_interpolation(part.place()),
        }
    }

    fn add_literal(&mut self, literal: &Place) {
        self.pad_to(literal);
        let mut characters = literal.text().chars();
        while let Some(character) = characters.next() {
            match character {
                '\n' => (self.is_in_string, self.has_text_on_line) = (false, false),
                '"' => self.is_in_string = !self.is_in_string,
                '\\' if self.is_in_string => _ = characters.next(),
                _ => {}
            }
            self.has_text_on_line |= !character.is_whitespace();
        }
        self.text += &literal.text().replace("$${", "${ ").replace("%%{", "%{ ");
    }

    fn add_interpolation(&mut self, interpolation: &Place) {
        self.pad_to(interpolation);
        let length = interpolation.span.len();
        let rest =
            interpolation.file.text[interpolation.span.end..].trim_start_matches([' ', '\t', '\r']);
        if !self.has_text_on_line && rest.starts_with('\n') {
            self.has_gap = true;
        } else if self.is_in_string {
            self.text += &format!("${{{}}}", "_".repeat(length - "${}".len()));
        } else {
            self.text += &"_".repeat(length);
        }
        self.has_text_on_line = true;
    }

    fn pad_to(&mut self, place: &Place) {
        self.text += &" ".repeat(place.span.start.saturating_sub(self.text.len()));
    }
}
