//! Writing HCL as `terraform fmt` lays it out.

use std::fmt;

use crate::os::exec_info::ApiVersion;

/// An expression, in HCL's own syntax.
#[derive(Clone)]
pub struct Expression(String);

impl Expression {
    /// Code of our own. A user's text goes through [`Self::text`].
    pub fn code(code: &'static str) -> Self {
        Self(code.to_owned())
    }

    /// A string literal in which nothing is interpolated.
    pub fn text(text: &str) -> Self {
        let mut literal = String::from('"');
        for (at, c) in text.char_indices() {
            match c {
                '"' | '\\' => literal.extend(['\\', c]),
                '$' | '%' if text[at + 1..].starts_with('{') => literal.extend([c, c]),
                _ if c.is_control() => literal.push_str(&format!("\\u{:04x}", u32::from(c))),
                _ => literal.push(c),
            }
        }
        Self(literal + "\"")
    }

    fn texts(texts: &[String]) -> Self {
        Self(format!(
            "[{}]",
            texts
                .iter()
                .map(|text| Self::text(text).0)
                .collect::<Vec<String>>()
                .join(", ")
        ))
    }
}

/// A block, or an attribute that holds an object: the two differ only in their head.
pub struct Block {
    /// What comes before the brace.
    head: &'static str,
    attributes: Vec<(&'static str, Expression)>,
    inner: Option<Box<Block>>,
}

impl Block {
    pub fn new(
        head: &'static str,
        attributes: impl IntoIterator<Item = (&'static str, Expression)>,
    ) -> Self {
        Self {
            head,
            attributes: attributes.into_iter().collect(),
            inner: None,
        }
    }

    pub fn around(self, inner: Self) -> Self {
        Self {
            inner: Some(Box::new(inner)),
            ..self
        }
    }

    fn write(&self, margin: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{margin}{} {{", self.head)?;
        let width = self
            .attributes
            .iter()
            .map(|(name, _)| name.len())
            .max()
            .unwrap_or_default();
        for (name, Expression(value)) in &self.attributes {
            writeln!(f, "{margin}  {name:width$} = {value}")?;
        }
        if let Some(inner) = &self.inner {
            f.write_str(if self.attributes.is_empty() { "" } else { "\n" })?;
            inner.write(&format!("{margin}  "), f)?;
        }
        writeln!(f, "{margin}}}")
    }
}

impl fmt::Display for Block {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write("", f)
    }
}

/// What goes inside a provider's `exec`.
pub fn exec_attributes(command: &str, args: &[String]) -> Vec<(&'static str, Expression)> {
    vec![
        (
            "api_version",
            Expression::text(ApiVersion::V1Beta1.as_str()),
        ),
        ("command", Expression::text(command)),
        ("args", Expression::texts(args)),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_never_a_template() {
        assert_eq!(
            Expression::text("${a} %{b} $c \"é\\\n").0,
            r#""$${a} %%{b} $c \"é\\\u000a""#
        );
    }
}
