//! HCL's native syntax, read in one pass. `template.rs` reads its strings.

use std::ops::Range;
use std::rc::Rc;

use super::place::{Place, SourceFile};
use super::syntax::{Attribute, Block, Expression, Node, Operator, Repetition, Step};

/// How deep blocks, brackets, templates and conditionals may nest, which bounds the stack.
pub(super) const MAX_DEPTH: usize = 100;

const WAIVER: &str = "ekstoken:ignore";

/// A longer spelling comes before any that it starts with.
const OPERATORS: [(&str, Operator); 13] = [
    ("||", Operator::Or),
    ("&&", Operator::And),
    ("==", Operator::Equal),
    ("!=", Operator::NotEqual),
    ("<=", Operator::LessOrEqual),
    (">=", Operator::GreaterOrEqual),
    ("<", Operator::Less),
    (">", Operator::Greater),
    ("+", Operator::Arithmetic),
    ("-", Operator::Arithmetic),
    ("*", Operator::Arithmetic),
    ("/", Operator::Arithmetic),
    ("%", Operator::Arithmetic),
];

/// It never quotes the file, which may hold a secret.
pub struct SyntaxError {
    pub offset: usize,
    pub expected: String,
}

pub(super) type Parsed<T> = Result<T, SyntaxError>;

/// Reads `text`, whose offsets are those of `file`. Each top-level block goes to `take` as soon as
/// it has been read, so that only the ones that matter stay in memory. The top-level attributes are
/// returned.
pub fn parse(
    file: &Rc<SourceFile>,
    text: &str,
    take: &mut dyn FnMut(Block),
) -> Parsed<Vec<Attribute>> {
    let mut parser = Parser::new(file, text);
    parser.eat("\u{feff}");
    let attributes = parser.body(take)?;
    if !parser.rest().is_empty() {
        return Err(parser.expected("a block or an attribute"));
    }
    Ok(attributes)
}

/// Reads a whole file as `templatefile` does.
pub fn parse_template(file: &Rc<SourceFile>) -> Parsed<Expression> {
    Parser::new(file, &file.text).bare_template()
}

/// Reads a whole file into one block.
pub fn parse_body(file: &Rc<SourceFile>) -> Parsed<Block> {
    let mut body = Block::new(
        "",
        Place {
            file: Rc::clone(file),
            span: 0..file.text.len(),
        },
    );
    body.attributes = parse(file, &file.text, &mut |block| body.blocks.push(block))?;
    Ok(body)
}

pub fn is_identifier(text: &str) -> bool {
    !text.is_empty() && leading_identifier(text) == text
}

fn leading_identifier(text: &str) -> &str {
    if !text.starts_with(|c: char| c.is_alphabetic() || c == '_') {
        return "";
    }
    let end =
        text.find(|c: char| c.is_ascii() && !c.is_ascii_alphanumeric() && c != '_' && c != '-');
    &text[..end.unwrap_or(text.len())]
}

/// What a line break means where the parser is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LineBreaks {
    /// In a block or an object.
    EndItems,
    Ignored,
}

pub(super) struct Parser<'a> {
    file: &'a Rc<SourceFile>,
    text: &'a str,
    pub offset: usize,
    /// The place of everything that is read, when the text is a decoded string of the file.
    pub fixed_span: Option<Range<usize>>,
    line_breaks: LineBreaks,
    depth: usize,
    has_waivers: bool,
}

impl<'a> Parser<'a> {
    pub fn new(file: &'a Rc<SourceFile>, text: &'a str) -> Self {
        Self {
            file,
            text,
            offset: 0,
            fixed_span: None,
            line_breaks: LineBreaks::EndItems,
            depth: 0,
            has_waivers: text.contains(WAIVER),
        }
    }

    pub fn rest(&self) -> &'a str {
        &self.text[self.offset..]
    }

    pub fn is_at_line_start(&self) -> bool {
        self.text[..self.offset].ends_with('\n')
    }

    pub fn expected(&self, what: &str) -> SyntaxError {
        let offset = self
            .fixed_span
            .as_ref()
            .map_or(self.offset, |span| span.start);
        SyntaxError {
            offset,
            expected: what.to_owned(),
        }
    }

    fn place_from(&self, start: usize) -> Place {
        Place {
            file: Rc::clone(self.file),
            span: self.fixed_span.clone().unwrap_or(start..self.offset),
        }
    }

    /// The expression that started at `start` and ends here.
    pub fn finish(&self, start: usize, node: Node) -> Expression {
        Expression::new(node, self.place_from(start))
    }

    /// Passes over white space and comments, and gives the new offset.
    fn skip(&mut self, line_breaks: LineBreaks) -> usize {
        loop {
            let rest = self.rest();
            self.offset += match rest.as_bytes() {
                [b' ' | b'\t' | b'\r', ..] => 1,
                [b'\n', ..] if line_breaks == LineBreaks::Ignored => 1,
                [b'#', ..] | [b'/', b'/', ..] => rest.find('\n').unwrap_or(rest.len()),
                [b'/', b'*', ..] => rest[2..].find("*/").map_or(rest.len(), |length| length + 4),
                _ => return self.offset,
            };
        }
    }

    /// The text from the next token on. The parser stays at the end of the last one.
    fn peek(&mut self) -> &'a str {
        let end_of_last = self.offset;
        let start = self.skip(self.line_breaks);
        self.offset = end_of_last;
        &self.text[start..]
    }

    pub fn eat(&mut self, token: &str) -> bool {
        let after = self.peek().strip_prefix(token);
        if let Some(after) = after {
            self.offset = self.text.len() - after.len();
        }
        after.is_some()
    }

    pub fn require(&mut self, token: &str) -> Parsed<()> {
        if self.eat(token) {
            return Ok(());
        }
        self.skip(self.line_breaks);
        Err(self.expected(&format!("`{token}`")))
    }

    pub fn eat_keyword(&mut self, keyword: &str) -> bool {
        leading_identifier(self.peek()) == keyword && self.eat(keyword)
    }

    pub fn identifier(&mut self) -> Parsed<&'a str> {
        self.skip(self.line_breaks);
        let name = leading_identifier(self.rest());
        if name.is_empty() {
            return Err(self.expected("a name"));
        }
        self.offset += name.len();
        Ok(name)
    }

    fn digits(&mut self) -> &'a str {
        let rest = self.rest();
        let length = rest.bytes().take_while(u8::is_ascii_digit).count();
        self.offset += length;
        &rest[..length]
    }

    /// Reads something one level down.
    pub fn nested<T>(
        &mut self,
        line_breaks: LineBreaks,
        read: impl FnOnce(&mut Self) -> Parsed<T>,
    ) -> Parsed<T> {
        if self.depth == MAX_DEPTH {
            return Err(self.expected(&format!("at most {MAX_DEPTH} nested levels")));
        }
        let outer = std::mem::replace(&mut self.line_breaks, line_breaks);
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        self.line_breaks = outer;
        result
    }

    /// Records the waivers in the comments right above an item that ends here.
    fn note_waivers(&self, start: usize) {
        if !self.has_waivers {
            return;
        }
        let margin = self.text[..start].trim_end_matches([' ', '\t']);
        let Some(above) = margin.strip_suffix('\n') else {
            return;
        };
        let lines = above
            .rsplit('\n')
            .map(|line| line.trim_start_matches([' ', '\t', '\u{feff}']));
        for comment in lines.take_while(|line| line.starts_with('#') || line.starts_with("//")) {
            let words = comment.trim_start_matches(['#', '/', ' ', '\t']);
            let rules = words.strip_prefix(WAIVER).unwrap_or_default();
            // Whatever follows the rules' names is the reason.
            let rules = rules
                .split([' ', '\t', '\r', ',', ':'])
                .filter(|word| !word.is_empty());
            for rule in rules.take_while(|word| word.contains('-')) {
                let waiver = (rule.to_lowercase(), start..self.offset);
                self.file.waivers.borrow_mut().push(waiver);
            }
        }
    }

    fn body(&mut self, take: &mut dyn FnMut(Block)) -> Parsed<Vec<Attribute>> {
        let mut attributes: Vec<Attribute> = Vec::new();
        loop {
            let start = self.skip(LineBreaks::Ignored);
            if self.rest().is_empty() || self.rest().starts_with('}') {
                return Ok(attributes);
            }
            let name = self.identifier()?;
            if self.eat("=") {
                let value = self.expression()?;
                attributes.push(Attribute {
                    name: name.to_owned(),
                    value,
                    place: self.place_from(start),
                });
            } else {
                take(self.block(name, start)?);
            }
            self.note_waivers(start);
            self.require_end_of_item()?;
        }
    }

    fn require_end_of_item(&mut self) -> Parsed<()> {
        match self.peek().as_bytes() {
            [] | [b'\n' | b'}', ..] => Ok(()),
            _ => Err(self.expected("a line break")),
        }
    }

    fn block(&mut self, name: &str, start: usize) -> Parsed<Block> {
        let mut block = Block::new(name, self.place_from(start));
        while !self.eat("{") {
            let label = self.term().map_err(|_| self.expected("`=` or `{`"))?;
            block.labels.push(label.address());
        }
        let mut take = |inner| block.blocks.push(inner);
        block.attributes = self.nested(LineBreaks::EndItems, |this| this.body(&mut take))?;
        self.require("}")?;
        block.place = self.place_from(start);
        Ok(block)
    }

    pub fn expression(&mut self) -> Parsed<Expression> {
        let start = self.skip(self.line_breaks);
        let condition = self.operation(start)?;
        if !self.eat("?") {
            return Ok(condition);
        }
        self.nested(self.line_breaks, |this| {
            let if_true = this.expression()?;
            this.require(":")?;
            let if_false = this.expression()?;
            Ok(this.finish(start, Node::Conditional([condition, if_true, if_false])))
        })
    }

    fn operation(&mut self, start: usize) -> Parsed<Expression> {
        let first = self.operand()?;
        let mut operands: Vec<Expression> = Vec::new();
        let mut operators: Vec<Operator> = Vec::new();
        loop {
            let next = self.peek();
            let Some((spelling, operator)) = OPERATORS.iter().find(|it| next.starts_with(it.0))
            else {
                break;
            };
            self.eat(spelling);
            operators.push(*operator);
            operands.push(self.operand()?);
        }
        if operators.is_empty() {
            return Ok(first);
        }
        operands.insert(0, first);
        Ok(self.finish(start, Node::Operation(operands, operators)))
    }

    fn operand(&mut self) -> Parsed<Expression> {
        let start = self.skip(self.line_breaks);
        let node = if self.eat("!") {
            Node::Not(self.nested(self.line_breaks, Self::operand)?)
        } else if self.eat("-") {
            Node::Negative(self.nested(self.line_breaks, Self::operand)?)
        } else {
            let term = self.term()?;
            let steps = self.steps()?;
            if steps.is_empty() {
                return Ok(term);
            }
            Node::Traversal(term, steps)
        };
        Ok(self.finish(start, node))
    }

    fn steps(&mut self) -> Parsed<Vec<Step>> {
        let mut steps: Vec<Step> = Vec::new();
        loop {
            if self.eat("[") {
                steps.push(self.nested(LineBreaks::Ignored, Self::index)?);
            } else if self.peek().starts_with("...") || !self.eat(".") {
                return Ok(steps);
            } else if self.eat("*") {
                steps.push(Step::AttributeSplat);
            } else {
                let name = match self.digits() {
                    "" => self.identifier()?,
                    digits => digits,
                };
                steps.push(Step::Attribute(name.to_owned()));
            }
        }
    }

    fn index(&mut self) -> Parsed<Step> {
        let step = if self.eat("*") {
            Step::FullSplat
        } else {
            Step::Index(self.expression()?)
        };
        self.require("]")?;
        Ok(step)
    }

    fn term(&mut self) -> Parsed<Expression> {
        let start = self.skip(self.line_breaks);
        let node = match self.rest().as_bytes() {
            [b'"', ..] => self.quoted()?,
            [b'<', b'<', ..] => self.heredoc()?,
            [b'0'..=b'9', ..] => self.number(),
            [b'(', ..] => self.nested(LineBreaks::Ignored, Self::parenthesis)?,
            [b'[', ..] => self.nested(LineBreaks::Ignored, Self::list)?,
            [b'{', ..] => self.nested(LineBreaks::Ignored, Self::object)?,
            _ => self.name_or_call()?,
        };
        Ok(self.finish(start, node))
    }

    fn number(&mut self) -> Node {
        let mut whole = self.digits().parse().ok();
        loop {
            self.offset += match self.rest().as_bytes() {
                [b'.' | b'e' | b'E', b'0'..=b'9', ..] => 1,
                [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => 2,
                _ => return Node::Number(whole),
            };
            self.digits();
            whole = None;
        }
    }

    fn parenthesis(&mut self) -> Parsed<Node> {
        self.require("(")?;
        let inner = self.expression()?;
        self.require(")")?;
        Ok(Node::Parenthesis(inner))
    }

    fn name_or_call(&mut self) -> Parsed<Node> {
        let name = self
            .identifier()
            .map_err(|_| self.expected("an expression"))?;
        let mut name = name.to_owned();
        while self.eat("::") {
            name = format!("{name}::{}", self.identifier()?);
        }
        if self.eat("(") {
            return self.nested(LineBreaks::Ignored, |this| {
                let arguments = this.items(")")?;
                let is_expanded = this.eat("...");
                this.require(")")?;
                Ok(Node::Call {
                    function: name,
                    arguments,
                    is_expanded,
                })
            });
        }
        Ok(match name.as_str() {
            "null" => Node::Null,
            "true" => Node::Bool(true),
            "false" => Node::Bool(false),
            _ => Node::Name(name),
        })
    }

    /// Expressions with commas between them, up to but without the `closer`.
    fn items(&mut self, closer: &str) -> Parsed<Vec<Expression>> {
        let mut items: Vec<Expression> = Vec::new();
        while !self.peek().starts_with(closer) {
            items.push(self.expression()?);
            if !self.eat(",") {
                break;
            }
        }
        Ok(items)
    }

    fn list(&mut self) -> Parsed<Node> {
        self.require("[")?;
        let node = if self.eat_keyword("for") {
            self.for_expression()?
        } else {
            Node::List(self.items("]")?)
        };
        self.require("]")?;
        Ok(node)
    }

    fn object(&mut self) -> Parsed<Node> {
        self.require("{")?;
        if self.eat_keyword("for") {
            let node = self.for_expression()?;
            self.require("}")?;
            return Ok(node);
        }
        self.line_breaks = LineBreaks::EndItems;
        let mut items: Vec<(Expression, Expression)> = Vec::new();
        loop {
            let start = self.skip(LineBreaks::Ignored);
            if self.eat("}") {
                return Ok(Node::Object(items));
            }
            let mut key = self.expression()?;
            let written = &self.text[start..self.offset];
            if is_identifier(written) {
                key = self.finish(start, Node::Text(written.to_owned()));
            }
            if !self.eat(":") {
                self.require("=")?;
            }
            items.push((key, self.expression()?));
            self.note_waivers(start);
            if !self.eat(",") {
                self.require_end_of_item()?;
            }
        }
    }

    /// What follows `for`, up to the end of the collection. The result's value is still to be set.
    pub fn for_head(&mut self) -> Parsed<Box<Repetition>> {
        let mut key_name = None;
        let mut value_name = self.identifier()?.to_owned();
        if self.eat(",") {
            key_name = Some(value_name);
            value_name = self.identifier()?.to_owned();
        }
        self.require("in")?;
        let collection = self.expression()?;
        Ok(Box::new(Repetition {
            key_name,
            value_name,
            value: collection.clone(),
            collection,
            key: None,
            is_grouped: false,
            filter: None,
        }))
    }

    fn for_expression(&mut self) -> Parsed<Node> {
        let mut repetition = self.for_head()?;
        self.require(":")?;
        repetition.value = self.expression()?;
        if self.eat("=>") {
            repetition.key = Some(repetition.value);
            repetition.value = self.expression()?;
            repetition.is_grouped = self.eat("...");
        }
        if self.eat_keyword("if") {
            repetition.filter = Some(self.expression()?);
        }
        Ok(Node::For(repetition))
    }
}
