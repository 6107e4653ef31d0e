//! HCL's strings: quoted ones, heredocs, and those of the JSON syntax.

use super::parser::{LineBreaks, Parsed, Parser};
use super::syntax::{Expression, Node};

/// What ends a template.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Closer<'a> {
    Quote,
    /// A line that holds only this marker.
    Marker(&'a str),
    EndOfText,
}

impl<'a> Parser<'a> {
    pub(super) fn quoted(&mut self) -> Parsed<Node> {
        self.offset += 1;
        let node = self.template(Closer::Quote, false)?;
        self.require("\"")?;
        Ok(simplified(node))
    }

    pub(super) fn heredoc(&mut self) -> Parsed<Node> {
        self.require("<<")?;
        let is_indented = self.eat("-");
        let marker = self.identifier()?;
        self.nested(LineBreaks::EndItems, |this| this.require("\n"))?;
        let node = self.template(Closer::Marker(marker), is_indented)?;
        self.require(marker)?;
        Ok(node)
    }

    /// Reads the whole text as a template.
    pub(super) fn bare_template(&mut self) -> Parsed<Expression> {
        let node = self.template(Closer::EndOfText, false)?;
        if !self.rest().is_empty() {
            return Err(self.expected("`if` or `for`"));
        }
        Ok(self.finish(0, simplified(node)))
    }

    /// Reads up to the closer, or up to the `else` or the end of a directive.
    fn template(&mut self, closer: Closer, mut is_stripped: bool) -> Parsed<Node> {
        let mut parts: Vec<Expression> = Vec::new();
        loop {
            let start = self.offset;
            let literal = self.literal(closer)?;
            if !literal.is_empty() {
                parts.push(self.finish(start, Node::Text(literal)));
            }
            let start = self.offset;
            let is_stripped_here = &mut is_stripped;
            let part = self.nested(LineBreaks::Ignored, |this| {
                this.sequence(closer, is_stripped_here)
            })?;
            let Some(part) = part else {
                self.offset = start;
                return Ok(Node::Template { parts, is_stripped });
            };
            parts.push(self.finish(start, part));
        }
    }

    /// Reads an interpolation or a whole directive, if one starts here.
    fn sequence(&mut self, closer: Closer, is_stripped: &mut bool) -> Parsed<Option<Node>> {
        let is_interpolation = self.rest().starts_with("${");
        if !is_interpolation && !self.rest().starts_with("%{") {
            return Ok(None);
        }
        self.offset += 2;
        *is_stripped |= self.eat("~");
        if is_interpolation {
            let inner = self.expression()?;
            self.close_sequence(is_stripped)?;
            return Ok(Some(Node::Parenthesis(inner)));
        }
        let (node, last_keyword) = if self.eat_keyword("for") {
            let mut repetition = self.for_head()?;
            repetition.value = self.directive_body(closer, is_stripped)?;
            (Node::For(repetition), "endfor")
        } else if self.eat_keyword("if") {
            let condition = self.expression()?;
            let if_true = self.directive_body(closer, is_stripped)?;
            let if_false = if self.eat_keyword("else") {
                self.directive_body(closer, is_stripped)?
            } else {
                self.finish(self.offset, Node::Text(String::new()))
            };
            (Node::Conditional([condition, if_true, if_false]), "endif")
        } else {
            return Ok(None);
        };
        self.require(last_keyword)?;
        self.close_sequence(is_stripped)?;
        Ok(Some(node))
    }

    /// Reads from the `}` of one part of a directive to the keyword of the next.
    fn directive_body(&mut self, closer: Closer, is_stripped: &mut bool) -> Parsed<Expression> {
        self.close_sequence(is_stripped)?;
        let start = self.offset;
        let node = self.template(closer, false)?;
        let body = self.finish(start, node);
        self.require("%{")?;
        *is_stripped |= self.eat("~");
        Ok(body)
    }

    fn close_sequence(&mut self, is_stripped: &mut bool) -> Parsed<()> {
        *is_stripped |= self.eat("~");
        self.require("}")
    }

    fn literal(&mut self, closer: Closer) -> Parsed<String> {
        let mut text = String::new();
        loop {
            let rest = self.rest();
            if let Closer::Marker(marker) = closer
                && self.is_at_line_start()
                && rest.lines().next().map(str::trim) == Some(marker)
            {
                return Ok(text);
            }
            let is_quoted = closer == Closer::Quote;
            match rest.as_bytes() {
                [] | [b'$' | b'%', b'{', ..] => return Ok(text),
                [b'"' | b'\n', ..] if is_quoted => return Ok(text),
                [b'\\', ..] if is_quoted => text.push(self.escape()?),
                [b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..] => {
                    text.push_str(&rest[1..3]);
                    self.offset += 3;
                }
                _ => {
                    // One character, or a run that ends before the next one that matters.
                    let run = rest.bytes().position(|byte| b"$%\"\\\n".contains(&byte));
                    let length = run.unwrap_or(rest.len()).max(1);
                    text.push_str(&rest[..length]);
                    self.offset += length;
                }
            }
        }
    }

    fn escape(&mut self) -> Parsed<char> {
        let rest = self.rest();
        let code_point = |length: usize| {
            let number = u32::from_str_radix(rest.get(2..length)?, 16).ok()?;
            Some((char::from_u32(number)?, length))
        };
        let escaped = match rest.as_bytes().get(1) {
            Some(b'n') => Some(('\n', 2)),
            Some(b'r') => Some(('\r', 2)),
            Some(b't') => Some(('\t', 2)),
            Some(b'"') => Some(('"', 2)),
            Some(b'\\') => Some(('\\', 2)),
            Some(b'u') => code_point(6),
            Some(b'U') => code_point(10),
            _ => None,
        };
        let (character, length) = escaped.ok_or_else(|| self.expected("a valid escape"))?;
        self.offset += length;
        Ok(character)
    }
}

/// A string that is only text, or only one interpolation, is no template.
fn simplified(template: Node) -> Node {
    let Node::Template { parts, .. } = &template else {
        return template;
    };
    match parts.as_slice() {
        [] => Node::Text(String::new()),
        [only] => match only.node() {
            Node::Text(text) => Node::Text(text.clone()),
            Node::Parenthesis(inner) => Node::Parenthesis(inner.clone()),
            _ => template,
        },
        _ => template,
    }
}
