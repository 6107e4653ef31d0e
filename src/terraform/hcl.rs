//! Writing HCL as `terraform fmt` lays it out.

use std::fmt;

use crate::os::exec_info::ApiVersion;

/// An expression, in HCL's own syntax.
#[derive(Clone)]
pub struct Expression(String);

impl Expression {
    /// An expression that we wrote. A user's text goes through [`Self::text`].
    pub fn code(code: &'static str) -> Self {
        Self(code.to_owned())
    }

    /// A string literal in which nothing is interpolated.
    pub fn text(text: &str) -> Self {
        let mut literal = String::from('"');
        let mut characters = text.chars().peekable();
        while let Some(c) = characters.next() {
            match c {
                '"' | '\\' => literal.extend(['\\', c]),
                // `${` and `%{` open a template, unless their first character is doubled.
                '$' | '%' if characters.peek() == Some(&'{') => literal.extend([c, c]),
                _ if c.is_control() => literal.push_str(&format!("\\u{:04x}", u32::from(c))),
                _ => literal.push(c),
            }
        }
        literal.push('"');
        Self(literal)
    }

    pub fn list(items: Vec<Self>) -> Self {
        let items: Vec<String> = items.into_iter().map(|item| item.0).collect();
        Self(format!("[{}]", items.join(", ")))
    }

    pub fn function_call(function: &'static str, argument: Self) -> Self {
        Self(format!("{function}({})", argument.0))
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

    /// This block with `inner` nested in it, after its attributes.
    pub fn around(self, inner: Self) -> Self {
        Self {
            inner: Some(Box::new(inner)),
            ..self
        }
    }

    fn write(&self, margin: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{margin}{} {{", self.head)?;
        let name_widths = self.attributes.iter().map(|(name, _)| name.len());
        let width = name_widths.max().unwrap_or_default();
        for (name, Expression(value)) in &self.attributes {
            writeln!(f, "{margin}  {name:width$} = {value}")?;
        }
        if let Some(inner) = &self.inner {
            if !self.attributes.is_empty() {
                writeln!(f)?;
            }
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

/// The attributes of a provider's `exec` block.
pub fn exec_attributes(command: &str, args: Vec<Expression>) -> Vec<(&'static str, Expression)> {
    vec![
        (
            "api_version",
            Expression::text(ApiVersion::V1Beta1.as_str()),
        ),
        ("command", Expression::text(command)),
        ("args", Expression::list(args)),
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
