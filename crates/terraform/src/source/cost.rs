//! Refusing text that the parser would take too long over, in one pass before it runs.
//!
//! The parser bounds its own recursion, but not its time. When the third or a later operand of a
//! chain is malformed, it parses that operand twice, so `1+1+(1+1+(...` doubles at each level.

use super::error::Fault;
use super::limits::{MAX_ITEMS, MAX_REREAD};

/// A failure comes with its offset. Malformed text is left for the parser to report.
pub(super) fn check(text: &str) -> Result<(), (usize, Fault)> {
    let mut lexer = Lexer {
        level: NestingLevel::new(Enclosure::Code, 1),
        outer: Vec::new(),
    };
    let mut reread: u64 = 0;
    let mut offset = 0;
    while offset < text.len() {
        let length = lexer.step(&text.as_bytes()[offset..]);
        let cost = (lexer.level.readings - 1).saturating_mul(length as u64);
        reread = reread.saturating_add(cost);
        if reread > MAX_REREAD {
            let limit = "too many chains of operators nested in each other".to_owned();
            return Err((offset, Fault::OverLimit(limit)));
        }
        if lexer.level.items > MAX_ITEMS {
            let limit = format!("more than {MAX_ITEMS} items in one object or block");
            return Err((offset, Fault::OverLimit(limit)));
        }
        offset += length;
    }
    Ok(())
}

#[derive(Clone, Copy, PartialEq)]
enum Enclosure<'a> {
    Code,
    Quoted,
    /// With its delimiter.
    Heredoc(&'a [u8]),
}

/// One level of brackets, quotes or interpolation.
struct NestingLevel<'a> {
    context: Enclosure<'a>,
    /// How many times the parser might read each byte of it.
    readings: u64,
    /// The binary operators in the current chain.
    operators: u32,
    items: i32,
}

impl<'a> NestingLevel<'a> {
    fn new(context: Enclosure<'a>, readings: u64) -> Self {
        Self {
            context,
            readings,
            operators: 0,
            items: 0,
        }
    }
}

struct Lexer<'a> {
    level: NestingLevel<'a>,
    outer: Vec<NestingLevel<'a>>,
}

impl<'a> Lexer<'a> {
    /// Takes the token at the start of `rest`, and gives its length.
    fn step(&mut self, rest: &'a [u8]) -> usize {
        match (self.level.context, rest) {
            (Enclosure::Code, _) => self.step_in_code(rest),
            (_, [b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..]) => 3,
            (_, [b'$' | b'%', b'{', ..]) => self.open(Enclosure::Code, 2),
            (Enclosure::Quoted, [b'\\', _, ..]) => 2,
            (Enclosure::Quoted, [b'"', ..]) => self.close(1),
            (Enclosure::Heredoc(delimiter), [b'\n', line @ ..]) => {
                let indent = count_while(line, |byte| matches!(byte, b' ' | b'\t'));
                if identifier(&line[indent..]) == delimiter {
                    return self.close(1 + indent + delimiter.len());
                }
                1
            }
            _ => 1,
        }
    }

    fn step_in_code(&mut self, rest: &'a [u8]) -> usize {
        match rest {
            [b'#', ..] | [b'/', b'/', ..] => count_while(rest, |byte| byte != b'\n'),
            [b'/', b'*', comment @ ..] => match memchr::memmem::find(comment, b"*/") {
                Some(length) => length + "/**/".len(),
                None => rest.len(),
            },
            [b'<', b'<', b'-', after @ ..] | [b'<', b'<', after @ ..] => {
                let delimiter = identifier(after);
                let length = rest.len() - after.len() + delimiter.len();
                self.open(Enclosure::Heredoc(delimiter), length)
            }
            [b'"', ..] => self.open(Enclosure::Quoted, 1),
            [b'(' | b'[' | b'{', ..] => self.open(Enclosure::Code, 1),
            [b')' | b']' | b'}', ..] => self.close(1),
            [b':', b':', ..] => 2,
            [b'=' | b'!' | b'<' | b'>', b'=', ..] | [b'&', b'&', ..] | [b'|', b'|', ..] => {
                self.level.operators += 1;
                2
            }
            [b'+' | b'-' | b'*' | b'/' | b'%' | b'<' | b'>', ..] => {
                self.level.operators += 1;
                1
            }
            [b',', ..] => self.end_chain(0),
            [b'=' | b':', ..] => self.end_chain(1),
            // The colon of a conditional starts no item.
            [b'?', ..] => self.end_chain(-1),
            [b'0'..=b'9', ..] => count_while(rest, |byte| byte.is_ascii_alphanumeric()),
            _ => identifier(rest).len().max(1),
        }
    }

    fn open(&mut self, context: Enclosure<'a>, length: usize) -> usize {
        let factor = if self.level.operators >= 2 { 2 } else { 1 };
        let inner = NestingLevel::new(context, self.level.readings.saturating_mul(factor));
        self.outer.push(std::mem::replace(&mut self.level, inner));
        length
    }

    fn close(&mut self, length: usize) -> usize {
        if let Some(outer) = self.outer.pop() {
            self.level = outer;
        }
        length
    }

    fn end_chain(&mut self, items: i32) -> usize {
        self.level.operators = 0;
        self.level.items += items;
        1
    }
}

fn identifier(text: &[u8]) -> &[u8] {
    let is_part = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | 0x80..);
    &text[..count_while(text, is_part)]
}

fn count_while(text: &[u8], holds: impl Fn(u8) -> bool) -> usize {
    text.iter().take_while(|byte| holds(**byte)).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nested_chains_are_refused_in_code_and_nowhere_else() {
        for level in ["1+1+(", "1e1-1e1-(", "a && b && \"${", "1+1+<<E\n${"] {
            assert!(check(&format!("a = {}", level.repeat(40))).is_err());
            assert!(check(&format!("a = {}", level.repeat(5))).is_ok());
        }
        let chains = "1+1+(".repeat(40);
        for text in [
            "# X",
            "/* X */",
            "a = \"\\\" $${X\"",
            "a = <<-E\nEE\nX\n  E\n",
        ] {
            assert!(check(&text.replace('X', &chains)).is_ok(), "{text}");
            let after = format!("{}\nb = {chains}", text.replace('X', ""));
            assert!(check(&after).is_err(), "{text}");
        }
    }

    #[test]
    fn an_object_may_have_5000_items() {
        let object = |items| format!("a = {{\n{}}}", "k = a ? b : c\n".repeat(items));
        assert!(check(&object(5_000)).is_ok());
        assert!(check(&object(5_001)).is_err());
    }
}
