//! A parsed text, whose nodes know their place in it.

use std::collections::HashSet;

use ekstoken_base::lines::Lines;

use crate::builder;
use crate::node::Node;
use crate::tree::{NodeId, Tree};

/// The first document of a text, which is the only one that Kubernetes clients read.
///
/// It has no `Debug`, since it may hold secrets.
pub struct Document(Tree);

impl Document {
    pub fn parse(text: String) -> Result<Self, ParseError> {
        let document = Self(builder::build(text)?);
        for node in document.nodes() {
            if node.is_map() {
                check_map(node)?;
            }
        }
        Ok(document)
    }

    /// The whole text, with any further documents.
    pub fn text(&self) -> &str {
        &self.0.text
    }

    /// The text up to the end of the first document.
    pub fn first_document_text(&self) -> &str {
        &self.0.text[..self.0.end]
    }

    pub fn root(&self) -> Node<'_> {
        Node::new(&self.0, NodeId::ROOT)
    }

    /// `id` must be that of one of this document's nodes.
    pub fn node(&self, id: NodeId) -> Node<'_> {
        Node::new(&self.0, id)
    }

    /// Every node, in the order of the text.
    pub fn nodes(&self) -> impl Iterator<Item = Node<'_>> {
        (0..self.0.nodes.len()).map(|index| Node::new(&self.0, NodeId::new(index)))
    }

    pub fn is_json(&self) -> bool {
        self.0.is_json
    }

    pub fn lines(&self) -> &Lines {
        self.0.lines()
    }
}

/// Refuses what the parser lets through, but clients refuse or disagree on.
fn check_map(map: Node) -> Result<(), ParseError> {
    let mut seen = HashSet::new();
    for (key, _) in map.written_pairs() {
        if !key.is_merge_key() && !seen.insert(key.as_key()) {
            return Err(key.error("this key is given twice"));
        }
    }
    for source in map.merge_sources() {
        if !source.resolved().is_map() {
            return Err(source.error("only maps can be merged with <<"));
        }
    }
    Ok(())
}

/// What is wrong with a text, and where. It never quotes the text, which may hold secrets.
#[derive(Debug, PartialEq, Eq)]
pub struct ParseError {
    pub line: usize,
    pub problem: &'static str,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_has_its_line() {
        let levels = (1..12)
            .map(|level| format!("- &a{level} [{}]\n", format!("*a{},", level - 1).repeat(9)));
        let chain = (1..99).map(|level| format!("- &a{level} [*a{}]\n", level - 1));
        for (text, line, words) in [
            ("a: b\nc: [d\n  e: f: g\n".to_owned(), 3, "not valid"),
            ("a: b\nc: d\n'a': e\n".to_owned(), 3, "twice"),
            ("a: b\n<<: c\n".to_owned(), 2, "only maps"),
            ("a: b\nc: &c [*c]\n".to_owned(), 2, "its own anchor"),
            (
                format!("- &a0 x\n{}", String::from_iter(levels)),
                8,
                "4 million",
            ),
            (
                format!("- &a0 x\n{}", String::from_iter(chain)),
                64,
                "64 levels",
            ),
        ] {
            let error = Document::parse(text).err().unwrap();
            assert!(
                error.line == line && error.problem.contains(words),
                "{error:?}"
            );
        }
    }

    #[test]
    fn the_first_document_ends_where_the_parser_stops() {
        for (first, rest) in [
            ("a: b # c\n\n# d\n", "---\nhush\n"),
            ("a: b\r", "...\rhush\r"),
            (" a: b\n", "token: hush\n"),
            ("{a: b} ", "hush\n"),
            ("a: |+\n  b\n\n", "---\n"),
            ("a:\n", "---\n"),
            ("a: &x\n", ""),
            ("a: !!null\n", ""),
            ("a:\n-\n", ""),
            ("? a\n", ""),
            ("---\n# a\n", ""),
        ] {
            let document = Document::parse(format!("{first}{rest}")).unwrap();
            assert_eq!(document.first_document_text(), first);
        }
    }

    #[test]
    fn json_escapes_are_read() {
        let document = Document::parse(r#"{"a":"\ud83d\ude00\/\u00e9"}"#.to_owned()).unwrap();
        assert_eq!(document.root().get_str("a"), Some("😀/é"));
    }
}
